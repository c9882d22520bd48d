"""The network between a client and a server, as something that a test can watch and disturb."""

import select
import socket
import ssl
import threading
from collections import namedtuple

from support.backends import Service
from support.sockets import LOOPBACK, MIB, connect, hang_up

# Connections are numbered from 0 as they come. Empty data is the end of that sender's stream.
Chunk = namedtuple("Chunk", "connection sender data")


class Forwarder(Service):
    """Passes each new connection on to the port `target`, `piece` bytes at a time at most."""

    def __init__(self, target, host=LOOPBACK, piece=MIB):
        self.target = target
        self.chunks = []
        self._piece = piece
        self._flowing = threading.Event()
        self._flowing.set()
        super().__init__(host)

    def sent_by(self, sender):
        return b"".join(chunk.data for chunk in self.chunks if chunk.sender == sender)

    def freeze(self):
        self._flowing.clear()

    def thaw(self):
        self._flowing.set()

    def cut(self):
        """Ends the connections so far."""
        for connection in list(self._accepted):
            hang_up(connection)

    def close(self):
        self.thaw()
        super().close()

    def serve(self, connection):
        with connect(self.target) as server:
            self._relay(self._accepted.index(connection), connection, server)

    def _relay(self, number, client, server):
        routes = {client: ("client", server), server: ("server", client)}
        while routes:
            for source in select.select(list(routes), [], [])[0]:
                self._flowing.wait()
                sender, destination = routes[source]
                data = source.recv(self._piece)
                self.chunks.append(Chunk(number, sender, data))
                if data:
                    destination.sendall(data)
                else:
                    destination.shutdown(socket.SHUT_WR)
                    del routes[source]


class TlsForwarder(Forwarder):
    """Stands in the middle: ends TLS under its own certificate, and records the plain text."""

    def __init__(self, target, certificate, host=LOOPBACK, alpn=()):
        self._front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._front.load_cert_chain(certificate.file, certificate.key_file)
        self._back = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._back.check_hostname = False
        self._back.verify_mode = ssl.CERT_NONE
        if alpn:
            self._front.set_alpn_protocols(alpn)
            self._back.set_alpn_protocols(alpn)
        super().__init__(target, host)

    def serve(self, connection):
        with (
            self._front.wrap_socket(connection.dup(), server_side=True) as client,
            self._back.wrap_socket(connect(self.target)) as server,
        ):
            self._relay(self._accepted.index(connection), client, server)
