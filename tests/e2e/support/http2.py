"""A user who speaks HTTP/2 frame by frame, and will say what a proper client would not."""

import select
from collections import defaultdict
from dataclasses import dataclass, field

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from support.sockets import MIB


@dataclass
class Reply:
    """What has come on one stream so far."""

    interim: list = field(default_factory=list)
    headers: dict = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    trailers: dict = field(default_factory=dict)
    ended: bool = False
    reset: int | None = None

    @property
    def status(self):
        return int(self.headers[":status"])


class Http2User:
    def __init__(self, connection, host):
        self.connection = connection
        self.host = host
        self.replies = defaultdict(Reply)
        self.stalled = set()  # The streams that get no more credit.
        self.arrivals = []  # The stream of each DATA frame.
        self.goaway = None
        self.has_settings = False
        unchecked = H2Configuration(
            header_encoding="utf-8",
            validate_outbound_headers=False,
            normalize_outbound_headers=False,
        )
        self.h2 = H2Connection(unchecked)
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)
        self.wait(lambda: self.has_settings)

    def open(self, path="/", method="GET", headers=(), *, more=False, host=None):
        """Returns the stream's id. It is sent with the next thing that is."""
        target = [(":scheme", "http"), (":path", path)] if path else []
        pseudo = [(":method", method), (":authority", host or self.host), *target]
        stream = self.h2.get_next_available_stream_id()
        self.h2.send_headers(stream, [*pseudo, *headers], end_stream=not more)
        return stream

    def request(self, *what, **how):
        stream = self.open(*what, **how)
        self.flush()
        return stream

    def get(self, *what, **how):
        return self.whole(self.open(*what, **how))

    def send(self, stream, data, *, end=False):
        while data:
            self.wait(lambda: self.h2.local_flow_control_window(stream) > 0)
            data = data[self._send_frame(stream, data) :]
        if end:
            self.h2.end_stream(stream)
        self.flush()

    def send_until_stalled(self, stream, block, most=256 * MIB):
        """Repeats `block` until no more credit comes, and returns what was sent."""
        sent = 0
        while True:
            while self.h2.local_flow_control_window(stream) > 0:
                sent += self._send_frame(stream, memoryview(block)[sent % len(block) :])
            assert sent < most, "nothing pushes back"
            if not select.select([self.connection], [], [], 0.5)[0]:
                return (block * (sent // len(block) + 1))[:sent]
            self._receive()

    def resume(self, stream):
        self.stalled.remove(stream)
        self.h2.increment_flow_control_window(16 * MIB, stream)

    def head(self, stream):
        reply = self.replies[stream]
        self.wait(lambda: reply.headers or reply.reset is not None)
        return reply

    def receives(self, stream, size):
        self.wait(lambda: len(self.replies[stream].body) >= size)
        return self.replies[stream].body

    def whole(self, stream):
        reply = self.replies[stream]
        self.wait(lambda: reply.ended or reply.reset is not None)
        return reply

    def wait(self, condition):
        self.flush()
        while not condition():
            self._receive()

    def flush(self):
        if data := self.h2.data_to_send():
            self.connection.sendall(data)

    def _send_frame(self, stream, data):
        room = min(self.h2.local_flow_control_window(stream), self.h2.max_outbound_frame_size)
        self.h2.send_data(stream, bytes(data[:room]))
        self.flush()
        return min(room, len(data))

    def _receive(self):
        if not (data := self.connection.recv(MIB)):
            raise EOFError("the server closed the connection")
        for event in self.h2.receive_data(data):
            self._note(event, self.replies[getattr(event, "stream_id", 0)])
        self.flush()

    def _note(self, event, reply):
        match event:
            case events.RemoteSettingsChanged():
                self.has_settings = True
            case events.InformationalResponseReceived():
                reply.interim.append(dict(event.headers))
            case events.ResponseReceived():
                reply.headers = dict(event.headers)
            case events.DataReceived():
                reply.body += event.data
                self.arrivals.append(event.stream_id)
                if event.stream_id not in self.stalled:
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case events.TrailersReceived():
                reply.trailers = dict(event.headers)
            case events.StreamEnded():
                reply.ended = True
            case events.StreamReset():
                reply.reset = event.error_code
            case events.ConnectionTerminated():
                self.goaway = event.error_code
