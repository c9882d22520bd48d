"""What users and services do with a socket."""

import random
import select
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support.waiting import PATIENCE

LOOPBACK = "127.0.0.1"
KIB = 1 << 10
MIB = 1 << 20


def has_ipv6():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")


def reserve_port():
    """A socket that holds a port without listening.

    The kernel gives the port to nobody else, and refuses connections to it, while a program that
    is told its number and sets SO_REUSEADDR can listen there.
    """
    holder = socket.socket(socket.AF_INET6 if has_ipv6() else socket.AF_INET)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))
    return holder


def connect(port, host=LOOPBACK):
    connection = socket.create_connection((host, port), PATIENCE)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def is_refused(port, host=LOOPBACK):
    try:
        connect(port, host).close()
    except ConnectionError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def payload(size, seed=0):
    """Noise, then text, so that compression meets both."""
    noise = random.Random(seed).randbytes(size // 2)
    return (noise + b"culvert " * (size // 8 + 1))[:size]


def read_exactly(connection, size):
    received = bytearray()
    while len(received) < size:
        if not (piece := connection.recv(min(size - len(received), MIB))):
            raise EOFError(f"the stream ended after {len(received)} of {size} bytes")
        received += piece
    return bytes(received)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(MIB), b""))


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def hang_up(connection):
    """Unlike `close`, this wakes a thread that waits on the socket."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def send_until_stalled(connection, block, most=256 * MIB):
    """Repeats `block` until nothing more is taken, and returns what was sent."""
    sent = 0
    while select.select([], [connection], [], 0.5)[1]:
        sent += connection.send(block[sent % len(block) :])
        assert sent < most, "nothing pushes back"
    return (block * (sent // len(block) + 1))[:sent]


def assert_receives(connection, expected):
    # Not left to pytest, whose diff of megabytes takes minutes.
    is_whole = read_exactly(connection, len(expected)) == expected
    assert is_whole, "other bytes arrived than were sent"


def assert_carries(sender, receiver, data=b"hello"):
    with ThreadPoolExecutor(1) as background:
        sending = background.submit(sender.sendall, data)
        assert_receives(receiver, data)
        sending.result()


def assert_echoes(connection, data=b"hello"):
    assert_carries(connection, connection, data)


def assert_reset(connection):
    with pytest.raises(ConnectionResetError):
        read_to_end(connection)


def assert_ends(connection):
    """By a close or a reset, whatever comes before it."""
    with suppress(ConnectionResetError):
        read_to_end(connection)


def assert_turned_away(port):
    # The reset may come so soon that `connect` reports it.
    with suppress(ConnectionResetError), connect(port) as user:
        assert read_to_end(user) == b""


def is_echoing(port, host=LOOPBACK):
    with suppress(OSError, EOFError), connect(port, host) as user:
        user.sendall(b"?")
        return read_exactly(user, 1) == b"?"
    return False
