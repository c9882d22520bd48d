"""An emulated link from an isolated test's machine to a second one."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.programs import CULVERT

NEAR, FAR = "192.0.2.1", "192.0.2.2"

needs_tun = pytest.mark.skipif(
    not os.access("/dev/net/tun", os.R_OK | os.W_OK), reason="/dev/net/tun cannot be opened"
)


class Link:
    def __init__(self, round_trip_ms=10, megabits=100, queue_ms=100, loss_percent=0):
        figures = map(str, [round_trip_ms, megabits, queue_ms, loss_percent])
        self._emulator = subprocess.Popen(
            [CULVERT.root / "bench/culvert-link", NEAR, FAR, *figures],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert self._emulator.stdout.readline() == b"ready\n"

    @contextmanager
    def far_end(self):
        """Sockets and processes that are made within this belong to the second machine."""
        with (
            Path("/proc/thread-self/ns/net").open() as near,
            Path(f"/proc/{self._emulator.pid}/ns/net").open() as far,
        ):
            _enter(far)
            try:
                yield
            finally:
                _enter(near)

    def silence(self):
        self._emulator.stdin.write(b"s")

    def restore(self):
        self._emulator.stdin.write(b"r")

    def close(self):
        with self._emulator:
            self._emulator.stdin.close()


def _enter(network):
    assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0
