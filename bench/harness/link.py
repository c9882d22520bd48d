"""An emulated link, with the server and its users at the near end and the client at the far one."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from . import namespace
from .load import Load

NEAR_ADDRESS = "192.0.2.1"
FAR_ADDRESS = "192.0.2.2"


class Link(NamedTuple):
    """Each direction has this rate and loss, and a queue of one round trip."""

    round_trip_ms: int
    megabits: int
    loss_percent: float = 0

    @property
    def bytes_per_second(self) -> float:
        return self.megabits * 1e6 / 8


class Emulator(Load):
    def __init__(self, program: Path, link: Link, folder: Path) -> None:
        figures = link.round_trip_ms, link.megabits, link.round_trip_ms, link.loss_percent
        super().__init__(
            "link", [str(program), NEAR_ADDRESS, FAR_ADDRESS, *map(str, figures)], folder
        )

    def far_end(self) -> AbstractContextManager[None]:
        """What is started within this runs there."""
        return namespace.network_of(self.pid)
