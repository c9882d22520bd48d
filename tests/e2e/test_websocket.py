"""The transports `websocket` and `wss`: alone, with stock frp, and behind nginx."""

import socket

import pytest

from support.ends import new_pair
from support.forwarder import Forwarder
from support.lab import LOGGED_IN, NO_MUX, NO_TLS, NO_TOKEN
from support.namespace import REMOTE, isolated
from support.nginx import run_nginx
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import LOOPBACK, MIB, assert_echoes, payload, read_to_end
from support.web import Peer

WEBSOCKET = {"transport.protocol": "websocket"}
WSS = {"transport.protocol": "wss"}
OWN_PATH = {"transport.websocket.path": "/tunnel"}

PAIRS = [
    pytest.param((CULVERT, CULVERT), id="us"),
    pytest.param((CULVERT, FRP), id="frpc", marks=needs_frp),
    pytest.param((FRP, CULVERT), id="frps", marks=needs_frp),
]

NGINX = """
ssl_certificate {certificate.file};
ssl_certificate_key {certificate.key_file};
location / {{
    proxy_pass http://127.0.0.1:{target};
    proxy_http_version 1.1;
    proxy_set_header Upgrade $http_upgrade;
    proxy_set_header Connection upgrade;
    proxy_set_header X-Forwarded-For $remote_addr;
}}
"""


def start_nginx(lab, server, certificate, host=LOOPBACK):
    """Returns its port."""
    site = NGINX.format(certificate=certificate, target=server.port)
    return run_nginx(lab, site, "ssl http2", host)


def refusal_of(lab, port, settings):
    client = lab.start_client(port, settings={"loginFailExit": True} | settings)
    assert client.exit_status() == 1
    return client.log


def assert_carries_all_sizes(user):
    for size in [1, 126, 70_000, 4 * MIB]:
        assert_echoes(user, payload(size))


@pytest.mark.parametrize("programs", PAIRS)
def test_websocket_carries_bytes(lab, programs, mux, tls):
    assert_carries_all_sizes(lab.tunnel(mux, client=WEBSOCKET | tls, programs=programs).connect())


@pytest.mark.parametrize("programs", PAIRS[:2])
def test_the_server_ends_wss_itself(lab, programs, mux):
    ca = lab.authority()
    client = WSS | ca.issue().shown | {"transport.tls.disableCustomTLSFirstByte": False}
    tunnel = lab.tunnel(mux | ca.trusted, server=ca.issue().shown, client=client, programs=programs)
    assert_carries_all_sizes(tunnel.connect())


@pytest.mark.parametrize("protocol", [WEBSOCKET, WSS], ids=["websocket", "wss"])
@isolated
def test_the_token_proves_a_remote_server(lab, protocol):
    tunnel = lab.tunnel(server={"bindAddr": REMOTE}, client=protocol | {"serverAddr": REMOTE})
    assert_echoes(tunnel.connect(REMOTE))


def test_forcing_tls_refuses_plain_frames(lab):
    server = lab.server({"transport.tls.force": True})
    refusal_of(lab, server.port, WEBSOCKET | NO_TLS)
    assert "client login info" not in server.log
    lab.client(server.port, settings=WEBSOCKET)
    lab.client(server.port, settings=WSS | NO_TLS)


def test_path_and_headers_can_be_set(lab):
    network = lab.own(Forwarder(lab.server(OWN_PATH).port))
    headers = {"transport.websocket.headers": {"host": "front.test", "X-Pass": "open"}}
    lab.client(network.port, settings=WEBSOCKET | OWN_PATH | headers)
    head = network.sent_by("client").split(b"\r\n\r\n")[0].decode().split("\r\n")
    assert {"GET /tunnel HTTP/1.1", "Host: front.test", "X-Pass: open"} <= set(head)
    assert "status 404" in refusal_of(lab, network.port, WEBSOCKET)


@pytest.mark.parametrize("header", [{"X-Pass": "a\r\nb: c"}, {"upgrade": "h2c"}])
def test_a_header_cannot_break_the_request(lab, header):
    settings = WEBSOCKET | {"transport.websocket.headers": header}
    assert "transport.websocket.headers" in refusal_of(lab, lab.port(), settings)


def test_a_reload_moves_the_path_at_both_ends(lab):
    pair = new_pair(lab, client=WEBSOCKET).start()
    user = pair.served_user()
    pair.server.reload(OWN_PATH)
    assert pair.client.reload(OWN_PATH)["newLogin"]
    pair.client.process.wait_for(LOGGED_IN, 2)
    assert_echoes(user)


@pytest.mark.parametrize("path", [{}, OWN_PATH], ids=["frps_path", "own_path"])
def test_one_port_serves_clients_and_virtual_hosts(lab, path):
    port = lab.port()
    lab.server(path | {"bindPort": port, "vhostHTTPPort": port})
    lab.client(port, settings=WEBSOCKET | path)
    user = Peer(lab.connect(port))
    user.send("GET /t HTTP/1.1\r\nHost: site.test\r\n\r\n")
    page = user.read_message()
    assert page.status == 404 and page.body


@pytest.mark.parametrize("programs", PAIRS)
@isolated
def test_behind_nginx_its_certificate_is_the_proof(lab, programs, mux):
    ca, service = lab.authority(), lab.proxy()
    port = start_nginx(lab, lab.server(mux, programs[0]), ca.issue(hosts=[REMOTE]), REMOTE)
    settings = mux | WSS | {"serverAddr": REMOTE}
    assert "has not proved who it is" in refusal_of(lab, port, settings)
    lab.client(port, [service], settings | ca.trusted, programs[1])
    assert_carries_all_sizes(lab.connect(service["remotePort"]))


def test_a_reply_follows_a_half_close_through_nginx(lab):
    ca, backend = lab.authority(), lab.listener()
    port = start_nginx(lab, lab.server(NO_MUX), ca.issue())
    proxy = lab.proxy(backend.port)
    lab.client(port, [proxy], NO_MUX | WSS | ca.trusted)
    user, service = lab.connect(proxy["remotePort"]), backend.accept()
    user.sendall(b"question")
    user.shutdown(socket.SHUT_WR)
    assert read_to_end(service) == b"question"
    service.sendall(b"answer")
    service.close()
    assert read_to_end(user) == b"answer"


def test_a_forwarded_client_is_not_on_loopback(lab):
    server = lab.server(NO_TOKEN)
    port = start_nginx(lab, server, lab.authority().issue())
    assert "admits only loopback clients" in refusal_of(lab, port, NO_TOKEN | WSS)
    lab.client(server.port, settings=NO_TOKEN | WSS)
