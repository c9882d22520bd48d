"""How a connection ends at one side is how it ends at the other."""

import socket

import pytest

from support.lab import COMPRESSED, ENCRYPTED, LOGGED_IN
from support.sockets import (
    KIB,
    MIB,
    assert_carries,
    assert_echoes,
    assert_reset,
    assert_turned_away,
    payload,
    read_to_end,
    reset,
    send_until_stalled,
)
from support.waiting import takes, wait_until

with_and_without_layers = pytest.mark.parametrize(
    "layers", [{}, ENCRYPTED | COMPRESSED], ids=["bare", "layered"]
)


def both_directions(tunnel):
    """A new connection as (user, service), then another as (service, user)."""
    yield tunnel.connect_through()
    yield reversed(tunnel.connect_through())


@with_and_without_layers
def test_whoever_stops_sending_still_gets_the_reply(lab, mux, tls, layers):
    tunnel = lab.tunnel(mux, client=tls, proxy=layers, backend=lab.listener())
    for asker, answerer in both_directions(tunnel):
        asker.sendall(b"question")
        asker.shutdown(socket.SHUT_WR)
        assert read_to_end(answerer) == b"question"
        assert_carries(answerer, asker, payload(MIB))
        answerer.close()
        assert read_to_end(asker) == b""


def test_a_user_who_sends_nothing_and_stops_still_gets_the_reply(lab, mux, tls):
    tunnel = lab.tunnel(mux, client=tls, backend=lab.listener())
    user = tunnel.connect()
    user.shutdown(socket.SHUT_WR)
    service = tunnel.backend.accept()
    assert read_to_end(service) == b""
    service.sendall(payload(32 * KIB))
    service.close()
    assert read_to_end(user) == payload(32 * KIB)


@with_and_without_layers
def test_a_reset_stays_a_reset(lab, mux, tls, layers):
    tunnel = lab.tunnel(mux, client=tls, proxy=layers, backend=lab.listener())
    for quitter, other in both_directions(tunnel):
        assert_carries(quitter, other)
        reset(quitter)
        assert_reset(other)


def test_a_reset_behind_unread_bytes_stays_a_reset(lab, mux, tls):
    user, service = lab.tunnel(mux, client=tls, backend=lab.listener()).connect_through()
    send_until_stalled(service, payload(MIB))
    reset(service)
    assert_reset(user)


@pytest.mark.parametrize("victim", ["server", "client"])
def test_a_killed_end_resets_the_user_and_the_service(lab, mux, tls, victim):
    tunnel = lab.tunnel(mux, client=tls, backend=lab.listener())
    user, service = tunnel.connect_through()
    assert_carries(user, service)
    assert_carries(service, user)
    getattr(tunnel, victim).kill()
    assert_reset(user)
    assert_reset(service)


def test_aborted_connections_leak_no_descriptors(lab, mux, tls):
    tunnel = lab.tunnel(mux, client=tls, backend=lab.listener())
    before = {end: end.descriptors() for end in (tunnel.server, tunnel.client)}
    rounds = 60
    # Spare work connections and spare pipes stay, but their number does not grow with the rounds.
    spares = rounds // 3

    for _ in range(rounds):
        for quitter, other in both_directions(tunnel):
            other.sendall(payload(16 * KIB))
            reset(quitter)
    for _ in range(rounds):
        reset(tunnel.connect())
        reset(lab.connect(tunnel.server.port))

    wait_until(
        lambda: all(
            end.traffic().open == 0 and end.descriptors() <= count + spares
            for end, count in before.items()
        ),
        "the descriptors to be closed",
    )


def test_a_refused_local_port_closes_that_user_and_the_session_lives(lab, mux):
    local_port = lab.port()
    tunnel = lab.tunnel(mux, proxy={"localPort": local_port})
    with takes(at_most=3):
        assert_turned_away(tunnel.port)
    tunnel.client.wait_for("[service] local service refused")

    lab.echo(port=local_port)
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1
