"""Enough of yamux for a script. It never waits for credit, so a stream may send 256 KiB."""

import struct
from collections import deque, namedtuple
from itertools import count

from support.sockets import read_exactly

HEADER = struct.Struct(">BBHII")
DATA, WINDOW_UPDATE, PING = 0, 1, 2
SYN, ACK, FIN, RST = 1, 2, 4, 8

Frame = namedtuple("Frame", "kind flags stream length payload")


def encode(kind, flags, stream, length=0, payload=b""):
    return HEADER.pack(0, kind, flags, stream, length or len(payload)) + payload


def read_frame(connection):
    _, kind, flags, stream, length = HEADER.unpack(read_exactly(connection, HEADER.size))
    payload = read_exactly(connection, length) if kind == DATA else b""
    return Frame(kind, flags, stream, length, payload)


class Session:
    """Reads its connection only while somebody waits for a stream."""

    def __init__(self, connection):
        self.connection = connection
        self._ids = count(1, 2)
        self._streams = {}
        self._arrivals = deque()

    def open(self):
        return self._add(next(self._ids), SYN)

    def accept(self):
        while not self._arrivals:
            self.take_frame()
        return self._arrivals.popleft()

    def send(self, *frame, **parts):
        self.connection.sendall(encode(*frame, **parts))

    def take_frame(self):
        frame = read_frame(self.connection)
        if frame.kind == PING and frame.flags & SYN:
            self.send(PING, ACK, 0, frame.length)
        elif frame.kind in (DATA, WINDOW_UPDATE):
            if frame.flags & SYN:
                self._arrivals.append(self._add(frame.stream, ACK))
            stream = self._streams[frame.stream]
            stream.unread += frame.payload
            stream.flags |= frame.flags

    def _add(self, number, flags):
        self.send(WINDOW_UPDATE, flags, number)
        return self._streams.setdefault(number, Stream(self, number))


class Stream:
    def __init__(self, session, number):
        self._session = session
        self._number = number
        self.unread = b""
        self.flags = 0

    def sendall(self, data):
        self._session.send(DATA, 0, self._number, payload=data)

    def recv(self, size):
        while not self.unread and not self.flags & FIN:
            if self.flags & RST:
                raise ConnectionResetError("the stream was reset")
            try:
                self._session.take_frame()
            except EOFError as end:
                raise ConnectionResetError("the session ended under the stream") from end
        data, self.unread = self.unread[:size], self.unread[size:]
        return data

    def close(self):
        self._session.send(WINDOW_UPDATE, FIN, self._number)
