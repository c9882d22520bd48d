"""Backend connections: pooled, kept apart, retried, and failing."""

import socket
from types import SimpleNamespace

import pytest

from support.named import pairings
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import KIB, LOOPBACK, assert_ends
from support.waiting import PATIENCE, takes, wait_until
from support.web import Mirror, Peer, ScriptedSite, Site, mirrored, request, response, web_proxy

GROUP = {"loadBalancer.group": "web", "loadBalancer.groupKey": "key"}


def nobody(lab):
    return SimpleNamespace(port=lab.port())


def user_at(lab, site, ip):
    return lab.own(Peer(socket.create_connection((LOOPBACK, site.port), PATIENCE, (ip, 0))))


def test_users_share_a_backend_connection(lab, mux):
    site = Site(lab, mirrored(lab), both=mux)
    assert len({site.ask()["Connection-Id"] for _ in range(6)}) == 1


def test_a_connection_that_ntlm_has_logged_in_stays_with_its_user(lab):
    site = Site(lab, mirrored(lab))
    user = site.user()
    own = user.ask("/", {"Authorization": "NTLM TlRMTVNTUAAB"})["Connection-Id"]
    for _ in range(2):
        assert site.ask()["Connection-Id"] != own
        assert user.ask()["Connection-Id"] == own


def test_ntlm_keeps_a_connection_apart_also_after_a_member_was_skipped(lab):
    site = Site(lab, web_proxy(nobody(lab), GROUP, "down"), mirrored(lab, "up", GROUP))
    users = [site.user() for _ in range(4)]
    logins = [user.ask("/", {"Authorization": "NTLM TlRMTVNTUAAB"}) for user in users]
    assert len({got["Connection-Id"] for got in logins}) == len(users)


@pytest.mark.parametrize(("method", "body"), [("GET", request("/admin")), ("CONNECT", None)])
def test_a_backend_is_told_to_close_where_it_might_read_on_unchecked(lab, method, body):
    site = ScriptedSite(lab)
    user = site.user()
    user.send(request(method=method, body=body))
    backend = site.accept()
    assert backend.read_message()["Connection"] == "close"
    backend.send(response(status="403 Forbidden"))
    assert user.read_message().status == 403
    assert backend.read_rest() == b""


def test_the_pool_keeps_as_many_connections_as_were_needed_at_once(lab):
    site = ScriptedSite(lab)
    users, backends = zip(*(site.begin() for _ in range(20)), strict=True)
    for _ in range(2):
        for backend in backends:
            backend.send(response())
        assert all(user.read_message().status == 200 for user in users)
        for user in users:
            user.send(request())
        for backend in backends:
            backend.read_head()


@pairings
def test_a_proxy_header_never_names_another_user(lab, programs):
    backend = lab.own(Mirror(expects_proxy_header=True))
    proxy = web_proxy(backend, {"transport.proxyProtocolVersion": "v1"})
    site = Site(lab, proxy, programs=programs)
    users = [user_at(lab, site, ip) for ip in ["127.0.0.2", "127.0.0.3", "127.0.0.3"]]
    answers = [(user, user.ask()) for user in users * 3]
    for user, got in answers:
        assert got["Proxied-For"] == "{}:{}".format(*user.socket.getsockname())
        assert got["Connection"] is None
    if programs[0].is_ours:
        assert len({got["Connection-Id"] for _, got in answers}) == len(users)


@needs_frp
def test_toward_frps_interim_responses_and_upgrades_survive_proxy_headers(lab):
    site = ScriptedSite(lab, {"transport.proxyProtocolVersion": "v1"}, programs=(FRP, CULVERT))
    upgrade = {"Connection": "Upgrade", "Upgrade": "custom"}
    user, backend = site.begin("/", upgrade)
    backend.send(response(None, {"Link": "<a>"}, "103 Hints"), response(None, upgrade, "101 OK"))
    assert user.read_head().fields == [("Link", "<a>")]
    assert user.read_head()["Connection"] == "Upgrade"
    backend.send("HTTP/1.1 200 raw\r\n!")
    assert user.read(19) == b"HTTP/1.1 200 raw\r\n!"


def test_a_users_own_backend_connection_closes_with_it(lab):
    user, backend = ScriptedSite(lab, {"transport.proxyProtocolVersion": "v1"}).begin()
    backend.send(response())
    user.read_message()
    user.close()
    assert backend.read_rest() == b""


@pytest.mark.parametrize(
    ("method", "size", "is_retried"),
    [("GET", 0, True), ("PUT", KIB, True), ("PUT", 100 * KIB, False), ("POST", 0, False)],
)
def test_only_an_idempotent_request_is_retried_on_a_stale_connection(lab, method, size, is_retried):
    site = ScriptedSite(lab)
    user, stale = site.begin()
    stale.send(response())
    user.read_message()
    user.send(request(method=method, body=b"x" * size))
    first = stale.read_message()
    stale.close()
    if is_retried:
        fresh = site.accept()
        assert fresh.read_message() == first
        fresh.send(response())
    assert user.read_message().status == (200 if is_retried else 502)


def test_what_a_backend_sends_beyond_its_response_reaches_no_user(lab, mux):
    site = ScriptedSite(lab, both=mux)
    user, backend = site.begin()
    backend.send(response(b"mine"), response(b"stray"))
    assert user.read_message().body == b"mine"
    assert_ends(backend.socket)
    user.send(request())
    site.accept().send(response(b"next"))
    assert user.read_message().body == b"next"


@pytest.mark.parametrize(
    "client", [CULVERT, pytest.param(FRP, marks=needs_frp)], ids=["ours", "frpc"]
)
def test_a_backend_that_is_down_is_502(lab, mux, client):
    site = Site(lab, web_proxy(nobody(lab)), both=mux, programs=(CULVERT, client))
    user = site.user()
    assert user.ask().status == user.ask(method="POST", body=b"x").status == 502
    site.server.wait_for("no response, so 502: ")


def test_a_backend_that_hangs_up_or_talks_nonsense_is_502(lab):
    site = ScriptedSite(lab)
    for words in [
        b"",
        b"HTTP/1.1 200 OK\r\nCont",
        b"220 mail ready\r\n\r\n",
        response(b"x", {"Transfer-Encoding": "chunked"}),
        response(None, {"Connection": "Upgrade", "Upgrade": "unasked"}, "101 Switching"),
    ]:
        user, backend = site.begin()
        backend.send(words)
        backend.close()
        assert user.read_message().status == 502


def test_interim_responses_are_bounded_in_size(lab):
    user, backend = ScriptedSite(lab).begin()
    hints = response(None, {"Link": "x" * 50 * KIB}, "103 Early Hints")
    for _ in range(3):
        backend.send(hints)
        assert user.read_head().status == 103
    backend.send(hints)
    assert user.read_message().status == 502


def test_a_timeout_of_zero_is_the_default(lab):
    assert Site(lab, mirrored(lab), server={"vhostHTTPTimeout": 0}).ask().status == 200


def test_only_the_backends_silence_before_its_head_is_504(lab):
    site = ScriptedSite(lab, server={"vhostHTTPTimeout": 2})
    uploading, patient = site.begin("/", {"Content-Length": 4}, method="POST")
    reading, slow = site.begin()
    slow.send(response(None, {"Content-Length": 4}))
    with takes(at_least=2):
        user, silent = site.begin()
        assert user.read_message().status == 504
    assert_ends(silent.socket)

    slow.send("late")
    assert reading.read_message().body == b"late"
    uploading.send("late")
    assert patient.read(4) == b"late"


@pairings
def test_a_group_takes_turns_per_request(lab, programs):
    site = Site(lab, *(mirrored(lab, name, GROUP) for name in "ab"), programs=programs)
    user = site.user()
    for ask in [user.ask, site.ask]:
        assert "".join(ask()["Name"] for _ in range(6)) in ["ababab", "bababa"]


def test_a_member_that_is_down_is_skipped_even_for_a_post(lab, mux):
    own_rule = {"requestHeaders.set": {"X-Member": "up"}}
    site = Site(lab, web_proxy(nobody(lab), GROUP, "down"), both=mux)
    lab.client(site.server.port, [mirrored(lab, "up", GROUP | own_rule)], mux)
    user = site.user()
    for _ in range(4):
        assert user.ask(method="POST", body=b"once").seen["X-Member"] == "up"


@needs_frp
def test_a_member_behind_frpc_that_is_down_is_skipped_for_a_get(lab):
    members = web_proxy(nobody(lab), GROUP, "down"), mirrored(lab, "up", GROUP)
    user = Site(lab, *members, programs=(CULVERT, FRP)).user()
    assert [user.ask()["Name"] for _ in range(4)] == ["up"] * 4


def test_a_kept_connection_outlives_the_client(lab):
    proxy = mirrored(lab)
    site = Site(lab, proxy)
    user = site.user()
    assert user.ask().status == 200
    site.client.kill()
    wait_until(lambda: user.ask().status == 404, "the route to go")
    lab.client(site.server.port, [proxy])
    assert user.ask().status == 200
