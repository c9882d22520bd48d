"""UDP proxies: what arrives, where replies go, and what happens when something goes away."""

import select
import socket

import pytest

from support.datagrams import (
    LARGEST,
    PROXY_V2,
    UdpEcho,
    UdpService,
    assert_answers,
    counter,
    installed,
    is_free,
    proxy_header,
    udp_port,
    udp_proxy,
    udp_tunnel,
    udp_user,
    wait_for_answer,
)
from support.ends import new_pair
from support.forwarder import Forwarder
from support.lab import COMPRESSED, ENCRYPTED, NO_MUX, PROXY_STARTED
from support.namespace import REMOTE, cover, isolated
from support.plugin_files import bundled, install
from support.programs import run
from support.sockets import LOOPBACK, MIB, assert_echoes, needs_ipv6, payload
from support.waiting import wait_until


@pytest.mark.parametrize("layers", [{}, ENCRYPTED | COMPRESSED], ids=["bare", "layered"])
def test_datagrams_of_every_size_arrive_whole_from_the_first_on(lab, mux, layers):
    user = udp_user(lab, udp_tunnel(lab, mux, proxy=layers).port)
    for size in [1, 0, 1472, 1501, 10_241, LARGEST, LARGEST, 0]:
        assert_answers(user, payload(size))


def test_each_user_gets_its_own_replies_in_order(lab, mux):
    port = udp_tunnel(lab, mux).port
    users = [udp_user(lab, port) for _ in range(20)]
    for turn in range(10):
        for number, user in enumerate(users):
            user.send(bytes([number, turn]))
    for number, user in enumerate(users):
        assert [user.recv(MIB) for _ in range(10)] == [bytes([number, turn]) for turn in range(10)]


@needs_ipv6
@isolated
def test_replies_leave_from_the_address_that_was_asked(lab):
    backend = lab.own(UdpEcho("::1"))
    tunnel = udp_tunnel(
        lab, server={"proxyBindAddr": "0.0.0.0"}, proxy={"localIP": "::1"}, backend=backend
    )
    assert_answers(udp_user(lab, tunnel.port, "::1"))
    user = lab.own(UdpService())
    hosts = [LOOPBACK, "127.0.0.2", REMOTE]
    for host in hosts:
        user.send(host.encode(), (host, tunnel.port))
    assert {user.receive() for _ in hosts} == {
        (host.encode(), (host, tunnel.port)) for host in hosts
    }


@isolated
def test_a_batch_of_datagrams_over_the_mtu_arrives(lab):
    assert run(installed("ip"), "link", "set", "lo", "mtu", "1280").returncode == 0
    tunnel = udp_tunnel(lab)
    user, batch = udp_user(lab, tunnel.port), [payload(1300, seed) for seed in range(3)]
    for _ in range(2):
        tunnel.server.freeze()
        for data in batch:
            user.send(data)
        tunnel.server.thaw()
        assert [user.recv(MIB) for _ in batch] == batch


def test_a_datagram_over_the_packet_size_is_dropped_and_counted(lab, side):
    tunnel = udp_tunnel(lab, **{side: {"udpPacketSize": 100}})
    user = udp_user(lab, tunnel.port)
    user.send(payload(101))
    assert_answers(user, payload(100))
    assert counter(getattr(tunnel, side), "datagrams too large") == 1
    assert "101 bytes are too many for udpPacketSize" in getattr(tunnel, side).log


def test_flows_are_bounded_and_spare_a_user_who_talks(lab):
    tunnel = udp_tunnel(lab, {"udpMaxFlows": 8}, backend=lab.own(UdpService()))
    service, regular = tunnel.backend, udp_user(lab, tunnel.port)
    for _ in range(2):
        regular.send(b"talk")
        _, flow = service.receive()
    descriptors = tunnel.client.descriptors()
    for _ in range(50):
        udp_user(lab, tunnel.port).send(b"once")
        service.receive()
    assert tunnel.client.descriptors() == descriptors + 7
    service.send(b"still there", flow)
    assert regular.recv(MIB) == b"still there"


def test_an_idle_flow_gives_its_socket_back(lab):
    tunnel = udp_tunnel(lab, {"udpFlowTimeout": 1})
    descriptors = tunnel.client.descriptors()
    user = udp_user(lab, tunnel.port)
    assert_answers(user)
    wait_until(lambda: tunnel.client.descriptors() <= descriptors, "the flow to expire")
    assert_answers(user)


def header_for(user):
    return proxy_header(user.getsockname(), user.getpeername())


@pytest.mark.parametrize(
    ("host", "on_every"), [(LOOPBACK, False), pytest.param("::1", True, marks=needs_ipv6)]
)
def test_a_proxy_header_leads_the_first_datagram_or_each(lab, host, on_every):
    tunnel = udp_tunnel(
        lab,
        server={"proxyBindAddr": host},
        proxy=PROXY_V2 | {"proxyProtocolEveryDatagram": on_every},
        backend=lab.own(UdpService()),
    )
    user = udp_user(lab, tunnel.port, host)
    user.send(payload(LARGEST))
    tunnel.client.wait_for("too many for a datagram with a PROXY header")
    user.send(b"first")
    user.send(b"second")
    assert tunnel.backend.receive()[0] == header_for(user) + b"first"
    assert tunnel.backend.receive()[0] == on_every * header_for(user) + b"second"


def test_a_proxy_header_of_version_1_is_refused(lab):
    proxy = lab.proxy(1, udp_proxy(lab, {"transport.proxyProtocolVersion": "v1"}))
    client = lab.start_client(lab.port(), [proxy])
    assert client.exit_status() != 0
    assert "only v2 can describe a UDP user" in client.log


@isolated
def test_a_service_that_comes_back_is_served_and_told_the_user_again(lab):
    tunnel = udp_tunnel(lab, proxy=PROXY_V2, backend=lab.own(UdpService()))
    user = udp_user(lab, tunnel.port)
    tunnel.backend.close()
    user.send(b"lost")
    tunnel.client.wait_for("local service refused")
    service = lab.own(UdpService(port=tunnel.backend.port))
    user.send(b"found")
    assert service.receive()[0] == header_for(user) + b"found"


@isolated
def test_each_address_of_a_name_is_tried(lab):
    cover("/etc/hosts", lab.write("hosts", "127.0.0.2 service\n127.0.0.3 service\n"))
    cover("/etc/host.conf", lab.write("host.conf", "multi on\n"))
    tunnel = udp_tunnel(lab, proxy={"localIP": "service"}, backend=lab.own(UdpEcho("127.0.0.3")))
    wait_for_answer(udp_user(lab, tunnel.port))
    tunnel.backend.close()
    lab.own(UdpEcho("127.0.0.2", tunnel.backend.port))
    wait_for_answer(udp_user(lab, tunnel.port))


def test_a_work_connection_that_fails_is_replaced(lab):
    server = lab.server(NO_MUX)
    network = lab.own(Forwarder(server.port))
    proxy = lab.proxy(lab.own(UdpEcho()).port, udp_proxy(lab))
    client = lab.client(network.port, [proxy], NO_MUX)
    user = udp_user(lab, proxy["remotePort"])
    assert_answers(user)
    for work in network._accepted[1:]:
        work.shutdown(socket.SHUT_RDWR)
    server.wait_for("work connection ended")
    wait_for_answer(user)
    assert client.log.count(PROXY_STARTED) == 1


def test_udp_and_tcp_have_ports_of_their_own(lab):
    server = lab.server()
    udp = lab.proxy(lab.own(UdpEcho()).port, udp_proxy(lab, {"name": "udp"}))
    port = udp["remotePort"]
    lab.client(server.port, [udp, lab.proxy(settings={"remotePort": port})])
    assert_answers(udp_user(lab, port))
    assert_echoes(lab.connect(port))
    lab.start_client(server.port, [udp | {"name": "rival"}]).wait_for("port already used")


def udp_pair(lab, both=None, settings=None):
    proxy = lab.proxy(lab.own(UdpEcho()).port, udp_proxy(lab, settings))
    return new_pair(lab, both, proxies=[proxy]).start()


def test_the_server_picks_a_port_and_frees_it_with_the_proxy(lab, mux):
    pair = udp_pair(lab, mux, {"remotePort": 0})
    port = int(pair.client.status()["service"]["remote_addr"].rpartition(":")[2])
    assert_answers(udp_user(lab, port))
    pair.client.reload({"proxies": []})
    wait_until(lambda: is_free(port), "the port to be free")
    pair.client.process.wait_for("work connection ended")


@pytest.mark.parametrize("change", [{}, ENCRYPTED], ids=["local", "registered"])
def test_a_changed_proxy_keeps_its_port_open(lab, mux, change):
    pair = udp_pair(lab, mux)
    user = udp_user(lab, pair.port)
    assert_answers(user)
    service = lab.own(UdpService())
    pair.change_proxy({"localPort": service.port} | change)
    if not change:
        pair.server.process.wait_for("work connection ended")
    user.send(b"to the new one")
    assert service.receive()[0] == b"to the new one"


def test_a_reload_changes_the_packet_size(lab, side):
    pair = udp_pair(lab)
    user = udp_user(lab, pair.port)
    assert_answers(user, payload(101))
    pair.end(side).reload({"udpPacketSize": 100})
    pair.end("client" if side == "server" else "server").process.wait_for("work connection ended")
    user.send(payload(101))
    assert_answers(user, payload(100))


def test_the_servers_port_rules_hold(lab):
    allowed = udp_port(lab)
    server = lab.server({"allowPorts": [{"single": allowed}]})
    lab.start_client(server.port, [lab.proxy(1, udp_proxy(lab))]).wait_for("port not allowed")


@pytest.mark.parametrize(("mode", "multiplexed"), [("client", False), ("server", True)])
def test_overload_loses_datagrams_instead_of_queueing_them(lab, mode, multiplexed):
    """The queue is counted in datagrams, which a slow machine does not stretch."""
    limit = {"transport.bandwidthLimit": "200KB", "transport.bandwidthLimitMode": mode}
    tunnel = udp_tunnel(
        lab, {"transport.tcpMux": multiplexed}, proxy=limit, backend=lab.own(UdpService())
    )
    user, service = udp_user(lab, tunnel.port), tunnel.backend

    def arrivals(patience):
        count = 0
        while select.select([service.socket], [], [], patience)[0]:
            service.receive()
            count += 1
        return count

    def queue_behind_a_flood():
        served = []

        def floods_past_the_first_queue():
            for _ in range(20):
                user.send(payload(1000))
            served.append(arrivals(0))
            return sum(served) > 650

        wait_until(floods_past_the_first_queue, "the flood to be served")
        return arrivals(0.3)

    # A long stall of this process would start the overload anew.
    assert any(queue_behind_a_flood() < 150 for _ in range(3))
    assert counter(tunnel.server, "datagrams dropped") > 0


def test_an_upgrade_of_the_plugin_unloads_the_old_one(lab, side):
    pair = udp_pair(lab)
    user, end = udp_user(lab, pair.port), pair.end(side)
    assert_answers(user)
    install(end.plugin_dir, "udp", bundled("udp", revision=1))
    assert end.reload()["plugins"]["changed"] == ["udp"]
    wait_for_answer(user)
    wait_until(lambda: len(end.versions_of("udp")) == 1, "the old version to be unloaded")
    assert end.process.mapped_copies("udp") == 1
