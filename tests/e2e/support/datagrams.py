"""UDP users and services, and tunnels between them."""

import os
import random
import re
import shutil
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support.sockets import LOOPBACK, MIB
from support.waiting import PATIENCE, wait_until

LARGEST = 65507
PROXY_V2 = {"transport.proxyProtocolVersion": "v2"}


def installed(name):
    path = shutil.which(name, path=f"{os.defpath}:/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


def udp_socket(host=LOOPBACK, port=0):
    made = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        made.bind((host, port))
    except OSError:
        made.close()
        raise
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, MIB)
    made.settimeout(PATIENCE)
    return made


def is_free(port):
    try:
        udp_socket(port=port).close()
    except OSError:
        return False
    return True


def udp_port(lab):
    """A port that no other test is given.

    A UDP port cannot be held without being taken. So it is below those that the kernel hands out,
    and what is held is a name for it.
    """
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])

    def try_one():
        port = random.SystemRandom().randrange(first_ephemeral // 2, first_ephemeral)
        with suppress(OSError):
            lab.own(socket.socket(socket.AF_UNIX)).bind(f"\0culvert-test-udp-{port}")
            return is_free(port) and port
        return None

    return wait_until(try_one, "a free UDP port")


class UdpService:
    """A service whose datagrams the test reads and answers itself."""

    def __init__(self, host=LOOPBACK, port=0):
        self.socket = udp_socket(host, port)
        self.port = self.socket.getsockname()[1]

    def receive(self):
        """The payload, and the address of its flow."""
        return self.socket.recvfrom(MIB)

    def send(self, data, flow):
        self.socket.sendto(data, flow)

    def close(self):
        self.socket.close()


class UdpEcho(UdpService):
    def __init__(self, host=LOOPBACK, port=0):
        super().__init__(host, port)
        self.socket.settimeout(None)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        with suppress(OSError):  # It says that it is not connected, but wakes the reader.
            self.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        super().close()

    def _serve(self):
        with suppress(OSError):
            while (received := self.receive())[1]:
                self.send(*received)


def udp_proxy(lab, settings=None):
    """What makes a proxy's definition one for UDP."""
    return {"type": "udp", "remotePort": udp_port(lab)} | (settings or {})


def udp_tunnel(lab, both=None, *, proxy=None, backend=None, **others):
    """As `Lab.tunnel`, by default to a new echo service."""
    backend = backend or lab.own(UdpEcho())
    return lab.tunnel(both, proxy=udp_proxy(lab, proxy), backend=backend, **others)


def udp_user(lab, port, host=LOOPBACK):
    """It is connected, so it hears only from the address that it asks."""
    user = lab.own(udp_socket("::1" if ":" in host else LOOPBACK))
    user.connect((host, port))
    return user


def assert_answers(user, data=b"hello"):
    user.send(data)
    assert user.recv(MIB) == data


def wait_for_answer(user):
    """Sends until one comes back, as a user of a lossy network does."""

    def is_answered():
        with suppress(TimeoutError, ConnectionRefusedError):
            user.send(b"anyone?")
            return user.recv(MIB) == b"anyone?"
        return False

    user.settimeout(0.1)
    wait_until(is_answered, "an answer")
    user.settimeout(PATIENCE)


def counter(process, name):
    """A named counter of the only proxy, as of now."""
    process.traffic()
    found = re.findall(rf"(\d+) {name}", process.log)
    return int(found[-1]) if found else 0


def proxy_header(source, destination):
    """Of version 2, for datagrams between two addresses."""
    family, kind = (socket.AF_INET6, 0x22) if ":" in source[0] else (socket.AF_INET, 0x12)
    hosts = b"".join(socket.inet_pton(family, each[0]) for each in [source, destination])
    body = hosts + struct.pack(">HH", source[1], destination[1])
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack(">BBH", 0x21, kind, len(body)) + body
