"""Bodies, tunnels and their endings, with the test at both ends."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.http2 import Http2User
from support.lab import COMPRESSED, ENCRYPTED
from support.named import pairings
from support.programs import CULVERT
from support.sockets import KIB, MIB, assert_ends, assert_reset, payload, reset, send_until_stalled
from support.waiting import wait_until
from support.web import HOST, ScriptedSite, Site, basic, message, mirrored, request, response

CHUNKED = {"Transfer-Encoding": "chunked"}
UPGRADE = {"Connection": "Upgrade", "Upgrade": "custom"}


def chunks(data, size):
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def assert_body_crosses(sender, sent, receive, data):
    with ThreadPoolExecutor(1) as background:
        sending = background.submit(sender.send, sent)
        is_whole = receive().body == data
        sending.result()
    assert is_whole


@pairings
def test_large_bodies_cross_both_ways_in_either_framing(lab, programs, mux):
    site = ScriptedSite(lab, ENCRYPTED | COMPRESSED, both=mux, programs=programs)
    data = payload(3 * MIB)
    user, backend = site.begin()
    assert_body_crosses(backend, response(data), user.read_message, data)
    assert_body_crosses(user, request(method="PUT", body=data), backend.read_message, data)
    chunked = chunks(data, 70_001)
    assert_body_crosses(backend, response(None, CHUNKED) + chunked, user.read_message, data)
    upload = request("/", CHUNKED, method="POST") + chunked
    assert_body_crosses(user, upload, backend.read_message, data)


def test_pieces_and_trailers_are_passed_on_at_once_in_both_directions(lab, mux):
    user, backend = ScriptedSite(lab, both=mux).begin("/", CHUNKED, method="POST")
    backend.send(response(None, CHUNKED))
    assert user.read_head().status == 200
    for sender, receiver in [(user, backend), (backend, user)] * 2:
        sender.send("4\r\nping\r\n")
        assert receiver.read_chunk() == b"ping"
    for sender, receiver in [(user, backend), (backend, user)]:
        sender.send("0\r\nSum: 7\r\n\r\n")
        assert (receiver.read_chunk(), receiver.read_line()) == (b"", "Sum: 7")


def test_a_reader_that_stalls_holds_the_writer_back(lab):
    site = ScriptedSite(lab)
    user, backend = site.begin("/", {"Content-Length": 1 << 40}, method="POST")
    backend.send(response(None))
    before = site.server.resident_bytes()
    for writer in [user, backend]:
        send_until_stalled(writer.socket, bytes(64 * KIB), most=100 * MIB)
    assert CULVERT.is_sanitized or site.server.resident_bytes() - before < 32 * MIB


@pytest.mark.parametrize(
    "start",
    [response(None, {"Content-Length": 9}) + b"part", response(None, CHUNKED) + b"4\r\npart\r\n"],
    ids=["sized", "chunked"],
)
def test_a_body_that_the_backend_cuts_short_is_cut_short_for_the_user(lab, start):
    user, backend = ScriptedSite(lab).begin()
    backend.send(start)
    backend.close()
    assert user.read_rest() == start


def test_a_body_that_ends_with_its_connection(lab):
    site = ScriptedSite(lab)
    user, backend = site.begin()
    backend.send("HTTP/1.0 200 OK\r\n\r\nwhole")
    backend.close()
    assert user.read_message().body == b"whole"

    user.send(request())
    backend = site.accept()
    backend.send("HTTP/1.0 200 OK\r\n\r\npart")
    assert user.read_head().status == 200 and user.read_chunk() == b"part"
    reset(backend.socket)
    assert user.read_rest() == b""


def test_an_http_1_0_user_gets_no_chunks_and_sees_a_cut_as_a_reset(lab):
    site = ScriptedSite(lab)
    old = message("GET / HTTP/1.0", {"Host": HOST, "Connection": "keep-alive"})
    user = site.user()
    user.send(old, old)
    backend = site.accept()
    assert backend.read_head().line == "GET / HTTP/1.1"
    backend.send(response(None, status="103 Early Hints"), response(b"sized"))
    assert user.read_message()["Connection"] == "keep-alive"
    backend.read_head()
    backend.send(response(None, CHUNKED), chunks(b"plain", 2))
    assert user.read_head()["Connection"] == "close" and user.read_rest() == b"plain"

    user = site.user()
    user.send(old)
    backend.read_head()
    backend.send(response(None, CHUNKED), "4\r\npart\r\n")
    backend.close()
    assert_reset(user.socket)


def test_responses_without_a_body_keep_the_connection_in_step(lab):
    user, backend = ScriptedSite(lab).begin(method="HEAD")
    for status in ["200 OK", "304 Not Modified"]:
        backend.send(response(None, {"Content-Length": 9}, status))
        assert user.read_head()["Content-Length"] == "9"
        user.send(request())
        backend.read_head()
    backend.send(response(b"last"))
    assert user.read_message().body == b"last"


def test_the_backend_decides_whether_a_body_is_wanted(lab):
    expecting = {"Expect": "100-continue", "Content-Length": 4}
    user, backend = ScriptedSite(lab).begin("/", expecting, method="POST")
    backend.send(response(None, status="100 Continue"))
    assert user.read_head().status == 100
    user.send("body")
    assert backend.read(4) == b"body"
    backend.send(response())
    assert user.read_message().status == 200

    user.send(request("/", expecting, method="POST"))
    backend.read_head()
    backend.send(response(status="413 Too Large"))
    assert user.read_message()["Connection"] == "close"
    assert_ends(backend.socket)


def test_ambiguous_framing_gets_400_and_ends_the_connection(lab):
    site = Site(lab, mirrored(lab))
    for status, sent in [
        (400, request("/", CHUNKED, method="POST", body=b"0\r\n\r\n")),
        (400, request("/", CHUNKED, method="POST") + b"1\nx\r\n0\r\n\r\n"),
        (400, request("/", {"Content-Length ": "0"})),
        (400, b"GET / HTTP/1.1\r\n\r\n"),
        (400, b"\x16\x03\x01"),
        (431, request("/", {"Cookie": "x" * 70_000})),
    ]:
        user = site.user()
        user.send(sent, request())
        assert user.read_message().status == status
        assert user.read_rest() == b""


def test_a_user_who_has_stopped_sending_is_answered(lab):
    user = Site(lab, mirrored(lab)).user()
    user.send(request(), request())
    user.socket.shutdown(socket.SHUT_WR)
    assert [user.read_message().status for _ in range(2)] == [200, 200]
    assert user.read_rest() == b""


def test_a_backend_learns_that_its_user_has_left(lab):
    site = ScriptedSite(lab)
    (waiting, silent), (reading, streaming), (gone, unanswered) = (site.begin() for _ in range(3))
    half_closed, stalling = site.begin()
    stalling.send("HTTP/1.0 200 OK\r\n\r\npart")
    half_closed.socket.shutdown(socket.SHUT_WR)
    streaming.send(response(None, CHUNKED))
    reading.read_head()
    waiting.close()
    reading.close()
    reset(gone.socket)
    for backend in [unanswered, silent, streaming, stalling]:
        assert_ends(backend.socket)
    assert_reset(half_closed.socket)


def test_users_who_leave_at_any_byte_leave_nothing_behind(lab):
    site = Site(lab, mirrored(lab))
    assert site.ask().status == 200
    before = site.server.descriptors()
    sent = request("/", CHUNKED, method="PUT") + chunks(b"abcd", 2) + request()
    for size in range(len(sent) + 1):
        for leave in [reset, socket.socket.close]:
            user = site.user()
            user.send(sent[:size])
            leave(user.socket)
    wait_until(lambda: site.server.descriptors() <= before, "the sockets to be closed")
    assert site.ask().seen.line == "GET / HTTP/1.1"


@pairings
def test_an_upgrade_becomes_a_tunnel(lab, programs, mux):
    user, backend = ScriptedSite(lab, both=mux, programs=programs).begin("/", UPGRADE)
    backend.send(response(None, UPGRADE, "101 Switching Protocols"), "first")
    assert user.read_head()["Upgrade"] == "custom"
    assert user.read(5) == b"first"
    user.send("reply")
    assert backend.read(5) == b"reply"
    backend.close()
    assert user.read_rest() == b""


def test_bytes_behind_an_upgrade_that_is_declined_are_a_request_like_any_other(lab):
    locked = mirrored(lab, "shut", {"locations": ["/admin"], "httpPassword": "x"})
    user = Site(lab, mirrored(lab), locked).user()
    user.send(request("/", UPGRADE), request("/admin"))
    assert user.read_message().seen["Upgrade"] == "custom"
    assert user.read_message().status == 401
    assert user.ask("/", UPGRADE | {"Upgrade": "custom, h2c"}).seen["Upgrade"] is None


def test_connect_keeps_early_bytes_and_half_closes(lab):
    site = ScriptedSite(lab, {"httpUser": "ann", "httpPassword": "sesame"})
    assert site.ask(f"{HOST}:443", method="CONNECT").status == 407

    user = site.user()
    password = basic("ann", "sesame", "Proxy-Authorization")
    user.send(request(f"{HOST}:443", password, host=f"{HOST}:443", method="CONNECT"), "early")
    backend = site.accept()
    head = backend.read_head()
    assert head.line == f"CONNECT {HOST}:443 HTTP/1.1" and head["Proxy-Authorization"]
    backend.send(response(None))
    assert user.read_head().status == 200
    user.socket.shutdown(socket.SHUT_WR)
    assert backend.read_rest() == b"early"
    backend.send("late")
    assert user.read(4) == b"late"


def test_an_http_2_tunnel_that_is_cancelled_is_cut_also_after_the_backends_end(lab):
    site = ScriptedSite(lab)
    user = Http2User(lab.connect(site.port), HOST)
    stream = user.request(None, "CONNECT", more=True)
    backend = site.accept()
    backend.read_head()
    backend.send(response(None))
    backend.socket.shutdown(socket.SHUT_WR)
    assert user.whole(stream).ended
    user.h2.reset_stream(stream)
    user.flush()
    assert_reset(backend.socket)
