"""HTTP/2 from the user, HTTP/1.1 to the backend: what each of them sees."""

import base64
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from support.http2 import Http2User
from support.sockets import KIB, MIB, payload, read_to_end, reset, send_until_stalled
from support.web import HOST, Message, ScriptedSite, Site, basic, message, mirrored, response

CHUNKED = {"Transfer-Encoding": "chunked"}
WEBSOCKET = [(":protocol", "websocket"), ("sec-websocket-version", "13")]


def user_of(lab, site):
    return Http2User(lab.connect(site.port), HOST)


def seen(reply):
    return Message(*json.loads(reply.body))


def begin(lab, *what, site=None, **how):
    """A user with one open stream, and the backend that has it."""
    site = site or ScriptedSite(lab)
    user = user_of(lab, site)
    stream = user.request(*what, **how)
    return user, stream, site.accept()


def test_each_stream_is_routed_and_authorised_on_its_own(lab):
    locked = {"locations": ["/locked"], "httpUser": "ann", "httpPassword": "sesame"}
    user = user_of(lab, Site(lab, mirrored(lab), mirrored(lab, "locked", locked)))
    login = basic("ann", "sesame", "authorization").items()
    streams = [
        user.open("/locked", headers=login),
        user.open("/"),
        user.open("/x/../locked"),
        user.open("/", host="other.test"),
        user.open("/", headers=[("host", "other.test")]),
    ]
    answers = [(reply.status, reply.headers.get("name")) for reply in map(user.whole, streams)]
    assert answers == [(200, "locked"), (200, "site"), (401, None), (404, None), (400, None)]


def test_the_backend_gets_an_ordinary_request(lab):
    user = user_of(lab, Site(lab, mirrored(lab)))
    crumbs = [("cookie", f"c{n}={n}") for n in range(300)]
    got = seen(user.get("/a%20b?z=1&a=%", headers=[*crumbs, ("user-agent", "test")]))
    assert got.line == "GET /a%20b?z=1&a=% HTTP/1.1"
    assert got.fields[:2] == [["Host", HOST], ["User-Agent", "test"]]
    assert got["Cookie"] == "; ".join(value for _, value in crumbs)
    assert got["Transfer-Encoding"] is None and got["X-Forwarded-Proto"] == "http"


def test_a_rules_value_loses_the_blanks_around_it(lab):
    rules = {"responseHeaders.set": {"Padded": " a b ", "Blank": " "}}
    headers = user_of(lab, Site(lab, mirrored(lab, settings=rules))).get().headers
    assert (headers["padded"], headers["blank"]) == ("a b", "")


def test_bodies_flow_both_ways_at_once_and_end_in_trailers(lab):
    announced = [("te", "trailers"), ("trailer", "sum"), ("content-length", "4")]
    user, stream, backend = begin(lab, "/", "POST", announced, more=True)
    head = backend.read_head()
    assert head["TE"] == "trailers" and head["Content-Length"] is None

    backend.send(message("HTTP/1.1 200 OK", CHUNKED | {"Keep-Alive": "timeout=5"}), "2\r\nhi\r\n")
    assert user.receives(stream, 2) == b"hi"
    user.send(stream, b"ping")
    assert backend.read_chunk() == b"ping"
    user.h2.send_headers(stream, [("sum", "1")], end_stream=True)
    user.flush()
    assert [backend.read_line() for _ in range(3)] == ["0", "sum: 1", ""]

    backend.send("0\r\nGrpc-Status: 0\r\nConnection: close\r\n\r\n")
    reply = user.whole(stream)
    assert reply.headers == {":status": "200"} and reply.trailers == {"grpc-status": "0"}


def test_interim_responses_and_heads_without_a_body(lab):
    user, stream, backend = begin(lab, "/", "HEAD")
    backend.read_head()
    backend.send(message("HTTP/1.1 103 Early Hints", {"Link": "</a>"}))
    backend.send(message("HTTP/1.1 200 OK", {"Content-Length": 9, "Large": "x" * 60 * KIB}))
    reply = user.whole(stream)
    assert reply.interim == [{":status": "103", "link": "</a>"}]
    assert reply.ended and reply.headers["content-length"] == "9"


@pytest.mark.parametrize(
    "part",
    [response(b"whole")[:-2], message("HTTP/1.1 200 OK", CHUNKED) + b"3\r\nwho\r\n"],
    ids=["sized", "chunked"],
)
def test_a_body_that_is_cut_short_resets_its_stream_alone(lab, part):
    user, stream, backend = begin(lab)
    backend.read_head()
    backend.send(part)
    backend.close()
    reply = user.whole(stream)
    assert (reply.body, reply.ended, reply.reset) == (b"who", False, ErrorCodes.INTERNAL_ERROR)
    assert user.get(host="other.test").status == 404


@pytest.mark.parametrize("how", ["cancelled", "too_short", "vanished"])
def test_a_request_that_is_cut_short_never_looks_whole(lab, how):
    length = [("content-length", "9")] if how == "too_short" else []
    user, stream, backend = begin(lab, "/", "POST", length, more=True)
    user.send(stream, b"part")
    backend.read_head()
    if how == "cancelled":
        user.h2.reset_stream(stream)
        user.flush()
    elif how == "too_short":
        user.send(stream, b"", end=True)
    else:
        user.connection.close()
    with pytest.raises(ConnectionResetError):
        backend.read_rest()


def test_an_early_refusal_stops_the_upload(lab):
    user = user_of(lab, Site(lab, mirrored(lab)))
    stream = user.open("/", "PUT", host="other.test", more=True)
    reply = user.whole(stream)
    user.send(stream, memoryview(bytes(MIB + 1)))
    user.wait(lambda: reply.reset is not None)
    assert (reply.status, reply.ended, reply.reset) == (404, True, ErrorCodes.NO_ERROR)


def test_a_stalled_upload_is_held_back_and_delays_no_other(lab):
    site = ScriptedSite(lab)
    user, stalled, slow = begin(lab, "/", "PUT", site=site, more=True)
    sent = user.send_until_stalled(stalled, payload(MIB), most=64 * MIB)

    other = user.request("/", "PUT", more=True)
    with ThreadPoolExecutor(1) as background:
        arriving = background.submit(site.accept().read_message)
        user.send(other, memoryview(payload(9 * MIB)), end=True)
        assert len(arriving.result().body) == 9 * MIB

    user.send(stalled, b"", end=True)
    is_whole = slow.read_message().body == sent
    assert is_whole


def test_a_stalled_download_is_held_back_and_delays_no_other(lab):
    user, stalled, backend = begin(lab)
    user.stalled.add(stalled)
    backend.read_head()
    backend.send(message("HTTP/1.1 200 OK"))
    sent = send_until_stalled(backend.socket, payload(MIB), most=64 * MIB)
    backend.close()
    assert user.get(host="other.test").status == 404

    user.resume(stalled)
    is_whole = user.whole(stalled).body == sent
    assert is_whole


def test_responses_take_turns_whatever_order_the_user_asks_for(lab):
    site = ScriptedSite(lab)
    user = user_of(lab, site)
    first = user.request(headers=[("priority", "u=0")])
    backends = [site.accept()]
    second = user.request(headers=[("priority", "u=7")])
    backends.append(site.accept())
    user.h2.prioritize(second, depends_on=first, exclusive=True)

    # Both bodies wait at the server, and then get their credit at once.
    user.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 0})
    assert user.get(method="HEAD", host="other.test").status == 404
    for stream, backend in zip([first, second], backends, strict=True):
        backend.read_head()
        backend.send(response(payload(60 * KIB)))
        user.head(stream)
    user.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: MIB})
    user.whole(first), user.whole(second)
    assert user.arrivals.index(second) < 3


def test_connect_opens_a_tunnel(lab):
    user, stream, backend = begin(lab, None, "CONNECT", host=f"{HOST}:22", more=True)
    user.send(stream, b"early")
    assert backend.read_head().line == f"CONNECT {HOST}:22 HTTP/1.1"
    backend.send(message("HTTP/1.1 200 OK"), "welcome")
    assert backend.read(5) == b"early"
    assert user.receives(stream, 7) == b"welcome"
    reset(backend.socket)
    assert user.whole(stream).reset is not None


def half_closed_tunnel(lab):
    user, stream, backend = begin(lab, None, "CONNECT", more=True)
    backend.read_head()
    backend.send(message("HTTP/1.1 200 OK"))
    backend.socket.shutdown(socket.SHUT_WR)
    assert user.whole(stream).ended
    return user, stream, backend


def test_a_tunnel_that_the_user_cuts_is_cut_for_a_backend_that_has_ended(lab):
    user, stream, backend = half_closed_tunnel(lab)
    user.h2.reset_stream(stream)
    user.flush()
    with pytest.raises(ConnectionResetError):
        backend.read_rest()


def test_a_tunnels_last_bytes_arrive_after_its_stream_and_connection_have_closed(lab):
    user, stream, backend = half_closed_tunnel(lab)
    sent = user.send_until_stalled(stream, payload(MIB))
    user.send(stream, b"", end=True)
    assert user.get(host="other.test").status == 404
    user.connection.close()
    is_whole = backend.read_rest() == sent
    assert is_whole


def test_extended_connect_becomes_a_websocket_upgrade(lab):
    user, stream, backend = begin(lab, "/chat", "CONNECT", WEBSOCKET, more=True)
    head = backend.read_head()
    assert (head.line, head["Upgrade"]) == ("GET /chat HTTP/1.1", "websocket")
    assert len(base64.b64decode(head["Sec-WebSocket-Key"])) == 16
    accepted = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Accept": "x"}
    backend.send(message("HTTP/1.1 101 OK", accepted | {"Sec-WebSocket-Protocol": "p"}), "down")
    assert user.head(stream).headers == {":status": "200", "sec-websocket-protocol": "p"}
    assert user.receives(stream, 4) == b"down"
    user.send(stream, b"up", end=True)
    assert backend.read_rest() == b"up"


def test_only_a_101_opens_a_websocket(lab):
    user = user_of(lab, Site(lab, mirrored(lab)))
    assert user.get("/", "CONNECT", WEBSOCKET, more=True).status == 502
    assert user.get("/", "CONNECT", [(":protocol", "other")], more=True).status == 501


def test_a_shutdown_ends_idle_connections_and_lets_requests_finish(lab):
    site = ScriptedSite(lab, server={"drainTimeout": 60})
    idle = user_of(lab, site)
    user, stream, backend = begin(lab, site=site)
    backend.read_head()
    site.server.terminate()
    idle.wait(lambda: idle.goaway == ErrorCodes.NO_ERROR)
    assert idle.connection.recv(1) == b""
    idle.connection.close()

    # The library takes nothing after a GOAWAY, so the rest is read as bytes.
    user.wait(lambda: user.goaway == ErrorCodes.NO_ERROR)
    backend.send(response(b"finished"))
    last_frame = b"\0\0\x08\0\x01" + stream.to_bytes(4) + b"finished"
    assert read_to_end(user.connection).endswith(last_frame)
    user.connection.close()
    assert site.server.exit_status() == 0
