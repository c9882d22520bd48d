"""What holds on TCP holds on every other transport."""

import socket
import ssl

import pytest

from support.crowd import Crowd
from support.datagrams import LARGEST, UdpEcho, assert_answers, udp_proxy, udp_user, wait_for_answer
from support.ends import new_pair
from support.lab import COMPRESSED, ENCRYPTED, LOGGED_IN, NO_TLS, NO_TOKEN
from support.named import greeting, named_proxy, pairings, read_through
from support.namespace import REMOTE, isolated
from support.plugin_files import bundled, install
from support.sockets import (
    KIB,
    MIB,
    assert_carries,
    assert_echoes,
    assert_reset,
    is_echoing,
    payload,
    read_to_end,
    reset,
    send_until_stalled,
)
from support.transports import frps_transports, needs_quic, other_transports, over
from support.waiting import takes, wait_until
from support.web import Peer, mirrored

EVERYWHERE = {"bindAddr": "0.0.0.0"}
FROM_AFAR = {"serverAddr": REMOTE}


def tunnel_over(lab, protocol, both=None, server=None, client=None, **others):
    settings = over(lab, protocol, server, client)
    return lab.tunnel(both, server=settings.server, client=settings.client, **others)


def refusal(lab, protocol, server, client):
    """The log of a client that gives up without having sent a Login."""
    settings = over(lab, protocol, server, client)
    listening = lab.server(settings.server)
    refused = lab.start_client(listening.port, settings=settings.client | {"loginFailExit": True})
    assert refused.exit_status() == 1
    assert LOGGED_IN not in refused.log and "client login info" not in listening.log
    return refused.log


def client_hello(name):
    sent = ssl.MemoryBIO()
    handshake = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name)
    with pytest.raises(ssl.SSLWantReadError):
        handshake.do_handshake()
    return sent.read()


@frps_transports
@pairings
def test_every_proxy_type_is_carried(lab, protocol, programs):
    ports = {
        key: lab.port() for key in ["vhostHTTPPort", "vhostHTTPSPort", "tcpmuxHTTPConnectPort"]
    }
    settings = over(lab, protocol, ports)
    stream = lab.proxy(settings=ENCRYPTED | COMPRESSED)
    datagrams = lab.proxy(lab.own(UdpEcho()).port, udp_proxy(lab, {"name": "datagrams"}))
    proxies = [
        stream,
        datagrams,
        mirrored(lab),
        named_proxy(lab, {"type": "https"}, "secure"),
        named_proxy(lab, {"type": "tcpmux", "multiplexer": "httpconnect"}, "switched"),
    ]
    server = lab.server(settings.server, programs[0])
    lab.client(server.port, proxies, settings.client, programs[1])

    assert_echoes(lab.connect(stream["remotePort"]), payload(MIB))
    user = udp_user(lab, datagrams["remotePort"])
    wait_for_answer(user)
    assert Peer(lab.connect(ports["vhostHTTPPort"])).ask().status == 200
    user = lab.connect(ports["vhostHTTPSPort"])
    user.sendall(client_hello("secure.test"))
    assert greeting(user) == "secure"
    user = lab.connect(ports["tcpmuxHTTPConnectPort"])
    user.sendall(b"CONNECT switched.test:1 HTTP/1.1\r\nHost: switched.test:1\r\n\r\n")
    assert b" 200 " in read_through(user, b"\r\n\r\n")
    assert greeting(user) == "switched"


@other_transports
def test_datagrams_of_every_size_arrive_whole(lab, protocol):
    tunnel = tunnel_over(lab, protocol, proxy=udp_proxy(lab), backend=lab.own(UdpEcho()))
    user = udp_user(lab, tunnel.port)
    for size in [1, 0, 1000, 1472, LARGEST, 1]:
        assert_answers(user, payload(size))


@other_transports
def test_an_end_and_a_cut_stay_apart(lab, protocol, mux):
    tunnel = tunnel_over(lab, protocol, mux, backend=lab.listener())
    user, service = tunnel.connect_through()
    user.sendall(b"question")
    user.shutdown(socket.SHUT_WR)
    assert read_to_end(service) == b"question"
    assert_carries(service, user, payload(MIB))
    service.close()
    assert read_to_end(user) == b""

    user, service = tunnel.connect_through()
    assert_carries(service, user)
    reset(service)
    assert_reset(user)


@frps_transports
def test_a_stalled_reader_delays_no_other_stream(lab, protocol):
    tunnel = tunnel_over(lab, protocol, backend=lab.listener())
    stalled, sender = tunnel.connect_through()
    sent = send_until_stalled(sender, payload(64 * KIB))
    assert_carries(*tunnel.connect_through(), payload(MIB))
    sender.close()
    is_whole = read_to_end(stalled) == sent
    assert is_whole


@other_transports
@isolated
def test_the_token_alone_proves_a_remote_server(lab, protocol):
    tunnel = tunnel_over(lab, protocol, server=EVERYWHERE, client=FROM_AFAR)
    assert_echoes(tunnel.connect(REMOTE))


@other_transports
def test_a_wrong_token_is_refused_before_the_login(lab, protocol):
    refusal(lab, protocol, {}, {"auth.token": "Zk3PfY6hDs1GbU5eWa0T"})


@other_transports
@isolated
def test_a_server_that_cannot_prove_itself_gets_no_login(lab, protocol):
    anyone = EVERYWHERE | NO_TOKEN | {"auth.allowAnonymous": True}
    assert "allowUnverified" in refusal(lab, protocol, anyone, FROM_AFAR | NO_TOKEN)


@other_transports
@isolated
def test_a_server_without_a_token_admits_only_loopback(lab, protocol):
    unverified = FROM_AFAR | NO_TOKEN | {"transport.tls.allowUnverified": True}
    settings = over(lab, protocol, EVERYWHERE | NO_TOKEN, unverified)
    stranger = lab.start_client(lab.server(settings.server).port, settings=settings.client)
    assert stranger.exit_status() == 1
    assert "auth.allowAnonymous" in stranger.log


@other_transports
def test_certificates_are_checked_both_ways(lab, protocol):
    ca = lab.authority()
    real, forged = ca.issue().shown | ca.trusted, lab.authority().issue().shown | ca.trusted
    assert_echoes(tunnel_over(lab, protocol, real).connect())
    refusal(lab, protocol, forged, real)
    refusal(lab, protocol, real, forged)
    refusal(lab, protocol, real, ca.trusted)
    refusal(lab, protocol, {}, {"transport.tls.fingerprint": ca.issue().fingerprint.hex()})


@pytest.mark.parametrize("protocol", [pytest.param("quic", marks=needs_quic), "wss"])
def test_tls_that_cannot_be_turned_off_keeps_its_checks(lab, protocol):
    ca = lab.authority()
    assert_echoes(
        tunnel_over(lab, protocol, ca.issue().shown | ca.trusted, client=NO_TLS).connect()
    )
    refusal(lab, protocol, {}, NO_TLS | ca.trusted)
    refusal(lab, protocol, {}, NO_TLS | {"transport.tls.fingerprint": ca.fingerprint.hex()})


@other_transports
def test_a_missing_certificate_file_stops_a_start_and_a_reload(lab, protocol):
    missing = {"transport.tls.trustedCaFile": lab.folder / "missing.pem"}
    settings = over(lab, protocol)
    pair = new_pair(lab, **vars(settings)).start()
    answer = pair.client.try_reload(missing)
    assert answer.status == 400 and "missing.pem" in answer.text
    client = lab.start_client(settings.server["bindPort"], settings=settings.client | missing)
    assert client.exit_status() == 1
    assert "missing.pem" in client.log


@other_transports
def test_a_reload_switches_to_it_and_back_with_no_connection_cut(lab, protocol):
    settings = over(lab, protocol)
    pair = new_pair(lab, server={"bindPort": settings.server["bindPort"]}).start()
    with Crowd(staying=[pair.port]) as crowd:
        pair.server.reload(settings.server)
        pair.client.reload(settings.client)
        wait_until(lambda: is_echoing(pair.port), "the tunnel")
        user = pair.served_user()
        pair.client.reload({"transport.protocol": "tcp"})
        assert_echoes(user, payload(MIB))
        crowd.wait_for_progress()
    assert pair.client.logins == 3


@frps_transports
def test_its_plugin_is_replaced_under_traffic(lab, protocol):
    settings, plugin = over(lab, protocol), f"transport-{protocol}"
    pair = new_pair(lab, server=settings.server, client=settings.client).start()
    with Crowd(staying=[pair.port], visiting=[pair.port]) as crowd:
        for end in pair.ends:
            install(end.plugin_dir, plugin, bundled(plugin, revision=1))
            assert end.reload()["plugins"]["changed"] == [plugin]
            crowd.wait_for_progress()
    assert pair.client.logins == 1
    second = lab.proxy(settings={"name": "second"})
    lab.client(settings.server["bindPort"], [second], settings.client)
    pair.served_user(second)


@frps_transports
def test_the_client_is_soon_back_after_the_server_restarts(lab, protocol):
    settings = over(lab, protocol)
    tunnel = lab.tunnel(server=settings.server, client=settings.client)
    tunnel.server.terminate()
    assert tunnel.server.exit_status() == 0
    lab.server(settings.server)
    with takes(at_most=8):
        wait_until(lambda: is_echoing(tunnel.port), "the tunnel")
