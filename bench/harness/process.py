"""Child processes that never outlive their trial, and what they cost."""

import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar

from . import BenchError

PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None)


def die_with_parent() -> None:
    """Runs in a new child. Covers the one exit that skips our clean-up: SIGKILL."""
    _libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Process:
    """Runs until its `with` block ends. Its output goes to a log, unless it is `piped` to us."""

    def __init__(
        self, name: str, command: Sequence[str], folder: Path, *, piped: bool = False
    ) -> None:
        self.name = name
        self._log = folder / f"{name}.log"
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                # frpc would dial through http_proxy; rathole takes its log level from RUST_LOG.
                env=os.environ | {"http_proxy": "", "RUST_LOG": "warn"},
                process_group=0,
                preexec_fn=die_with_parent,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._child:
            self._child.kill()

    @property
    def pid(self) -> int:
        return self._child.pid

    def check_alive(self) -> None:
        if (status := self._child.poll()) is not None:
            raise BenchError(f"the {self.name} exited with status {status}")

    def wait(self, seconds: float) -> None:
        try:
            self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise BenchError(f"the {self.name} did not end within {seconds} s") from None

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def log_tail(self) -> list[str]:
        return [f"{self.name}: {line}" for line in self.log().splitlines()[-5:]]

    def cpu_seconds(self) -> float:
        """User and system time of all threads, past and present, from the scheduler's clock."""
        self.check_alive()
        clock = ctypes.c_int()
        if error := _libc.clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise BenchError(f"no CPU clock for the {self.name}: {os.strerror(error)}")
        return time.clock_gettime(clock.value)

    def resident_bytes(self) -> int:
        """Counted from the page tables; the figure in /proc/PID/status is an estimate."""
        self.check_alive()
        summary = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return 1024 * int(re.findall(r"^Rss: +(\d+) kB", summary, re.MULTILINE)[0])


P = TypeVar("P", bound=Process)


class Crew(ExitStack):
    """The processes of one trial. They end together, the newest first."""

    def __init__(self) -> None:
        super().__init__()
        self._members: list[Process] = []

    def add(self, process: P) -> P:
        self._members.append(self.enter_context(process))
        return process

    def check_alive(self) -> None:
        for process in self._members:
            process.check_alive()

    def log_tails(self) -> list[str]:
        return [line for process in self._members for line in process.log_tail()]
