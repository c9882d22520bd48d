"""What is particular to QUIC: its streams, datagrams and packets, and its own TLS handshake."""

import itertools
import os
import random
import subprocess
from contextlib import ExitStack, closing

import pytest

from support.crowd import Crowd
from support.datagrams import (
    UdpEcho,
    UdpService,
    assert_answers,
    udp_proxy,
    udp_user,
    wait_for_answer,
)
from support.ends import new_pair
from support.lab import COMPRESSED, ENCRYPTED, LOGGED_IN, PROXY_STARTED, Tunnel
from support.namespace import _IP, REMOTE, isolated
from support.plugin_files import bundled, install
from support.programs import CULVERT, FRP, needs_frp
from support.quic import Nat, is_retry, unfinished_hello
from support.sockets import (
    KIB,
    MIB,
    assert_carries,
    assert_echoes,
    assert_receives,
    assert_reset,
    is_echoing,
    payload,
    read_to_end,
    reset,
    send_until_stalled,
)
from support.transports import needs_quic, over
from support.waiting import wait_until

pytestmark = needs_quic

EAGER = {"transport.quic.keepalivePeriod": 1}
CULVERTS = (CULVERT, CULVERT)
all_pairs = pytest.mark.parametrize(
    "programs",
    [
        pytest.param(CULVERTS, id="culverts"),
        pytest.param((FRP, CULVERT), id="frps", marks=needs_frp),
        pytest.param((CULVERT, FRP), id="frpc", marks=needs_frp),
    ],
)


def quic_tunnel(lab, server=None, client=None, **others):
    return lab.tunnel(**vars(over(lab, "quic", server, client)), **others)


@pytest.fixture(autouse=True)
def nat_to():
    """Makes NATs. They outlast the lab, whose programs say goodbye through them."""
    with ExitStack() as made:
        yield lambda server: made.enter_context(closing(Nat(server.port)))


def tunnel_behind_nat(lab, nat_to, backend=None, proxy=None, programs=CULVERTS, drops=None):
    settings = over(lab, "quic", client=EAGER)
    server = lab.server(settings.server, programs[0])
    nat = nat_to(server)
    nat.drops = drops or nat.drops
    backend = backend or lab.echo()
    proxy = lab.proxy(backend.port, proxy)
    client = lab.client(nat.port, [proxy], settings.client, programs[1])
    return Tunnel(lab, server, client, backend, proxy), nat


def test_a_stalled_reader_holds_little_and_delays_no_other_stream(lab):
    tunnel = quic_tunnel(lab, backend=lab.listener())
    user, service = tunnel.connect_through()
    sent = send_until_stalled(user, payload(MIB), most=96 * MIB)
    assert_carries(*tunnel.connect_through(), payload(4 * MIB))
    assert_receives(service, sent)


def test_the_end_of_one_direction_leaves_the_other_open(lab):
    user, service = quic_tunnel(lab, backend=lab.listener()).connect_through()
    user.sendall(b"question")
    user.shutdown(1)
    assert read_to_end(service) == b"question"
    assert_carries(service, user, payload(MIB))
    service.close()
    assert read_to_end(user) == b""


def test_a_reset_arrives_as_one_even_after_the_end_of_that_direction(lab):
    tunnel = quic_tunnel(lab, backend=lab.listener())
    user, service = tunnel.connect_through()
    reset(service)
    assert_reset(user)

    user, service = tunnel.connect_through()
    user.shutdown(1)
    assert read_to_end(service) == b""
    reset(user)
    with pytest.raises(ConnectionError):
        send_until_stalled(service, payload(KIB))


@all_pairs
@pytest.mark.parametrize("closer", [0, 1], ids=["user", "service"])
def test_what_was_sent_before_a_close_arrives(lab, programs, closer):
    ends = quic_tunnel(lab, backend=lab.listener(), programs=programs).connect_through()
    data = payload(64 * KIB)
    ends[closer].sendall(data)
    ends[closer].close()
    assert read_to_end(ends[1 - closer]) == data


@all_pairs
def test_closed_streams_make_room_for_new_ones(lab, programs):
    few = {"transport.quic.maxIncomingStreams": 12}
    tunnel = quic_tunnel(lab, few, few, programs=programs)
    for _ in range(40):
        wait_until(lambda: is_echoing(tunnel.port), "an echo")
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_a_transfer_is_whole_on_a_lossy_path_with_small_packets(lab, nat_to):
    dice = random.Random(1)
    tunnel, _ = tunnel_behind_nat(
        lab, nat_to, drops=lambda each: len(each) > 1350 or dice.random() < 0.03
    )
    assert_echoes(tunnel.connect(), payload(MIB))


def test_packets_grow_to_what_the_path_carries(lab, nat_to):
    tunnel, nat = tunnel_behind_nat(lab, nat_to, drops=lambda each: len(each) > 1472)
    user = tunnel.connect()

    def full_packets_come():
        assert_echoes(user, payload(32 * KIB))
        return sum(len(each) == 1472 for each in nat.to_client) > 10

    wait_until(full_packets_come, "packets of the path's size")


@all_pairs
def test_a_session_follows_its_client_to_another_address(lab, nat_to, programs):
    tunnel, nat = tunnel_behind_nat(lab, nat_to, programs=programs)
    user = tunnel.connect()
    assert_echoes(user)
    nat.move("127.0.0.2")
    assert_echoes(user, payload(256 * KIB))
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1


@pytest.mark.parametrize("impatient", ["server", "client"])
def test_the_lower_idle_timeout_ends_a_silent_session_at_both_ends(lab, nat_to, impatient):
    timeouts = {side: {"transport.quic.maxIdleTimeout": 600} for side in ["server", "client"]}
    settings = over(lab, "quic", **timeouts | {impatient: {"transport.quic.maxIdleTimeout": 3}})
    server = lab.server(settings.server)
    nat, proxy = nat_to(server), lab.proxy()
    client = lab.client(nat.port, [proxy], settings.client)
    nat.drops = lambda _: True
    for end in [server, client]:
        end.wait_for("silent for transport.quic.maxIdleTimeout")
    nat.drops = lambda _: False
    client.wait_for(PROXY_STARTED, times=2)
    assert is_echoing(proxy["remotePort"])


@isolated
def test_a_client_whose_machine_gets_another_address_keeps_its_session(lab):
    def route_from(address):
        subprocess.run([_IP, "address", "add", f"{address}/32", "dev", "lo"], check=True)
        route = ["local", REMOTE, "dev", "lo", "src", address, "table", "local"]
        subprocess.run([_IP, "route", "replace", *route], check=True)

    route_from("198.51.100.2")
    tunnel = quic_tunnel(lab, {"bindAddr": "0.0.0.0"}, EAGER | {"serverAddr": REMOTE})
    user = tunnel.connect()
    assert_echoes(user)
    route_from("198.51.100.3")
    subprocess.run([_IP, "address", "del", "198.51.100.2/32", "dev", "lo"], check=True)
    assert_echoes(user)
    assert "our address is now 198.51.100.3" in tunnel.client.log
    assert tunnel.client.log.count(LOGGED_IN) == 1


@pytest.mark.parametrize("program", [CULVERT, pytest.param(FRP, marks=needs_frp)])
def test_a_client_notices_a_restarted_server_by_its_next_packet(lab, program):
    patient = {"transport.quic.maxIdleTimeout": 600}
    settings = over(lab, "quic", patient, patient | EAGER)
    tunnel = lab.tunnel(**vars(settings), programs=(CULVERT, program))
    tunnel.server.kill()
    lab.server(settings.server)
    tunnel.client.wait_for(PROXY_STARTED, times=2)
    assert_echoes(tunnel.connect())


@pytest.mark.parametrize("program", [CULVERT, pytest.param(FRP, marks=needs_frp)])
def test_unfinished_handshakes_cost_little_and_keep_no_client_out(lab, nat_to, program):
    settings = over(lab, "quic")
    server = lab.server(settings.server)
    before = server.descriptors()
    retries = 0
    for _ in range(100):
        stranger = udp_user(lab, server.port)
        stranger.send(unfinished_hello())
        retries += is_retry(stranger.recv(MIB))
    assert retries >= 32
    assert server.descriptors() <= before + 40

    nat = nat_to(server)
    lab.client(nat.port, settings=settings.client, program=program)
    assert any(map(is_retry, nat.to_client))


def test_stray_packets_make_no_state_and_get_no_larger_answer(lab):
    tunnel = quic_tunnel(lab)
    before = tunnel.server.descriptors()
    stranger = udp_user(lab, tunnel.server.port)
    starts = [b"", b"\x40", b"\xc0\0\0\0\1\x08", b"\xc0\0\0\0\0", b"\xc0\1\2\3\4\xff"]
    for start, size in itertools.product(starts, [0, 1, 9, 21, 22, 60, 1200]):
        stranger.send(start + random.Random(size).randbytes(size))

    asker = udp_user(lab, tunnel.server.port)
    asker.send(b"\x40" + os.urandom(29))
    assert len(asker.recv(MIB)) < 30
    asker.send(b"\xc0\x1a\x2a\x3a\x4a\x01a\x01b".ljust(1200, b"\0"))
    assert asker.recv(MIB)[1:] == b"\0\0\0\0\x01b\x01a\0\0\0\1"
    wait_until(lambda: tunnel.server.descriptors() <= before, "the sockets to be closed")
    assert_echoes(tunnel.connect())


LIMITED = {"transport.bandwidthLimit": "1MB"}


@pytest.mark.parametrize(
    ("options", "sent_again"),
    [({}, False), (ENCRYPTED, True), (COMPRESSED, True), (LIMITED, True)],
    ids=["plain", "encrypted", "compressed", "limited"],
)
def test_udp_goes_in_datagrams_unless_a_layer_has_to_see_it(lab, nat_to, options, sent_again):
    service = lab.own(UdpService())
    tunnel, nat = tunnel_behind_nat(lab, nat_to, service, udp_proxy(lab, options))
    user = udp_user(lab, tunnel.port)
    for _ in range(3):
        user.send(b"hello")
        service.send(*service.receive())
        assert user.recv(MIB) == b"hello"

    lost = []
    nat.drops = lambda each: 900 < len(each) < 1100 and not lost and not lost.append(each)
    marked = os.urandom(900)
    user.send(marked)
    wait_until(lambda: lost, "the packet to be lost")
    user.send(b"next")
    assert service.receive()[0] == (marked if sent_again else b"next")


def test_udp_of_any_size_is_carried_and_counted(lab):
    size = {"udpPacketSize": 20000}
    tunnel = quic_tunnel(lab, size, size, backend=lab.own(UdpEcho()), proxy=udp_proxy(lab))
    user = udp_user(lab, tunnel.port)
    wait_for_answer(user)
    sizes = [0, *range(1100, 1500, 7), *range(8860, 8960), 20000]
    for each in sizes:
        assert_answers(user, payload(each))
    for end in [tunnel.server, tunnel.client]:
        counted = end.traffic()
        assert min(counted.bytes_in, counted.bytes_out) >= sum(sizes)


def test_mutual_tls_with_a_chain_and_a_name(lab):
    ca = lab.authority()
    leaf = ca.issue(hosts=["tunnel.test"])
    leaf.file.write_bytes(leaf.file.read_bytes() + ca.file.read_bytes())
    client = ca.trusted | ca.issue("authority").shown | {"transport.tls.serverName": "tunnel.test"}
    assert_echoes(quic_tunnel(lab, ca.trusted | leaf.shown, client).connect())


@pytest.mark.parametrize("flaw", ["name", "date", "signer", "pin", "no_client", "client_signer"])
def test_a_refused_certificate_ends_the_client(lab, flaw):
    ca, forged = lab.authority(), lab.authority().issue()
    server, client = {
        "name": (ca.issue(hosts=["other.test"]).shown, ca.trusted),
        "date": (ca.issue(days_left=-1).shown, ca.trusted),
        "signer": (forged.shown, ca.trusted),
        "pin": ({}, {"transport.tls.fingerprint": forged.fingerprint.hex()}),
        "no_client": (ca.trusted, {}),
        "client_signer": (ca.trusted, forged.shown),
    }[flaw]
    settings = over(lab, "quic", server, client | {"loginFailExit": True})
    server = lab.server(settings.server)
    client = lab.start_client(server.port, settings=settings.client)
    assert client.exit_status() == 1
    assert "ertificate" in client.log
    assert "client login info" not in server.log


def test_a_renewed_certificate_is_shown_after_a_reload_that_cuts_nobody(lab):
    old, new = lab.authority().issue(), lab.authority().issue()
    settings = over(lab, "quic", old.shown)
    pair = new_pair(lab, **vars(settings)).start()
    user = pair.served_user()
    new.overwrite(old)
    pair.server.reload()
    pinned = {"transport.tls.fingerprint": new.fingerprint.hex()}
    lab.client(settings.server["bindPort"], settings=settings.client | pinned)
    assert_echoes(user)


def test_an_upgrade_cuts_nobody_and_the_old_version_is_unloaded(lab):
    pair = new_pair(lab, **vars(over(lab, "quic"))).start()
    with Crowd(staying=[pair.port]) as crowd:
        for end in pair.ends:
            install(end.plugin_dir, "transport-quic", bundled("transport-quic", revision=1))
            assert end.reload()["plugins"]["changed"] == ["transport-quic"]
            crowd.wait_for_progress()
        assert pair.client.reload({"transport.quic.keepalivePeriod": 5})["newLogin"]
        crowd.wait_for_progress()
    wait_until(
        lambda: all(end.process.mapped_copies("transport-quic") == 1 for end in pair.ends),
        "the old version to be unloaded",
    )
