"""What is particular to KCP: frp's parity, strangers, and ends that KCP itself cannot tell."""

import os
import select
import socket
import struct
import threading
import time
from collections import deque

import pytest

from support.datagrams import udp_port
from support.ends import new_pair
from support.lab import LOGGED_IN, NO_MUX, NO_TLS, PROXY_STARTED
from support.plugin_files import bundled, install
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import (
    LOOPBACK,
    MIB,
    assert_carries,
    assert_echoes,
    assert_ends,
    assert_receives,
    assert_reset,
    payload,
    reset,
)
from support.waiting import PATIENCE, wait_until

KCP = {"transport.protocol": "kcp"}
SEGMENT = struct.Struct("<IBBHIIII")
PUSH, ACK, PROBE = 81, 82, 83
WITH_PARITY, PARITY = b"\xf1\x00", b"\xf2\x00"

FRPC = pytest.param((CULVERT, FRP), id="frpc", marks=needs_frp)
FRPS = pytest.param((FRP, CULVERT), id="frps", marks=needs_frp)
OURS = pytest.param((CULVERT, CULVERT), id="ours")


def udp_socket(lab):
    made = lab.own(socket.socket(type=socket.SOCK_DGRAM))
    made.bind((LOOPBACK, 0))
    made.settimeout(PATIENCE)
    return made


def kcp_pair(lab, both=None, *, client=None, backend=None, programs=None, via=None):
    """`via` gets the server's port, and gives the one that the client dials."""
    port = udp_port(lab)
    client = KCP | {"serverPort": via(port) if via else port} | (client or {})
    proxies = [lab.proxy(backend and backend.port)]
    server = {"kcpBindPort": port}
    return new_pair(lab, both, server=server, client=client, proxies=proxies, programs=programs)


class Detour(threading.Thread):
    """Passes on one client's datagrams and the answers, unless `drops(datagram, is_answer)`."""

    def __init__(self, lab, port, drops, delay=0):
        super().__init__()
        self._front, self._back = udp_socket(lab), udp_socket(lab)
        self._server = (LOOPBACK, port)
        self._drops = drops
        self._delay = delay
        self._closed = False
        self.port = self._front.getsockname()[1]
        lab.own(self).start()

    def run(self):
        client, waiting = None, deque()
        while not self._closed:
            for ready in select.select([self._front, self._back], [], [], 0.005)[0]:
                datagram, source = ready.recvfrom(2048)
                is_answer = ready is self._back
                client = client if is_answer else source
                if not self._drops(datagram, is_answer):
                    way = (self._front, client) if is_answer else (self._back, self._server)
                    waiting.append((time.monotonic() + self._delay, datagram, *way))
            while waiting and waiting[0][0] <= time.monotonic():
                _, datagram, way_out, to = waiting.popleft()
                way_out.sendto(datagram, to)

    def close(self):
        self._closed = True
        self.join()


def segments(datagram):
    """The header and the payload of each."""
    rest = {WITH_PARITY: datagram[8:], PARITY: b""}.get(datagram[4:6], datagram)
    while rest:
        header = SEGMENT.unpack_from(rest)
        yield header, rest[SEGMENT.size : SEGMENT.size + header[-1]]
        rest = rest[SEGMENT.size + header[-1] :]


@pytest.mark.parametrize("programs", [OURS, FRPC, FRPS])
def test_carries_traffic(lab, programs, mux, tls):
    pair = kcp_pair(lab, mux, client=tls, programs=programs).start()
    assert_echoes(pair.served_user(), payload(MIB))


@pytest.mark.parametrize("programs", [FRPC, FRPS])
def test_parity_from_frp_rebuilds_a_segment_that_never_arrives(lab, programs):
    frp_answers = programs[0] is FRP
    withheld = set()

    def drops(datagram, is_answer):
        for (_, command, _, _, _, number, _, _), data in segments(datagram):
            if is_answer == frp_answers and command == PUSH and b"<lost>" * 8 in data:
                withheld.add(number)
                return True
        return False

    def via(port):
        return Detour(lab, port, drops).port

    pair = kcp_pair(lab, client=NO_TLS, programs=programs, via=via).start()
    assert_echoes(pair.served_user(), payload(20000) + b"<lost>" * 20 + payload(20000))
    assert withheld


@pytest.mark.parametrize("programs", [FRPC, FRPS])
def test_frp_rebuilds_from_the_parity_that_a_long_lossy_link_brings_on(lab, programs):
    we_answer = programs[0] is CULVERT
    dropped = set()

    def drops(datagram, is_answer):
        for (*_, number, _, _), data in segments(datagram) if is_answer == we_answer else ():
            if b"<never>" * 4 in data or (b"<once>" * 4 in data and number not in dropped):
                dropped.add(number)
                return True
        return False

    def via(port):
        return Detour(lab, port, drops, delay=0.05).port

    pair = kcp_pair(lab, client=NO_TLS, programs=programs, via=via).start()
    user = pair.served_user()
    assert_echoes(user, b"<once>" * 1000)
    losses = len(dropped)
    user.sendall(b"<never>" * 8)

    def is_rebuilt():
        user.sendall(b".")  # Parity needs a link that is seen to be calm.
        return select.select([user], [], [], 0.05)[0]

    wait_until(is_rebuilt, "the echo")
    assert_receives(user, b"<never>" * 8)
    assert len(dropped) > losses


def test_strangers_get_no_more_than_they_send_and_leave_nothing_behind(lab):
    port = udp_port(lab)
    server = lab.server({"kcpBindPort": port})
    before = server.descriptors()
    for index in range(100):
        with udp_socket(lab) as stranger:
            stranger.connect((LOOPBACK, port))
            stranger.send(os.urandom(23))
            command = (PUSH, ACK, PROBE)[index % 3]
            stranger.send(
                SEGMENT.pack(index, command, 0, 128, 7, 0xFFFFFFFF * (command == ACK), 0, 0)
            )
            assert len(stranger.recv(2048)) == SEGMENT.size
    assert server.descriptors() == before
    proxy = lab.proxy()
    lab.client(port, [proxy], KCP)
    assert_echoes(lab.connect(proxy["remotePort"]))


def test_an_end_and_a_cut_cross_with_no_layer_to_carry_them(lab):
    service = lab.listener()
    pair = kcp_pair(lab, NO_MUX, client=NO_TLS, backend=service).start()
    user, served = lab.connect(pair.port), service.accept()
    user.sendall(b"question")
    user.shutdown(socket.SHUT_WR)
    assert_receives(served, b"question")
    assert_ends(served)
    assert_carries(served, user, payload(MIB))
    served.close()
    assert_ends(user)

    user, served = lab.connect(pair.port), service.accept()
    assert_carries(user, served)
    reset(served)
    assert_reset(user)


@pytest.mark.parametrize(
    "program", [CULVERT, pytest.param(FRP, marks=needs_frp)], ids=["ours", "frps"]
)
def test_a_client_notices_a_restart_with_no_help_from_icmp(lab, program):
    pair = kcp_pair(
        lab, programs=(program, CULVERT), via=lambda port: Detour(lab, port, lambda *_: False).port
    ).start()
    pair.server.process.kill()
    pair.server.start()
    pair.client.process.wait_for(PROXY_STARTED, times=2)
    pair.served_user()


def test_a_closed_port_fails_at_once_and_a_mute_one_in_time(lab):
    refused = lab.start_client(udp_port(lab), settings=KCP)
    refused.wait_for("connection refused")
    mute = udp_socket(lab).getsockname()[1]
    waiting = lab.start_client(mute, settings=KCP | {"transport.dialServerTimeout": 1})
    waiting.wait_for("in time")


def test_sessions_outlive_their_listener_and_its_port_stays_ours(lab):
    pair = kcp_pair(lab).start()
    port = pair.server.settings["kcpBindPort"]
    user = pair.served_user()
    for changes in ({"kcpBindPort": 0}, {"kcpBindPort": port}):
        pair.server.reload(changes)
        assert_echoes(user)
        rival = lab.start(
            "server", {"bindAddr": LOOPBACK, "bindPort": lab.port(), "kcpBindPort": port}
        )
        rival.wait_for("address already in use")
        assert rival.exit_status() == 1
    proxy = lab.proxy(settings={"name": "later"})
    lab.client(port, [proxy], KCP)
    pair.served_user(proxy)


def test_an_upgrade_cuts_nothing_and_the_old_version_goes_with_its_last_session(lab):
    pair = kcp_pair(lab).start()
    user = pair.served_user()
    for end in pair.ends:
        install(end.plugin_dir, "transport-kcp", bundled("transport-kcp", revision=1))
        end.reload()
        assert_echoes(user)
    assert pair.client.logins == 1
    assert all(len(end.versions_of("transport-kcp")) == 2 for end in pair.ends)
    user.close()
    pair.client.reload({"user": "another"})
    pair.client.process.wait_for(LOGGED_IN, times=2)
    for end in pair.ends:
        wait_until(lambda end=end: len(end.versions_of("transport-kcp")) == 1, "the unloading")
