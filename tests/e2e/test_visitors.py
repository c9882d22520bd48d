"""stcp and sudp: traffic through the server, in every mix with stock frp, and visitors' lives."""

import socket

import pytest

from support.datagrams import LARGEST, UdpService, assert_answers, udp_user, wait_for_answer
from support.lab import COMPRESSED, ENCRYPTED, LOGGED_IN
from support.plugin_files import bundled, install
from support.process import PROMPT_EXIT
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import (
    MIB,
    assert_carries,
    assert_echoes,
    assert_reset,
    hang_up,
    is_echoing,
    is_refused,
    payload,
    read_to_end,
    reset,
)
from support.visitors import MIXES, SECRET, VISITOR_STARTED, name_of_mix, new_trio, visitor_of
from support.waiting import wait_until

LAYERED = ENCRYPTED | COMPRESSED


@pytest.mark.parametrize(
    ("proxy", "visitor"), [({}, {}), (ENCRYPTED, COMPRESSED), (COMPRESSED, LAYERED)]
)
def test_each_leg_has_its_own_layers(lab, mux, proxy, visitor):
    trio = new_trio(lab, every=mux, proxy=proxy, visitor=visitor).start()
    assert_echoes(trio.connect(), payload(2 * MIB))
    for end in trio.server, trio.guest:
        wait_until(lambda end=end: end.process.traffic().bytes_out == 2 * MIB, "the counters")
    assert all(SECRET not in end.process.log for end in [trio.server, trio.owner, trio.guest])


@pytest.mark.parametrize("first", ["user", "service"])
def test_half_close_survives_the_whole_way(lab, mux, first):
    trio = new_trio(lab, every=mux, backend=lab.listener(), visitor=LAYERED).start()
    ends = trio.connect(), trio.backend.accept()
    one, other = ends if first == "user" else reversed(ends)
    one.sendall(b"question")
    one.shutdown(socket.SHUT_WR)
    assert read_to_end(other) == b"question"
    assert_carries(other, one, payload(MIB))
    other.close()
    assert read_to_end(one) == b""


def test_a_proxy_header_names_the_visitors_connection(lab):
    header = {"transport.proxyProtocolVersion": "v1"}
    trio = new_trio(lab, backend=lab.listener(), proxy=header).start()
    trio.connect()
    assert trio.backend.accept().recv(MIB).endswith(b" %d\r\n" % trio.server.settings["bindPort"])


def test_a_cut_arrives_as_a_cut(lab):
    trio = new_trio(lab, backend=lab.listener()).start()
    user, service = trio.connect(), trio.backend.accept()
    assert_carries(user, service)
    reset(service)
    assert_reset(user)


@needs_frp
@pytest.mark.parametrize("programs", MIXES, ids=name_of_mix)
def test_stcp_in_any_mix_with_frp(lab, programs):
    trio = new_trio(
        lab, programs=programs, backend=lab.listener(), proxy=COMPRESSED, visitor=LAYERED
    ).start()
    user, service = trio.connect(), trio.backend.accept()
    assert_carries(user, service, payload(MIB))
    service.sendall(payload(50_000))
    service.close()
    assert read_to_end(user) == payload(50_000)


@needs_frp
def test_the_end_of_frpcs_input_ends_the_connection(lab, mux):
    trio = new_trio(lab, every=mux, programs=(CULVERT, CULVERT, FRP), backend=lab.listener())
    user, service = trio.start().connect(), trio.backend.accept()
    assert_carries(user, service)
    hang_up(user)
    wait_until(lambda: trio.server.process.traffic().open == 0, "the server to let go")


@needs_frp
def test_a_draining_server_keeps_frpcs_visits(lab):
    trio = new_trio(lab, programs=(CULVERT, CULVERT, FRP)).start()
    user = trio.served_user()
    trio.server.process.terminate()
    trio.owner.process.wait_for("session ends")
    assert_echoes(user, payload(MIB))
    user.close()
    assert trio.server.process.exit_status(PROMPT_EXIT) == 0


@pytest.mark.parametrize(
    "programs",
    [[CULVERT] * 3, *(pytest.param(mix, marks=needs_frp) for mix in MIXES)],
    ids=name_of_mix,
)
def test_sudp_keeps_users_apart(lab, programs):
    trio = new_trio(lab, "sudp", programs=programs, proxy=ENCRYPTED, visitor=COMPRESSED).start()
    one, other = udp_user(lab, trio.port), udp_user(lab, trio.port)
    one.send(b"first")
    assert_answers(other, payload(1400))
    assert one.recv(MIB) == b"first"


def test_sudp_says_why_it_is_refused_and_recovers(lab):
    trio = new_trio(lab, "sudp", proxy={"secretKey": "another"}).start()
    user = udp_user(lab, trio.port)
    user.send(b"anyone?")
    trio.guest.process.wait_for("datagrams are not served: visitor connection of [private] auth")
    trio.change_proxy({"secretKey": SECRET})
    wait_for_answer(user)


@pytest.mark.parametrize(
    "server", [CULVERT, pytest.param(FRP, marks=needs_frp)], ids=["ours", "frp"]
)
@pytest.mark.parametrize("first_size", [1, LARGEST])
def test_sudp_carries_any_datagram_between_culverts(lab, server, first_size):
    service = lab.own(UdpService())
    trio = new_trio(lab, "sudp", programs=(server, CULVERT, CULVERT), backend=service).start()
    user = udp_user(lab, trio.port)
    for size in first_size, LARGEST:
        user.send(payload(size))
        question, flow = service.receive()
        assert question == payload(size)
        service.send(payload(LARGEST), flow)
        assert user.recv(MIB) == payload(LARGEST)


@needs_frp
def test_sudp_drops_and_counts_what_an_frpc_owner_cannot_read(lab):
    trio = new_trio(lab, "sudp", programs=(CULVERT, FRP, CULVERT)).start()
    user = udp_user(lab, trio.port)
    user.send(bytes(9000))
    assert_answers(user)
    trio.guest.process.wait_for("9000 bytes are too many for frp's messages")
    wait_until(lambda: trio.status().get("counters", {}).get("datagrams too large"), "the count")
    assert_answers(user)


@needs_frp
def test_sudp_drops_what_an_frpc_visitor_cannot_read(lab):
    service = lab.own(UdpService())
    trio = new_trio(lab, "sudp", programs=(CULVERT, CULVERT, FRP), backend=service).start()
    user = udp_user(lab, trio.port)
    user.send(b"question")
    _, flow = service.receive()
    service.send(bytes(9000), flow)
    trio.owner.process.wait_for("9000 bytes are too many for frp's messages")
    service.send(b"answer", flow)
    assert user.recv(MIB) == b"answer"


@pytest.mark.parametrize(
    ("leaving", "programs"),
    [
        *((end, [CULVERT] * 3) for end in ["server", "owner", "guest"]),
        pytest.param("server", (CULVERT, FRP, FRP), marks=needs_frp),
        pytest.param("owner", (FRP, CULVERT, CULVERT), marks=needs_frp),
    ],
    ids=lambda each: each if isinstance(each, str) else name_of_mix(each),
)
def test_sudp_does_not_hold_up_a_shutdown(lab, mux, leaving, programs):
    patient = {leaving: {"drainTimeout": 600}}
    trio = new_trio(lab, "sudp", mux, programs=programs, **patient).start()
    assert_answers(udp_user(lab, trio.port))
    process = getattr(trio, leaving).process
    process.terminate()
    assert process.exit_status(PROMPT_EXIT) == 0


def test_sudp_follows_its_client_to_another_server(lab):
    trio = new_trio(lab, "sudp").start()
    other = new_trio(lab, "sudp", backend=lab.own(UdpService())).start()
    user = udp_user(lab, trio.port)
    assert_answers(user)
    trio.guest.reload({"serverPort": other.server.settings["bindPort"]})
    user.send(b"hello")
    assert other.backend.receive()[0] == b"hello"


def test_a_changed_sudp_visitor_keeps_its_port(lab):
    trio = new_trio(lab, "sudp").start()
    user = udp_user(lab, trio.port)
    assert_answers(user)
    assert not trio.change_visitor(ENCRYPTED)["notes"]
    assert_answers(user)


def test_the_listener_outlives_the_session_and_users_wait_for_the_next(lab):
    trio, other = new_trio(lab).start(), new_trio(lab).start()
    trio.server.process.kill()
    trio.guest.process.wait_for("session ends")
    user = trio.connect()
    trio.guest.reload({"serverPort": other.server.settings["bindPort"]})
    assert_echoes(user)
    assert trio.guest.process.log.count(VISITOR_STARTED) == 1


def test_a_reload_touches_only_the_visitors_that_changed(lab):
    trio = new_trio(lab)
    kept, removed, added = (visitor_of(lab, "stcp", {"name": name}) for name in "kra")
    trio.guest.edit({"visitors": [trio.visitor, kept, removed]})
    users = [trio.start().served_user(), lab.connect(removed["bindPort"])]
    assert_echoes(users[1])

    report = trio.guest.reload({"visitors": [trio.visitor | ENCRYPTED, kept, added]})
    names = {"added": ["a"], "changed": ["visitor"], "removed": ["r"], "kept": ["k"]}
    assert report["visitors"] == names
    assert is_refused(removed["bindPort"])
    assert all(is_echoing(each["bindPort"]) for each in [trio.visitor, kept, added])
    for user in users:
        assert_echoes(user)
    assert trio.guest.process.log.count(f"[k] {VISITOR_STARTED}") == 1
    assert trio.guest.process.log.count(LOGGED_IN) == 1


def test_a_new_user_name_moves_visitors_to_that_users_proxy(lab):
    trio = new_trio(lab, owner={"user": "ann"}).start()
    assert not is_echoing(trio.port)
    trio.guest.reload({"user": "ann"})
    trio.served_user()
    assert trio.status()["remote_addr"] == "ann.private"


def test_a_port_that_is_taken_is_reported_and_tried_again(lab):
    trio = new_trio(lab).start()
    squatter = lab.listener()
    report = trio.change_visitor({"bindPort": squatter.port})
    assert "visitor [visitor] has not started: listen on" in report["notes"][0]
    assert trio.status()["status"] == "start error"
    squatter.stop_listening()
    wait_until(lambda: is_echoing(squatter.port), "the visitor to take the port")
    assert "STCP VISITOR" in trio.guest.command("status").stdout
    assert (trio.status()["status"], trio.status()["err"]) == ("running", "")


def test_the_plugin_is_upgraded_under_traffic(lab):
    trio = new_trio(lab).start()
    user = trio.served_user()
    for end in trio.server, trio.owner, trio.guest:
        install(end.plugin_dir, "stcp", bundled("stcp", revision=1))
        assert end.reload()["plugins"]["changed"] == ["stcp"]
    assert_echoes(user)
    trio.served_user()
    wait_until(lambda: trio.guest.process.mapped_copies("stcp") == 1, "the old one to be unloaded")
