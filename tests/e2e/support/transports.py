"""The transports, as parameters of a test and as settings."""

from dataclasses import dataclass

import pytest

from support.datagrams import udp_port
from support.programs import CULVERT

needs_quic = pytest.mark.skipif(
    not (CULVERT.plugins / "transport-quic.so").exists(), reason="built without ngtcp2"
)

_BESIDES_TCP = [pytest.param("quic", marks=needs_quic), "kcp", "websocket"]
other_transports = pytest.mark.parametrize("protocol", [*_BESIDES_TCP, "wss"])
frps_transports = pytest.mark.parametrize("protocol", _BESIDES_TCP)
tcp_too = pytest.mark.parametrize("protocol", ["tcp", *_BESIDES_TCP])


@dataclass
class Settings:
    server: dict
    client: dict


def over(lab, protocol, server=None, client=None):
    """A UDP transport gets the number of the TCP port."""
    port = udp_port(lab)
    own_port = {f"{protocol}BindPort": port} if protocol in {"quic", "kcp"} else {}
    return Settings(
        {"bindPort": port} | own_port | (server or {}),
        {"transport.protocol": protocol} | (client or {}),
    )
