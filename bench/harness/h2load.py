"""HTTP/2 users, played by nghttp2's h2load."""

import re
import shutil
from pathlib import Path

from . import BenchError
from .configs import PUBLIC_PORT, host_name
from .process import Process
from .workloads import Workload

STREAMS_PER_CONNECTION = 12
GRACE_SECONDS = 15


def is_installed() -> bool:
    return shutil.which("h2load") is not None


class H2load(Process):
    """Warms up, counts requests for `seconds`, and ends."""

    def __init__(self, workload: Workload, folder: Path, warm_up: float, seconds: float) -> None:
        self._body_size = workload.message_size
        self._seconds = seconds
        command = [
            "h2load",
            f"--clients={workload.connections}",
            f"--max-concurrent-streams={STREAMS_PER_CONNECTION}",
            f"--warm-up-time={warm_up * 1000:.0f}ms",
            f"--duration={seconds * 1000:.0f}ms",
            f"--header=:authority: {host_name(0)}",
            f"http://127.0.0.1:{PUBLIC_PORT}/{workload.message_size}",
        ]
        super().__init__("load", command, folder)

    def requests_per_second(self) -> float:
        """Waits for the end. Every response must have been a success with its body."""
        self.wait(GRACE_SECONDS)
        succeeded, failed = self._figures(r"(\d+) succeeded, (\d+) failed")
        other_statuses = self._figures(r"(\d+) 3xx, (\d+) 4xx, (\d+) 5xx")
        (body_bytes,) = self._figures(r"\((\d+)\) data")
        # Some of the first responses' bytes arrive during the warm-up.
        is_short = body_bytes < 0.95 * succeeded * self._body_size
        if not succeeded or failed or any(other_statuses) or is_short:
            raise BenchError(f"h2load's requests did not all succeed:\n{self.log()}")
        return succeeded / self._seconds

    def _figures(self, pattern: str) -> list[int]:
        if not (found := re.search(pattern, self.log())):
            raise BenchError(f"h2load gave no result:\n{self.log()}")
        return [int(figure) for figure in found.groups()]
