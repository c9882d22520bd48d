"""Logging in with OIDC: a real provider, stock frp, and providers that misbehave."""

import pytest

from support.ends import new_pair, new_server
from support.go_betweens import HttpProxy, SocksProxy
from support.lab import ENCRYPTED, LOGGED_IN, NO_MUX, PROXY_STARTED, TOKEN
from support.namespace import REMOTE, isolated
from support.oidc import DISCOVERY, OIDC, SECRET, MockProvider, RealProvider, as_json
from support.plugin_files import bundled, install
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import assert_echoes, is_echoing
from support.waiting import wait_until
from support.web import response

SCOPES = {"auth.additionalScopes": ["HeartBeats", "NewWorkConns"]}
HEARTBEATS = {"transport.heartbeatInterval": 1}
BROKEN = response(status="503 Service Unavailable", fields={"Connection": "close"})


@pytest.fixture
def provider(lab):
    return lab.own_to_the_last(MockProvider())


def tunnel_by(lab, provider, both=None, client=None, **keywords):
    client = provider.client | (client or {})
    return lab.tunnel(
        server=provider.server | (both or {}), client=client | (both or {}), **keywords
    )


def test_a_real_provider_admits_a_client_refuses_a_wrong_secret_and_changes_its_key(lab):
    provider = RealProvider(lab, "RS256")
    tunnel = tunnel_by(lab, provider, SCOPES | NO_MUX)
    assert_echoes(tunnel.connect())

    wrong = provider.client | {"auth.oidc.clientSecret": "guess"}
    client = lab.start_client(tunnel.server.port, settings=wrong | NO_MUX)
    assert client.exit_status() == 1
    assert "status 401, invalid_client" in client.log

    provider.process.kill()
    assert_echoes(tunnel.connect())
    RealProvider(lab, "EdDSA", provider.port)
    lab.client(tunnel.server.port, settings=provider.client | SCOPES | NO_MUX)
    assert SECRET not in tunnel.client.log and "eyJ" not in tunnel.client.log + tunnel.server.log


@needs_frp
@pytest.mark.parametrize("programs", [(CULVERT, FRP), (FRP, CULVERT)], ids=["frpc", "frps"])
def test_stock_frp_with_a_real_provider_both_scopes_and_a_cipher_key(lab, programs):
    provider = RealProvider(lab, "ES256")
    both = SCOPES | {"auth.token": TOKEN}
    tunnel = tunnel_by(lab, provider, both, HEARTBEATS, proxy=ENCRYPTED, programs=programs)
    tunnel.server.wait_for("receive heartbeat")
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_the_request_has_each_key_and_the_secret_where_the_provider_takes_it(lab, provider):
    provider.takes_basic = False
    tunnel = tunnel_by(lab, provider, SCOPES | NO_MUX, {"auth.oidc.audience": "wanted"})
    for _ in range(3):
        assert_echoes(tunnel.connect())
    refused, granted = provider.forms_at("/token")
    assert refused == {
        "grant_type": "client_credentials",
        "scope": "tunnel",
        "audience": "wanted",
        "resource": "urn:culvert",
    }
    assert granted == refused | {"client_id": "box", "client_secret": SECRET}


def test_what_a_provider_echoes_stays_out_of_the_log(lab, provider):
    server = lab.server(provider.server)
    client = lab.start_client(server.port, settings=provider.client | {"auth.oidc.clientID": "x"})
    assert client.exit_status() == 1
    assert "invalid_client" in client.log and "s3cret" not in client.log


def test_a_silent_provider_holds_up_no_session_on_the_same_thread(lab, provider):
    tunnel = tunnel_by(lab, provider, SCOPES | NO_MUX | {"threads": 1})
    provider.awake.clear()
    waiting = lab.start_client(tunnel.server.port, settings=provider.client | SCOPES | NO_MUX)
    wait_until(lambda: len(provider.forms_at("/token")) == 2, "the request for a token")
    assert_echoes(tunnel.connect())
    provider.awake.set()
    waiting.wait_for(LOGGED_IN)


def test_a_session_outlives_its_provider(lab, provider):
    provider.grant = {}  # With no lifetime, each heartbeat asks for a token.
    tunnel = tunnel_by(lab, provider, SCOPES, HEARTBEATS)
    provider.stop_listening()
    tunnel.client.wait_for("using the last one")
    tunnel.server.wait_for("receive heartbeat", tunnel.server.log.count("receive heartbeat") + 1)
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_both_ends_start_without_their_provider_and_wait_for_it(lab, provider):
    provider.answers = {DISCOVERY: BROKEN, "/token": BROKEN}
    server = lab.server(provider.server)
    client = lab.start_client(server.port, [lab.proxy()], provider.client)
    client.wait_for("cannot get an OIDC token: the provider answers with status 503")
    del provider.answers["/token"]
    client.wait_for("the server cannot get the OIDC provider's keys")
    provider.answers.clear()
    client.wait_for(PROXY_STARTED)
    assert "tcpMux" not in client.log


@pytest.mark.parametrize(
    ("path", "answer", "complaint"),
    [
        (DISCOVERY, as_json({"issuer": "a\nb", "jwks_uri": "x"}), 'names the issuer "a\\'),
        (DISCOVERY, response(b"<html>"), "expected JSON with a jwks_uri"),
        ("/keys", response(b" " * (256 * 1024 + 1)), "more than 262144 bytes"),
        ("/keys", response(b"[" * 100_000), "expected a JSON set"),
        ("/keys", as_json({"keys": [{}] * 101}), "at most 100 keys"),
        ("/keys", as_json({"keys": [1, {"kty": "RSA", "n": 2}, {"kty": "oct"}]}), "has 0 usable"),
    ],
    ids=["issuer", "html", "huge", "deep", "many", "useless"],
)
def test_a_bad_answer_is_logged(lab, provider, path, answer, complaint):
    provider.answers[path] = answer
    lab.server(provider.server).wait_for(complaint)


def test_a_provider_must_show_a_trusted_certificate(lab):
    ca = lab.authority()
    provider = lab.own_to_the_last(MockProvider(ca.issue()))
    trusting = {"auth.oidc.trustedCaFile": ca.file}
    port = tunnel_by(lab, provider, trusting).server.port
    lab.client(port, settings=provider.client | {"auth.oidc.insecureSkipVerify": True})
    lab.start_client(port, settings=provider.client).wait_for("certificate")
    assert len(provider.forms_at("/token")) == 2

    provider.answers[DISCOVERY] = as_json({"issuer": provider.issuer, "jwks_uri": "http://[::1]"})
    lab.server(provider.server | trusting).wait_for("its jwks_uri is not https")


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_the_provider_is_reached_through_a_proxy(lab, kind):
    ca = lab.authority()
    provider = lab.own_to_the_last(MockProvider(ca.issue()))
    proxy = lab.own(kind(provider.port, ("ann", "p%41@")))
    way = {"auth.oidc.trustedCaFile": ca.file, "auth.oidc.proxyURL": proxy.url("ann:p%2541%40@")}
    tunnel_by(lab, provider, way)
    assert len(proxy.asked) == len(provider.requests) == 3


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ({"additionalEndpointParams": {"scope": "a"}}, "set scope in auth.oidc only"),
        ({"trustedCaFile": "absent.pem"}, "cannot read the file of trusted CAs"),
        ({"proxyURL": "ftp://ann:hidden@127.0.0.1"}, "expected a URL that starts with"),
    ],
    ids=["scope", "ca", "proxy"],
)
def test_a_mistake_stops_the_start(lab, provider, mistake, complaint):
    keys = {f"auth.oidc.{name}": value for name, value in mistake.items()}
    client = lab.start_client(lab.port(), settings=provider.client | keys)
    assert client.exit_status() == 1
    assert complaint in client.log and "hidden" not in client.log


def test_a_source_is_read_for_each_token_and_its_file_is_no_part_of_the_config(lab, provider):
    file = lab.write("token", provider.token() + "\n")
    source = {"auth.oidc.tokenSource": {"type": "file", "file": {"path": file}}}
    pair = new_pair(lab, OIDC | SCOPES, server=provider.server, client=source | HEARTBEATS).start()
    file.write_text(provider.token(jti="another"))
    pair.client.reload()
    assert pair.client.logins == 1
    file.write_text(provider.token(exp=1))
    pair.client.process.wait_for("invalid OIDC token in ping: it has expired")


def test_a_reload_changes_the_method_and_the_cipher_key(lab, provider):
    pair = new_pair(lab).start()
    user = pair.served_user()
    changes = [(provider.server, provider.client), ({"auth.token": TOKEN},) * 2]
    for logins, (server, client) in enumerate(changes, 2):
        pair.server.reload(server)
        pair.client.reload(client)
        wait_until(lambda: is_echoing(pair.port), "the proxy")
        assert pair.client.logins == logins
    assert_echoes(user)


def test_the_plugin_is_replaced_and_unloaded_while_it_waits_for_the_provider(lab, provider):
    provider.awake.clear()
    server = new_server(lab, provider.server).start()
    wait_until(lambda: provider.requests, "the request for keys")
    install(server.plugin_dir, "auth-oidc", bundled("auth-oidc", 1))
    server.reload()
    wait_until(lambda: len(server.versions_of("auth-oidc")) == 1, "the old version to go")
    assert server.process.mapped_copies("auth-oidc") == 1
    provider.awake.set()
    lab.client(server.settings["bindPort"], settings=provider.client)


def test_a_client_with_a_token_is_told_the_method(lab, provider):
    client = lab.start_client(lab.server(provider.server).port)
    assert client.exit_status() == 1
    assert "the server's auth.method is oidc" in client.log


@isolated
def test_a_remote_server_gets_a_token_only_with_a_certificate(lab):
    provider, ca = lab.own_to_the_last(MockProvider()), lab.authority()
    server = lab.server(provider.server | ca.issue(hosts=[REMOTE]).shown | {"bindAddr": REMOTE})
    settings = provider.client | {"serverAddr": REMOTE}
    assert lab.start_client(server.port, settings=settings).exit_status() == 1
    assert not provider.forms_at("/token")
    lab.client(server.port, settings=settings | ca.trusted)
