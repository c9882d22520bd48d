"""PROXY headers, bandwidth limits, and what encryption and compression do to the wire."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.forwarder import Forwarder
from support.lab import COMPRESSED, ENCRYPTED, NO_TLS
from support.sockets import (
    KIB,
    LOOPBACK,
    assert_carries,
    assert_echoes,
    needs_ipv6,
    payload,
    read_exactly,
)
from support.waiting import takes


def header_v1(host, source_port, destination_port):
    family = "TCP6" if ":" in host else "TCP4"
    return f"PROXY {family} {host} {host} {source_port} {destination_port}\r\n".encode()


def header_v2(host, source_port, destination_port):
    family, code = (socket.AF_INET6, 0x21) if ":" in host else (socket.AF_INET, 0x11)
    body = 2 * socket.inet_pton(family, host) + struct.pack(">HH", source_port, destination_port)
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack(">BBH", 0x21, code, len(body)) + body


@pytest.mark.parametrize("host", [LOOPBACK, pytest.param("::1", marks=needs_ipv6)])
@pytest.mark.parametrize(("version", "header"), [("v1", header_v1), ("v2", header_v2)])
def test_a_proxy_header_tells_the_service_the_users_address(lab, mux, host, version, header):
    tunnel = lab.tunnel(
        mux,
        server={"proxyBindAddr": host},
        proxy={"transport.proxyProtocolVersion": version},
        backend=lab.listener(),
    )
    user = tunnel.connect(host)
    user.sendall(b"first bytes")
    expected = header(host, user.getsockname()[1], tunnel.port) + b"first bytes"
    assert read_exactly(tunnel.backend.accept(), len(expected)) == expected


@pytest.mark.parametrize("mode", ["client", "server"])
def test_one_bandwidth_limit_covers_all_connections_and_both_directions(lab, mux, mode):
    limit = {"transport.bandwidthLimit": "200KB", "transport.bandwidthLimitMode": mode}
    tunnel = lab.tunnel(mux, proxy=limit)
    users = [tunnel.connect(), tunnel.connect()]
    # 500 KiB in all, of which the first second's worth is free.
    with takes(at_least=1.4), ThreadPoolExecutor(2) as pool:
        list(pool.map(assert_echoes, users, 2 * [payload(125 * KIB)]))


def upload_as_seen_on_the_wire(lab, layers, data):
    network = lab.own(Forwarder(lab.server().port))
    backend = lab.listener()
    proxy = lab.proxy(backend.port, layers)
    lab.client(network.port, [proxy], NO_TLS)
    assert_carries(lab.connect(proxy["remotePort"]), backend.accept(), data)
    return network.sent_by("server")


def test_encryption_hides_the_bytes(lab):
    assert b"private" in upload_as_seen_on_the_wire(lab, {}, b"private")
    assert b"private" not in upload_as_seen_on_the_wire(lab, ENCRYPTED, b"private")


def test_compression_shrinks_the_bytes_also_under_encryption(lab):
    assert len(upload_as_seen_on_the_wire(lab, COMPRESSED | ENCRYPTED, bytes(200 * KIB))) < 50 * KIB
