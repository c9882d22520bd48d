"""Sessions on an emulated link that is slow, lossy or silent."""

import threading
from contextlib import suppress

from support.lab import LOGGED_IN
from support.link import NEAR, Link, needs_tun
from support.namespace import isolated
from support.programs import run
from support.sockets import (
    KIB,
    MIB,
    assert_echoes,
    assert_receives,
    is_echoing,
    is_refused,
    payload,
)
from support.transports import needs_quic, over, tcp_too
from support.waiting import takes, wait_until

pytestmark = needs_tun


class Across:
    """A server here, and a client with one service at the far end of `link`."""

    def __init__(self, lab, link, protocol, make_service, both=None, client=None):
        self.link = lab.own_to_the_last(link)
        settings = over(
            lab, protocol, {"bindAddr": "0.0.0.0"}, {"serverAddr": NEAR} | (client or {})
        )
        self.server = lab.server(settings.server | (both or {}))
        self.port = lab.port()
        with link.far_end():
            self.service = make_service()
            proxy = {"name": "far", "localPort": self.service.port, "remotePort": self.port}
            self.client = lab.client(self.server.port, [proxy], settings.client | (both or {}))


def flood(connection, data):
    def send():
        with suppress(OSError):
            connection.sendall(data)

    threading.Thread(target=send, daemon=True).start()


@tcp_too
@isolated
def test_a_big_transfer_on_a_slow_link_does_not_time_the_session_out(lab, protocol):
    watchful = {"transport.tcpMuxKeepaliveInterval": 1}
    if protocol == "quic":
        watchful = {"transport.quic.keepalivePeriod": 1, "transport.quic.maxIdleTimeout": 8}
    link = Link(round_trip_ms=50, megabits=0.256, queue_ms=500)
    across = Across(lab, link, protocol, lab.listener, watchful)
    user = lab.connect(across.port)
    service = across.service.accept()
    data = payload(4 * MIB)
    flood(service, data)
    # On this link that takes longer than a ping may stay unanswered.
    assert_receives(user, data[: 352 * KIB])
    assert across.client.log.count(LOGGED_IN) == 1
    for end in (across.server, across.client):
        end.kill()


@tcp_too
@isolated
def test_bytes_arrive_whole_across_loss(lab, protocol):
    across = Across(lab, Link(loss_percent=3), protocol, lab.echo)
    assert_echoes(lab.connect(across.port), payload(MIB // 2))


@needs_quic
@isolated
def test_quic_adds_parity_on_a_long_link_that_loses_packets(lab):
    across = Across(lab, Link(round_trip_ms=50, megabits=50, loss_percent=3), "quic", lab.echo)
    user = lab.connect(across.port)

    def both_ends_add_it():
        assert_echoes(user, payload(MIB))
        return all("adding parity" in end.log for end in (across.server, across.client))

    wait_until(both_ends_add_it, "parity")
    assert_echoes(user, payload(2 * MIB))


@tcp_too
@isolated
def test_a_silent_link_is_noticed_and_the_client_returns_with_it(lab, protocol):
    timeout = {"transport.heartbeatTimeout": 3}
    across = Across(lab, Link(), protocol, lab.echo, timeout, {"transport.heartbeatInterval": 1})
    assert is_echoing(across.port)
    across.link.silence()
    with takes(at_most=6):
        across.client.wait_for("heartbeat timeout")
        across.server.wait_for("heartbeat timeout")
    wait_until(lambda: is_refused(across.port), "the public port to close")
    across.link.restore()
    with takes(at_most=10):
        wait_until(lambda: is_echoing(across.port), "the tunnel")


@isolated
def test_little_waits_in_the_kernel_on_a_slow_link(lab):
    across = Across(lab, Link(round_trip_ms=50, megabits=4), "tcp", lab.listener)
    user = lab.connect(across.port)
    service = across.service.accept()
    data = payload(4 * MIB)
    flood(user, data)
    assert_receives(service, data[: 512 * KIB])

    def unsent():
        state = run("ss", "-tinH", f"sport = :{across.server.port}").stdout
        return int((state + " notsent:0").partition("notsent:")[2].split()[0])

    # By the fixed limit alone, the kernel would be refilled at 64 KiB.
    wait_until(lambda: 0 < unsent() < 32 * KIB, "a short queue")
    for end in (across.server, across.client):
        end.kill()
