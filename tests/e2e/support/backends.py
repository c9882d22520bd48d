"""Local services."""

import socket
import threading
from contextlib import suppress

from support.sockets import LOOPBACK, MIB, hang_up
from support.waiting import PATIENCE


class Listener:
    """A service whose connections the test accepts and drives itself."""

    def __init__(self, host=LOOPBACK, port=0):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family, backlog=1024)
        self._socket.settimeout(PATIENCE)
        self._accepted = []
        self.port = self._socket.getsockname()[1]

    def accept(self):
        connection, _ = self._socket.accept()
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._accepted.append(connection)
        return connection

    def stop_listening(self):
        """The connections that it has go on."""
        hang_up(self._socket)
        self._socket.close()

    def close(self):
        for each in [self._socket, *self._accepted]:
            hang_up(each)
            each.close()


class Service(Listener):
    """Runs `serve` for each connection, on a thread of its own."""

    def __init__(self, host=LOOPBACK, port=0):
        super().__init__(host, port)
        self._socket.settimeout(None)
        threading.Thread(target=self._accept_all, daemon=True).start()

    def serve(self, connection):
        raise NotImplementedError

    def _accept_all(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._run, args=[self.accept()], daemon=True).start()

    def _run(self, connection):
        # A socket that the test closes under `select` makes it raise ValueError.
        with suppress(OSError, ValueError), connection:
            connection.settimeout(None)
            self.serve(connection)


class Echo(Service):
    def serve(self, connection):
        while data := connection.recv(MIB):
            connection.sendall(data)
