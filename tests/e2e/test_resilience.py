"""Bad input and a lack of descriptors cost only the connections concerned."""

import resource
from contextlib import suppress

import pytest

from support import wire, yamux
from support.lab import LOGGED_IN, NO_MUX
from support.scripted import ScriptedClient
from support.sockets import assert_echoes, assert_ends, assert_turned_away, is_echoing
from support.waiting import takes, wait_until

MALFORMED = {
    "unknown_type": wire.frame(b"?", b"{}"),
    "too_long": wire.HEADER.pack(b"o", 10241),
    "negative_length": wire.HEADER.pack(b"o", -1),
    "not_json": wire.frame(b"o", b"{nonsense"),
    "too_deep": wire.frame(b"o", b"[" * 5000 + b"]" * 5000),
    "wrong_field_type": wire.encode("Ping", timestamp="now"),
}
BAD_FRAMES = {
    "version": b"\x09" * 12,
    "type": yamux.encode(9, 0, 1),
    "stream_in_use": yamux.encode(yamux.WINDOW_UPDATE, yamux.SYN, 1),
    "beyond_credit": yamux.encode(yamux.DATA, 0, 1, length=2**31),
}


def assert_ends_only_its_connection(tunnel, channel, data):
    bystander = tunnel.connect()
    assert_echoes(bystander)
    # Sooner than the 10 s after which any silent connection is closed.
    with takes(at_most=5):
        channel.sendall(data)
        assert_ends(channel)
    assert_echoes(bystander)
    assert_echoes(tunnel.connect())


@pytest.mark.parametrize("logged_in", [False, True], ids=["first", "in_session"])
def test_a_malformed_message_ends_only_its_own_connection(lab, mux, logged_in):
    tunnel = lab.tunnel(mux)
    for message in MALFORMED.values():
        peer = ScriptedClient(lab, tunnel.server.port, mux)
        if logged_in:
            peer.login()
        assert_ends_only_its_connection(tunnel, peer.control, message)


@pytest.mark.parametrize("flaw", BAD_FRAMES)
def test_a_malformed_frame_ends_only_its_own_connection(lab, flaw):
    tunnel = lab.tunnel()
    peer = ScriptedClient(lab, tunnel.server.port, {}).login()
    assert_ends_only_its_connection(tunnel, peer.carrier.connection, BAD_FRAMES[flaw])


def test_a_malformed_message_on_one_stream_spares_the_session(lab):
    peer = ScriptedClient(lab, lab.server().port, {}).login()
    for message in [*MALFORMED.values(), wire.encode("Pong")]:
        stream = peer.open()
        stream.sendall(message)
        assert_ends(stream)
    assert peer.ping() == {}


def test_a_broken_tls_handshake_ends_only_its_own_connection(lab):
    tunnel = lab.tunnel(NO_MUX)
    hello = b"\x16\x03\x01\x00\x10" + b"\xff" * 16
    assert_ends_only_its_connection(tunnel, lab.connect(tunnel.server.port), hello)


@pytest.mark.parametrize("side", ["server", "client"])
def test_running_out_of_descriptors_refuses_new_users_and_recovers(lab, mux, side):
    tunnel = lab.tunnel(mux | {"threads": 1}, server={"userConnTimeout": 1})
    bystander = tunnel.connect()
    assert_echoes(bystander)
    end = getattr(tunnel, side)
    limit = end.descriptors() + 10
    resource.prlimit(end.pid, resource.RLIMIT_NOFILE, (limit, limit))

    crowd = []
    for _ in range(30):
        with suppress(ConnectionResetError):
            crowd.append(tunnel.connect())
    assert_turned_away(tunnel.port)
    assert_echoes(bystander)

    for user in crowd:
        user.close()
    wait_until(lambda: is_echoing(tunnel.port), "new users to be served")
    assert tunnel.client.log.count(LOGGED_IN) == 1
