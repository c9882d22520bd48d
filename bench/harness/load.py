"""Steers one culvert-load process: the backend, or the users."""

import select
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import BenchError
from .process import Process

READY_SECONDS = 60
REPLY_SECONDS = 15


class Progress(NamedTuple):
    work: int
    seconds: float

    def rate_since(self, first: "Progress") -> float:
        seconds = self.seconds - first.seconds
        if self.work == first.work:
            raise BenchError(f"nothing got through in {seconds:.1f} s")
        return (self.work - first.work) / seconds


class Load(Process):
    def __init__(self, name: str, command: Sequence[str], folder: Path) -> None:
        super().__init__(name, command, folder, piped=True)

    def wait_until_ready(self) -> None:
        self._read_line(READY_SECONDS, "get all of its connections through")

    def progress(self) -> Progress:
        self._send(b"w")
        work, nanoseconds = self._read_line(REPLY_SECONDS, "report its work").split()
        return Progress(int(work), int(nanoseconds) / 1e9)

    def finish(self) -> None:
        self._send(b"f")
        self._read_line(REPLY_SECONDS, "complete the work under way")

    def _send(self, command: bytes) -> None:
        assert self._child.stdin
        try:
            self._child.stdin.write(command)
        except BrokenPipeError:
            raise BenchError(f"the {self.name} failed") from None

    def _read_line(self, timeout: float, expectation: str) -> bytes:
        assert self._child.stdout
        if not select.select([self._child.stdout], [], [], timeout)[0]:
            raise BenchError(f"the {self.name} did not {expectation} within {timeout} s")
        if not (line := self._child.stdout.readline()):
            self._child.wait()
            raise BenchError(f"the {self.name} failed")
        return line
