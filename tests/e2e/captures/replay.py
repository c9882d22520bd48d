"""Plays one side of a capture, byte for byte, to a live program that takes the other side."""

import io
import select
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace

from support import yamux
from support.forwarder import Chunk
from support.lab import TOKEN
from support.sockets import MIB
from support.waiting import wait_until
from support.wire import Channel


def said(chunks, sender, settings):
    """One side's whole messages but heartbeats, as {(logical connection, name): [fields, ...]}."""
    streams = defaultdict(bytes)
    for chunk in chunks:
        if chunk.sender == sender:
            streams[chunk.connection] += chunk.data
    if settings.get("transport.tcpMux", True):
        streams = _demultiplexed(streams[0])
    messages = defaultdict(list)
    for number, data in streams.items():
        for name, fields in _messages(data):
            if name not in ("Ping", "Pong"):
                messages[number, name].append(fields)
    return messages


class Replay:
    """Sends each chunk once the program has said all that its counterpart had said by then."""

    def __init__(self, role, settings, next_connection):
        self._role = role
        self._other = "server" if role == "client" else "client"
        self._settings = settings
        self._next_connection = next_connection
        self._connections = []
        self._recorded = []
        self._live = []

    def play(self, chunks):
        for chunk in chunks:
            if chunk.sender == self._role:
                self._catch_up()
            if chunk.connection == len(self._connections):
                self._connections.append(self._next_connection())
            if chunk.sender == self._role:
                self._connections[chunk.connection].sendall(chunk.data)
            self._recorded.append(chunk)
        self._catch_up()

    def heard(self):
        while ready := select.select(self._connections, [], [], 0)[0]:
            data = ready[0].recv(MIB)
            assert data, "the program closed a connection"
            self._live.append(Chunk(self._connections.index(ready[0]), self._other, data))
        return said(self._live, self._other, self._settings)

    def _catch_up(self):
        for key, expected in said(self._recorded, self._other, self._settings).items():
            self._wait_for(key, len(expected))

    def _wait_for(self, key, count):
        wait_until(lambda: len(self.heard()[key]) >= count, f"{count} of {key}")


def _reader(data):
    return SimpleNamespace(recv=io.BytesIO(data).read)


def _demultiplexed(data):
    streams, carrier = defaultdict(bytes), _reader(data)
    with suppress(EOFError):
        while True:
            frame = yamux.read_frame(carrier)
            streams[frame.stream // 2] += frame.payload
    return streams


def _messages(data):
    """On a work connection, the user's or the service's bytes follow the first message."""
    channel = Channel(_reader(data))
    with suppress(EOFError):
        yield (first := channel.receive())
        if first[0] in ("Login", "LoginResp"):
            channel.encrypt(TOKEN)
            while True:
                yield channel.receive()
        elif channel.recv(1):
            yield "payload", {}
