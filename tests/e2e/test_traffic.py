"""Bytes arrive whole, in every setting and however they are split or held up."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.forwarder import Forwarder
from support.lab import COMPRESSED, ENCRYPTED
from support.programs import CULVERT
from support.sockets import (
    KIB,
    LOOPBACK,
    MIB,
    assert_carries,
    assert_echoes,
    assert_receives,
    is_refused,
    needs_ipv6,
    payload,
    send_until_stalled,
)
from support.waiting import wait_until


@pytest.mark.parametrize(
    "layers",
    [{}, ENCRYPTED, COMPRESSED, ENCRYPTED | COMPRESSED],
    ids=["bare", "encrypted", "compressed", "encrypted_compressed"],
)
def test_bytes_arrive_whole(lab, mux, tls, layers):
    user = lab.tunnel(mux, client=tls, proxy=layers).connect()
    for size in [1, 2, 16 * KIB, 16 * KIB + 1, 64 * KIB + 1, 8 * MIB]:
        assert_echoes(user, payload(size))


@pytest.mark.parametrize("threads", [1, 4])
def test_concurrent_users_each_get_their_own_bytes(lab, mux, tls, threads):
    tunnel = lab.tunnel(mux | {"threads": threads}, client=tls)
    users = [tunnel.connect() for _ in range(32)]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(assert_echoes, users, [payload(300 * KIB, seed) for seed in range(32)]))


def test_each_proxy_leads_to_its_own_service(lab, mux):
    services = [lab.listener() for _ in range(5)]
    proxies = [lab.proxy(each.port, {"name": f"to-{each.port}"}) for each in services]
    lab.client(lab.server(mux).port, proxies, mux | {"user": "ann"})
    for proxy, service in zip(proxies, services, strict=True):
        assert_carries(lab.connect(proxy["remotePort"]), service.accept(), proxy["name"].encode())


def test_the_service_may_speak_first(lab, mux):
    user, service = lab.tunnel(mux, backend=lab.listener()).connect_through()
    assert_carries(service, user)


@needs_ipv6
def test_every_hop_may_be_ipv6(lab, mux):
    tunnel = lab.tunnel(
        mux,
        server={"bindAddr": "::1"},
        client={"serverAddr": "::1"},
        proxy={"localIP": "::1"},
        backend=lab.echo("::1"),
    )
    assert_echoes(tunnel.connect("::1"), payload(MIB))


def test_public_ports_are_on_proxy_bind_addr_only(lab):
    tunnel = lab.tunnel(server={"proxyBindAddr": "127.0.0.2"})
    assert_echoes(tunnel.connect("127.0.0.2"))
    assert is_refused(tunnel.port, LOOPBACK)


@pytest.mark.parametrize("piece", [1, 13])
def test_bytes_arrive_whole_when_the_network_splits_them(lab, mux, tls, piece):
    network = lab.own(Forwarder(lab.server(mux).port, piece=piece))
    proxy = lab.proxy(settings=ENCRYPTED | COMPRESSED)
    lab.client(network.port, [proxy], mux | tls)
    assert_echoes(lab.connect(proxy["remotePort"]), payload(piece * 2 * KIB))


def test_bytes_arrive_whole_after_the_network_stalls(lab, mux):
    network = lab.own(Forwarder(lab.server(mux).port))
    backend = lab.listener()
    proxy = lab.proxy(backend.port)
    lab.client(network.port, [proxy], mux)
    user, service = lab.connect(proxy["remotePort"]), backend.accept()
    network.freeze()
    sent = send_until_stalled(user, payload(MIB))
    network.thaw()
    assert_receives(service, sent)


@pytest.mark.parametrize("stalled", ["user", "service"])
def test_a_stalled_reader_delays_nobody_holds_little_and_loses_nothing(lab, mux, tls, stalled):
    tunnel = lab.tunnel(mux, client=tls, backend=lab.listener())
    user, service = tunnel.connect_through()
    reader, writer = (user, service) if stalled == "user" else (service, user)
    memory = {end: end.resident_bytes() for end in (tunnel.server, tunnel.client)}

    sent = send_until_stalled(writer, payload(MIB))

    if not CULVERT.is_sanitized:
        for end, before in memory.items():
            assert end.resident_bytes() - before < 16 * MIB
    other_user, other_service = tunnel.connect_through()
    assert_carries(other_user, other_service, payload(MIB))
    assert_carries(other_service, other_user, payload(MIB))
    assert_carries(reader, writer)
    assert_receives(reader, sent)


def test_counters_follow_a_connection_while_it_is_open(lab, mux, tls):
    tunnel = lab.tunnel(mux, client=tls, backend=lab.listener())

    def both_count(*expected):
        return lambda: tunnel.server.traffic() == tunnel.client.traffic() == expected

    user, service = tunnel.connect_through()
    assert_carries(user, service, payload(1000))
    assert_carries(service, user, payload(70_000))
    wait_until(both_count(1000, 70_000, 1, 1), "the open connection to be counted")
    user.close()
    service.close()
    wait_until(both_count(1000, 70_000, 0, 1), "its end to be counted")
