"""Virtual hosts, and both ends of HTTP/1 at the level of bytes."""

import base64
import json
from dataclasses import dataclass

from support.backends import Service
from support.programs import CULVERT
from support.sockets import LOOPBACK

HOST = "site.test"


@dataclass
class Message:
    line: str
    fields: list
    body: bytes = b""
    trailers: tuple = ()

    @property
    def status(self):
        return int(self.line.split()[1])

    def values(self, name):
        return [value for each, value in self.fields if each.lower() == name.lower()]

    def __getitem__(self, name):
        """The only value, or None."""
        assert len(values := self.values(name)) <= 1, f"{name} came {len(values)} times"
        return values[0] if values else None

    @property
    def seen(self):
        """For a response of a `Mirror`: the request as that got it."""
        return Message(*json.loads(self.body))


class Peer:
    """Either end of a connection. Reading raises EOFError if the stream ends too early."""

    def __init__(self, connection):
        self.socket = connection
        self._buffered = bytearray()

    def send(self, *pieces):
        self.socket.sendall(b"".join(p.encode() if isinstance(p, str) else p for p in pieces))

    def read(self, size):
        while len(self._buffered) < size:
            self._receive()
        taken = bytes(self._buffered[:size])
        del self._buffered[:size]
        return taken

    def read_line(self):
        while (end := self._buffered.find(b"\r\n")) < 0:
            self._receive()
        return self.read(end + 2)[:-2].decode("latin-1")

    def read_head(self):
        return Message(self.read_line(), self._read_fields())

    def read_chunk(self):
        size = int(self.read_line(), 16)
        return self.read(size + 2)[:-2] if size else b""

    def read_message(self):
        message = self.read_head()
        if message["Transfer-Encoding"] == "chunked":
            message.body = b"".join(iter(self.read_chunk, b""))
            message.trailers = self._read_fields()
        else:
            message.body = self.read(int(message["Content-Length"] or 0))
        return message

    def ask(self, *arguments, **keywords):
        self.send(request(*arguments, **keywords))
        return self.read_message()

    def read_rest(self):
        while piece := self.socket.recv(1 << 20):
            self._buffered += piece
        return self.read(len(self._buffered))

    def close(self):
        self.socket.close()

    def _read_fields(self):
        return [tuple(line.split(": ", 1)) for line in iter(self.read_line, "")]

    def _receive(self):
        if not (piece := self.socket.recv(1 << 20)):
            raise EOFError(f"the stream ended, with {bytes(self._buffered[-200:])!r} unread")
        self._buffered += piece


def message(line, fields=None, body=None):
    fields = (fields or {}) | ({} if body is None else {"Content-Length": len(body)})
    lines = [line, *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode("latin-1") + (body or b"")


def request(target="/", fields=None, *, host=HOST, method="GET", body=None):
    return message(f"{method} {target} HTTP/1.1", {"Host": host} | (fields or {}), body)


def response(body=b"", fields=None, status="200 OK"):
    return message(f"HTTP/1.1 {status}", fields, body)


def basic(user, password, field="Authorization"):
    return {field: "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Mirror(Service):
    """Answers with the head that it got, its own name, and what tells the connection apart."""

    def __init__(self, name="site", expects_proxy_header=False):
        self._name = name
        self._expects_proxy_header = expects_proxy_header
        super().__init__()

    def serve(self, connection):
        peer = Peer(connection)
        fields = {"Name": self._name, "Connection-Id": connection.getpeername()[1]}
        try:
            if self._expects_proxy_header:
                _, _, ip, _, port, _ = peer.read_line().split()
                fields["Proxied-For"] = f"{ip}:{port}"
            while True:
                got = peer.read_message()
                peer.send(response(json.dumps([got.line, got.fields]).encode(), fields))
        except EOFError:
            pass


def web_proxy(backend, settings=None, name="site"):
    basics = {"name": name, "type": "http", "localPort": backend.port, "customDomains": [HOST]}
    return basics | (settings or {})


def mirrored(lab, name="site", settings=None):
    """A proxy with a new `Mirror` of the same name behind it."""
    return web_proxy(lab.own(Mirror(name)), settings, name)


class Site:
    """A server with a port for virtual hosts, and a client with these proxies."""

    def __init__(self, lab, *proxies, both=None, server=None, programs=(CULVERT, CULVERT)):
        self._lab = lab
        settings = {"vhostHTTPPort": lab.port()} | (both or {}) | (server or {})
        self.port = settings["vhostHTTPPort"]
        self.server = lab.server(settings, programs[0])
        self.client = lab.client(self.server.port, proxies, both, programs[1])

    def user(self, address=LOOPBACK):
        return Peer(self._lab.connect(self.port, address))

    def ask(self, *arguments, **keywords):
        """On a new connection."""
        return self.user().ask(*arguments, **keywords)


class ScriptedSite(Site):
    """The test plays the backend."""

    def __init__(self, lab, proxy=None, **keywords):
        self._backend = lab.listener()
        super().__init__(lab, web_proxy(self._backend, proxy), **keywords)

    def accept(self):
        return Peer(self._backend.accept())

    def begin(self, *arguments, **keywords):
        """A user who has sent a request, and the backend that has read its head."""
        user = self.user()
        user.send(request(*arguments, **keywords))
        backend = self.accept()
        backend.read_head()
        return user, backend
