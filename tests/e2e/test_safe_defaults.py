"""What holds with no set-up at all."""

import pytest

from support.forwarder import Forwarder, TlsForwarder
from support.lab import LOGGED_IN, NO_MUX, NO_TLS, NO_TOKEN, TOKEN
from support.namespace import REMOTE, isolated
from support.programs import ENVIRONMENT
from support.scripted import ScriptedClient, ScriptedServer
from support.sockets import assert_echoes

EVERYWHERE = {"bindAddr": "0.0.0.0"}
FROM_AFAR = {"serverAddr": REMOTE}
UNVERIFIED = {"transport.tls.allowUnverified": True}


@isolated
def test_a_server_without_a_token_admits_only_loopback(lab):
    server = lab.server(EVERYWHERE | NO_TOKEN)
    lab.client(server.port, settings=NO_TOKEN)
    stranger = lab.start_client(server.port, settings=NO_TOKEN | FROM_AFAR | UNVERIFIED)
    assert stranger.exit_status() == 1
    assert "auth.allowAnonymous" in stranger.log


@isolated
def test_allow_anonymous_admits_anyone_and_warns(lab):
    anyone = EVERYWHERE | {"auth.allowAnonymous": True}
    tunnel = lab.tunnel(NO_TOKEN, server=anyone, client=FROM_AFAR | UNVERIFIED)
    assert_echoes(tunnel.connect(REMOTE))
    assert "anyone may open ports" in tunnel.server.log


@isolated
def test_the_token_alone_proves_a_remote_server(lab, mux):
    assert_echoes(lab.tunnel(mux, server=EVERYWHERE, client=FROM_AFAR).connect(REMOTE))


@isolated
def test_an_unproven_server_gets_no_key_unless_that_is_allowed(lab, tls):
    port = lab.server().port
    if tls == NO_TLS:
        middle = lab.own(Forwarder(port, REMOTE))
    else:
        middle = lab.own(TlsForwarder(port, lab.authority().issue(), REMOTE))
    client = lab.start_client(middle.port, settings=FROM_AFAR | tls)
    assert client.exit_status() == 1
    assert "transport.tls.allowUnverified" in client.log
    assert middle.sent_by("client") == b""

    lab.client(middle.port, settings=FROM_AFAR | tls | UNVERIFIED)
    assert b"privilege_key" in middle.sent_by("client")


@pytest.mark.parametrize("anchor", ["ca", "fingerprint", "system_store"])
@isolated
def test_a_certificate_proves_a_server_that_cannot_prove_the_token(lab, anchor):
    ca = lab.authority()
    leaf = ca.issue(hosts=[REMOTE])
    front = lab.own(TlsForwarder(lab.server().port, leaf, REMOTE))
    settings, variables = {
        "ca": (ca.trusted, {}),
        "fingerprint": ({"transport.tls.fingerprint": leaf.fingerprint.hex()}, {}),
        "system_store": ({}, {"SSL_CERT_FILE": str(ca.file)}),
    }[anchor]
    proxy = lab.proxy()
    lab.client(front.port, [proxy], FROM_AFAR | settings, env=ENVIRONMENT | variables)
    assert_echoes(lab.connect(proxy["remotePort"]))


@isolated
def test_the_system_store_does_not_vouch_for_another_name(lab):
    ca = lab.authority()
    front = lab.own(TlsForwarder(lab.server().port, ca.issue(hosts=["other.test"]), REMOTE))
    store = ENVIRONMENT | {"SSL_CERT_FILE": str(ca.file)}
    assert lab.start_client(front.port, settings=FROM_AFAR, env=store).exit_status() == 1
    assert front.sent_by("client") == b""


def test_the_token_proof_defeats_a_forwarder_that_ends_tls(lab, mux):
    server = lab.server(mux)
    middle = lab.own(TlsForwarder(server.port, lab.authority().issue(), alpn=["culvert/1"]))
    client = lab.start_client(middle.port, settings=mux | {"clientID": "my-box"})
    assert client.exit_status() == 1
    seen = middle.sent_by("client")
    assert b"credential" in seen
    assert b"privilege_key" not in seen and b"my-box" not in seen
    assert "client login info" not in server.log


def test_later_connections_need_the_certificate_of_the_login(lab):
    server = lab.server(NO_MUX)
    network = lab.own(Forwarder(server.port))
    proxy = lab.proxy()
    client = lab.client(network.port, [proxy], NO_MUX)
    middle = lab.own(TlsForwarder(server.port, lab.authority().issue(), alpn=["culvert/1"]))
    network.target = middle.port
    lab.connect(proxy["remotePort"])
    client.wait_for("another certificate than it did at login")
    assert middle.sent_by("client") == b""


@pytest.mark.parametrize(
    ("token", "is_weak"), [("hunter2", True), ("ab" * 20, True), (TOKEN, False)]
)
def test_both_ends_warn_of_a_weak_token(lab, token, is_weak):
    tunnel = lab.tunnel({"auth.token": token})
    for end in (tunnel.server, tunnel.client):
        assert ("auth.token is weak" in end.log) == is_weak


def test_tokens_are_never_logged(lab, tls):
    verbose, wrong = {"log.level": "trace"}, "Zk3PfY6hDs1GbU5eWa0T"
    tunnel = lab.tunnel(verbose, client=tls)
    assert_echoes(tunnel.connect())
    refused = lab.start_client(tunnel.server.port, settings=verbose | tls | {"auth.token": wrong})
    assert refused.exit_status() == 1
    logs = tunnel.server.log + tunnel.client.log + refused.log
    assert TOKEN not in logs and wrong not in logs


def test_a_peers_text_cannot_forge_log_lines(lab):
    text = "x\r\nFORGED \x1b[2J\x85FORGED"
    server = lab.server()
    peer = ScriptedClient(lab, server.port, {}).login(hostname=text, run_id=text)
    peer.try_register(text, proxy_type=text)

    peer = ScriptedServer(lab, {})
    client = lab.start_client(peer.port, settings=NO_TLS)
    peer.accept_login(error=text)
    assert client.exit_status() == 1 and LOGGED_IN not in client.log

    for log in (server.log, client.log):
        assert "FORGED" in log and "\x1b" not in log
        assert not any(line.startswith("FORGED") for line in log.splitlines())
