"""The programs under test, and where to find them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import configs
from .configs import End, Settings

CULVERT = "culvert"


@dataclass(frozen=True)
class Tunnel:
    arguments: Callable[[End, Settings, Path], list[str]]
    peer_files: Mapping[End, str] | None = None
    """The programs' names in the peers' folder."""


TUNNELS = {
    CULVERT: Tunnel(configs.culvert_arguments),
    "frp": Tunnel(configs.frp_arguments, {"server": "frps", "client": "frpc", "visitor": "frpc"}),
    "rathole": Tunnel(configs.rathole_arguments, {"server": "rathole", "client": "rathole"}),
}


PEERS = [name for name in TUNNELS if name != CULVERT]


class Pairing(NamedTuple):
    """Which tunnel's program runs at each end, and over which transport."""

    server: str
    client: str
    protocol: str = "tcp"

    def __str__(self) -> str:
        ends = self.server if self.server == self.client else f"{self.server}+{self.client}"
        return ends if self.protocol == "tcp" else f"{ends}/{self.protocol}"


@dataclass(frozen=True)
class Programs:
    load: Path
    culvert: Path
    peers: Path | None

    @property
    def link(self) -> Path:
        return self.load.with_name("culvert-link")

    def path(self, tunnel: str, end: End) -> Path | None:
        if (files := TUNNELS[tunnel].peer_files) is None:
            return self.culvert
        return self.peers / files[end] if self.peers else None

    def has(self, tunnel: str) -> bool:
        paths = self.path(tunnel, "server"), self.path(tunnel, "client")
        return all(path and path.is_file() for path in paths)

    def command(self, tunnel: str, end: End, settings: Settings, folder: Path) -> list[str]:
        return [str(self.path(tunnel, end)), *TUNNELS[tunnel].arguments(end, settings, folder)]
