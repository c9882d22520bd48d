"""Moves this process, and so its future children, into a new network namespace.

Each trial takes its own, so fixed ports are free and no tunnel inherits another's TIME_WAIT
sockets or cached TCP metrics.
"""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1
LISTEN_STATES = {"tcp": "0A", "udp": "07"}

SYSCTLS = {
    "core/somaxconn": "65535",
    "ipv4/tcp_max_syn_backlog": "65535",
    "ipv4/ip_local_port_range": "10000 65535",
    "ipv4/tcp_tw_reuse": "1",
    # In milliseconds. Before Linux 6.14 it is fixed at a second, in which the ports can run out.
    "ipv4/tcp_tw_reuse_delay": "1",
}


def enter_new_network() -> None:
    try:
        if not _unshare(CLONE_NEWNET):
            _enter_as_mapped_root()
        _raise_loopback()
        for name, value in SYSCTLS.items():
            if (path := Path("/proc/sys/net", name)).exists():
                path.write_text(value)
    except OSError as error:
        raise BenchError(f"cannot set up a network namespace: {error}") from error


@contextmanager
def network_of(pid: int) -> Iterator[None]:
    def enter(descriptor: int) -> None:
        if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET) != 0:
            raise BenchError(f"cannot change networks: {os.strerror(ctypes.get_errno())}")

    with Path("/proc/self/ns/net").open() as home, Path(f"/proc/{pid}/ns/net").open() as there:
        enter(there.fileno())
        try:
            yield
        finally:
            enter(home.fileno())


def is_listening(port: int) -> bool:
    """Looks in the kernel's tables, since a probing connection would count as a user."""
    for protocol, listen_state in LISTEN_STATES.items():
        for table in Path("/proc/self/net").glob(f"{protocol}*"):
            for line in table.read_text().splitlines()[1:]:
                _, local, _, state, *_ = line.split()
                if state == listen_state and local.endswith(f":{port:04X}"):
                    return True
    return False


def _unshare(flags: int) -> bool:
    return bool(ctypes.CDLL(None, use_errno=True).unshare(flags) == 0)


def _enter_as_mapped_root() -> None:
    user, group = os.geteuid(), os.getegid()
    if not _unshare(CLONE_NEWUSER | CLONE_NEWNET):
        raise OSError(f"{os.strerror(ctypes.get_errno())}; it takes root or user namespaces")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")


def _raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
