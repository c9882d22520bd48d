"""How a client reaches its server: through a proxy, from an address, by a name, from a list."""

import socket

import pytest

from support.datagrams import UdpService
from support.ends import new_pair
from support.go_betweens import DnsServer, HttpProxy, HttpsProxy, SocksProxy
from support.lab import LOGGED_IN, NO_TLS, NO_TOKEN, PROXY_STARTED
from support.namespace import isolated
from support.programs import ENVIRONMENT
from support.sockets import (
    LOOPBACK,
    MIB,
    assert_echoes,
    is_echoing,
    is_refused,
    needs_ipv6,
    payload,
)
from support.transports import needs_quic, over, tcp_too
from support.waiting import wait_until

NAME = "tunnel.test"
CREDENTIALS = ("me", "s3cret/@")
USERINFO = "me:s3cret%2F%40@"
UNPROVEN = "the server has not proved who it is"
KCP = {"transport.protocol": "kcp"}
GIVING_UP = {"loginFailExit": True}


def new_proxy(lab, kind, server, credentials=None):
    """The proxy, and an environment in which the system trusts its certificate."""
    if kind is not HttpsProxy:
        return lab.own(kind(server.port, credentials)), ENVIRONMENT
    ca = lab.authority()
    trusting = ENVIRONMENT | {"SSL_CERT_FILE": ca.file}
    return lab.own(HttpsProxy(server.port, ca.issue(), credentials)), trusting


def failure_of(lab, port, settings, env=ENVIRONMENT):
    client = lab.start_client(port, settings=GIVING_UP | settings, env=env)
    assert client.exit_status() == 1
    return client.log


every_proxy = pytest.mark.parametrize("kind", [HttpProxy, HttpsProxy, SocksProxy])


@every_proxy
@pytest.mark.parametrize("protocol", ["tcp", "wss"])
def test_a_proxy_gets_the_servers_name_and_carries_the_tunnel(lab, kind, protocol, mux):
    server, service = lab.server(mux), lab.proxy()
    proxy, env = new_proxy(lab, kind, server, CREDENTIALS)
    way = {"transport.proxyURL": proxy.url(USERINFO), "transport.protocol": protocol}
    client = lab.client(server.port, [service], mux | way | {"serverAddr": NAME}, env=env)
    assert_echoes(lab.connect(service["remotePort"]), payload(MIB))
    assert set(proxy.asked) == {f"{NAME}:{server.port}"}
    assert "s3cret" not in client.log


@every_proxy
def test_wrong_credentials_are_named_and_not_shown(lab, kind):
    server = lab.server()
    proxy, env = new_proxy(lab, kind, server, CREDENTIALS)
    log = failure_of(lab, server.port, {"transport.proxyURL": proxy.url("me:s3cret@")}, env)
    assert "it wants credentials" in log and "s3cret" not in log


@every_proxy
def test_neither_the_proxys_address_nor_its_certificate_proves_the_server(lab, kind):
    server = lab.server()
    proxy, env = new_proxy(lab, kind, server)
    assert UNPROVEN in failure_of(
        lab, server.port, NO_TLS | {"transport.proxyURL": proxy.url()}, env
    )


def test_an_https_proxy_that_nobody_vouches_for_is_asked_nothing(lab):
    server = lab.server()
    proxy, _ = new_proxy(lab, HttpsProxy, server)
    log = failure_of(lab, server.port, {"transport.proxyURL": proxy.url()})
    assert "certificate verify failed" in log and not proxy.asked


def test_a_proxy_that_is_down_or_silent_gets_the_blame(lab):
    def through(port):
        url = f"http://{USERINFO}{LOOPBACK}:{port}"
        return {"transport.proxyURL": url, "transport.dialServerTimeout": 2}

    down = failure_of(lab, lab.port(), through(lab.port()))
    silent = failure_of(lab, lab.port(), through(lab.listener().port))
    assert "cannot reach the proxy" in down and "the proxy has not reached the server" in silent
    assert "s3cret" not in down + silent


def test_the_variable_http_proxy_counts_for_a_server_that_is_not_on_loopback(lab):
    server = lab.server()
    proxy = lab.own(HttpProxy(server.port))
    env = ENVIRONMENT | {"http_proxy": proxy.url()}
    lab.client(server.port, env=env)
    assert not proxy.asked
    lab.client(server.port, settings={"serverAddr": NAME}, env=env)
    assert proxy.asked == [f"{NAME}:{server.port}"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"transport.proxyURL": "ntlm://me:s3cret@localhost"}, "NTLM proxies are not supported"),
        ({"transport.proxyURL": "me:s3cret@localhost"}, "expected a URL that starts with"),
        (KCP | {"transport.proxyURL": "http://me:s3cret@localhost"}, "cannot go through a proxy"),
        ({"transport.connectServerLocalIP": "eth0"}, "expected an IP address"),
        ({"dnsServer": "localhost"}, "expected an IP address"),
        ({"dnsServer": "127.0.0.1:99999"}, "expected an IP address"),
        ({"dnsServer": "127.0.0.1:5.3"}, "expected an IP address"),
        ({"servers": [{"protocol": "pigeon"}]}, "servers[0].protocol"),
    ],
)
def test_a_mistake_stops_the_start(lab, settings, complaint):
    log = failure_of(lab, lab.port(), settings)
    assert complaint in log and "s3cret" not in log


def test_what_is_not_set_is_not_loaded(lab):
    tunnel = lab.tunnel()
    loaded = tunnel.client.mapped_files() | tunnel.server.mapped_files()
    assert "transport-tcp.so" in loaded
    assert not loaded & {"dial-proxy.so", "dns.so", "transport-websocket.so"}


@tcp_too
def test_the_client_connects_from_the_address_that_it_is_given(lab, protocol):
    settings = over(lab, protocol, client={"transport.connectServerLocalIP": "127.0.0.9"})
    lab.tunnel(**vars(settings)).server.wait_for("127.0.0.9:")


@tcp_too
@pytest.mark.parametrize(
    ("unspecified", "loopback"),
    [("0.0.0.0", LOOPBACK), pytest.param("::", "::1", marks=needs_ipv6)],
)
@isolated
def test_the_unspecified_address_stands_for_loopback(lab, protocol, unspecified, loopback):
    settings = over(lab, protocol, {"bindAddr": loopback}, {"serverAddr": unspecified})
    port = lab.server(settings.server | NO_TOKEN).port
    env = ENVIRONMENT | {"http_proxy": f"http://{LOOPBACK}:{lab.port()}"}
    lab.client(port, settings=settings.client | NO_TOKEN, env=env)


def test_dns_server_answers_for_the_server_and_for_local_services(lab):
    dns = lab.own(DnsServer({NAME: [LOOPBACK], "service.test": [LOOPBACK]}))
    settings = dns.settings | {"serverAddr": NAME}
    assert_echoes(lab.tunnel(client=settings, proxy={"localIP": "service.test"}).connect())
    assert {NAME, "service.test"} <= set(dns.asked)
    assert "lookup absent.test" in failure_of(
        lab, lab.port(), settings | {"serverAddr": "absent.test"}
    )


def test_a_bad_dns_server_fails_a_reload_and_changes_nothing(lab):
    pair = new_pair(lab).start()
    answer = pair.client.try_reload({"dnsServer": "127.0.0.1:99999", "proxies": []})
    assert answer.status == 400 and "dnsServer" in answer.text
    pair.served_user()
    assert pair.client.logins == 1


def swallow_connections(lab, host, port):
    """A listener whose backlog is full drops each further SYN, as a broken route would."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    lab.own(socket.create_server((host, port), family=family, backlog=0))
    lab.connect(port, host)


@needs_ipv6
@pytest.mark.parametrize(("silent", "working"), [("::1", LOOPBACK), (LOOPBACK, "::1")])
@isolated  # So that the port is free on both addresses.
def test_a_silent_address_does_not_hold_up_the_other_family(lab, silent, working):
    swallow_connections(lab, silent, 7000)
    lab.server({"bindAddr": working, "bindPort": 7000})
    dns = lab.own(DnsServer({NAME: [silent, working]}))
    patient = {"serverAddr": NAME, "transport.dialServerTimeout": 600}
    lab.client(7000, settings=dns.settings | patient)


@needs_ipv6
@pytest.mark.parametrize(("silent", "working"), [("::1", LOOPBACK), (LOOPBACK, "::1")])
@pytest.mark.parametrize(
    ("protocol", "secure"),
    [("kcp", True), ("kcp", False), pytest.param("quic", True, marks=needs_quic)],
)
@isolated
def test_over_udp_the_handshakes_race_and_check_the_name(lab, silent, working, protocol, secure):
    family = socket.AF_INET6 if ":" in silent else socket.AF_INET
    lab.own(socket.socket(family, socket.SOCK_DGRAM)).bind((silent, 7000))
    ca = lab.authority()
    lab.server({"bindAddr": working, f"{protocol}BindPort": 7000} | ca.issue(hosts=[NAME]).shown)
    dns = lab.own(DnsServer({NAME: [silent, working]}))
    patient = {"serverAddr": NAME, "transport.dialServerTimeout": 600}
    way = {"transport.protocol": protocol} | (ca.trusted if secure else NO_TLS)
    lab.client(7000, settings=way | dns.settings | patient)


def entry(port, protocol="tcp"):
    return {"serverPort": port, "protocol": protocol}


def test_servers_are_tried_in_order_and_work_follows_the_session(lab, mux):
    first, second, service = lab.server(mux), lab.server(mux), lab.proxy()
    stranger = lab.server(mux | {"auth.token": "Zq8vB2nXw4LkP7rT"})
    down = lab.port()
    servers = [entry(down), entry(stranger.port), entry(first.port, "wss"), entry(second.port)]
    client = lab.client(down, [service], mux | {"servers": servers})
    assert f"the server in use is wss://{LOOPBACK}:{first.port}" in client.log
    assert f"passed over tcp://{LOOPBACK}:{down}" in client.log
    assert is_echoing(service["remotePort"])

    first.kill()
    client.wait_for(f"the server in use is tcp://{LOOPBACK}:{second.port}")
    wait_until(lambda: is_echoing(service["remotePort"]), "the second server to serve")


@tcp_too
def test_a_silent_server_does_not_hold_up_the_next(lab, protocol):
    silent = lab.own(UdpService()) if protocol in {"quic", "kcp"} else lab.listener()
    servers = [entry(silent.port, protocol), entry(lab.server().port)]
    patient = {"servers": servers, "transport.dialServerTimeout": 600}
    client = lab.client(lab.port(), settings=patient)
    assert f"passed over {protocol}://{LOOPBACK}:{silent.port}: no answer" in client.log


def test_each_server_must_have_its_own_name_in_its_certificate(lab):
    ca = lab.authority()
    server = lab.server(ca.issue(hosts=[NAME]).shown)
    dns = lab.own(DnsServer({NAME: [LOOPBACK]}))
    servers = [{"serverAddr": LOOPBACK}, {"serverAddr": NAME}]
    client = lab.client(server.port, settings=ca.trusted | dns.settings | {"servers": servers})
    assert "certificate verify failed" in client.log
    assert f"the server in use is tcp://{NAME}:" in client.log


def test_the_client_gives_up_only_if_every_server_refuses_it(lab):
    port, wrong = lab.server().port, {"auth.token": "wrong"}
    refused = lab.start_client(
        port, settings=wrong | {"servers": [entry(port), entry(port, "wss")]}
    )
    assert refused.exit_status() == 1
    hopeful = lab.start_client(port, settings=wrong | {"servers": [entry(port), entry(lab.port())]})
    hopeful.wait_for("connect to server error", times=2)


def test_a_reload_of_each_key_logs_in_anew_and_cuts_nobody_off(lab):
    pair = new_pair(lab).start()
    user, port = pair.served_user(), pair.server.settings["bindPort"]
    proxy, dns = lab.own(SocksProxy(port)), lab.own(DnsServer({NAME: [LOOPBACK]}))
    changes = [
        dns.settings,
        {"servers": [{"serverAddr": NAME, "protocol": "websocket"}]},
        {"transport.connectServerLocalIP": "127.0.0.9"},
        {"transport.proxyURL": proxy.url()},
    ]
    for logins, change in enumerate(changes, start=2):
        assert pair.client.reload(change)["newLogin"]
        pair.client.process.wait_for(LOGGED_IN, logins)
        assert_echoes(user)
    assert NAME in dns.asked and proxy.asked
    wait_until(lambda: is_echoing(pair.port), "the proxy to serve")


def test_a_service_that_recovers_is_registered_while_the_new_login_keeps_failing(lab):
    port = lab.port()
    checked = lab.proxy(port, {"healthCheck.type": "tcp", "healthCheck.intervalSeconds": 1})
    pair = new_pair(lab, proxies=[checked])
    pair.server.start()
    pair.client.start()
    assert "the old session stays" in str(pair.client.reload({"serverPort": lab.port()})["notes"])
    assert is_refused(pair.port)
    lab.echo(port=port)
    pair.client.process.wait_for(PROXY_STARTED)
    assert is_echoing(pair.port)
