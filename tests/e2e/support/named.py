"""Proxies that users reach by host name, and services that tell which of them was reached."""

from pathlib import Path

import pytest

from support.backends import Echo
from support.programs import CULVERT, FRP, needs_frp

pairings = pytest.mark.parametrize(
    "programs",
    [
        pytest.param((CULVERT, CULVERT), id="culvert"),
        pytest.param((CULVERT, FRP), id="frpc", marks=needs_frp),
        pytest.param((FRP, CULVERT), id="frps", marks=needs_frp),
    ],
)


class Greeter(Echo):
    """Says its name on a line, and then echoes."""

    def __init__(self, name):
        self._greeting = f"{name}\n".encode()
        super().__init__()

    def serve(self, connection):
        connection.sendall(self._greeting)
        super().serve(connection)


def named_proxy(lab, kind, name, settings=None):
    """For NAME.test, with a new `Greeter` behind it."""
    place = {"customDomains": [f"{name}.test"], "localPort": lab.own(Greeter(name)).port}
    return kind | {"name": name} | place | (settings or {})


def read_through(connection, end):
    """Takes no byte beyond `end`."""
    received = b""
    while not received.endswith(end):
        assert (byte := connection.recv(1)), f"the stream ended after {received!r}"
        received += byte
    return received


def has_keepalive(user):
    """Whether the keepalive timer of the connection's other end is running."""
    ports = [f":{user.getpeername()[1]:04X}", f":{user.getsockname()[1]:04X}"]
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return any([row[1][-5:], row[2][-5:]] == ports and row[5][:2] == "02" for row in rows)


def greeting(connection):
    return read_through(connection, b"\n").decode().strip()
