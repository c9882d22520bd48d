"""What may stand between a client and its server: proxies to dial through, and a DNS server."""

import base64
import ipaddress
import socket
import ssl
import struct
import threading
from contextlib import suppress

from support.forwarder import Forwarder
from support.named import read_through
from support.sockets import LOOPBACK, connect, hang_up, read_exactly


class DialProxy(Forwarder):
    """Notes the place that it is asked for, and always connects to the port `target`."""

    scheme = ""

    def __init__(self, target, credentials=None):
        self.asked = []
        self._credentials = credentials
        super().__init__(target)

    def url(self, userinfo=""):
        return f"{self.scheme}://{userinfo}{LOOPBACK}:{self.port}"

    def admit(self, client):
        raise NotImplementedError

    def serve(self, connection):
        with suppress(EOFError):
            if self.admit(connection):
                with connect(self.target) as server:
                    self._relay(0, connection, server)


class HttpProxy(DialProxy):
    scheme = "http"

    def admit(self, client):
        head = read_through(client, b"\r\n\r\n")
        if self._credentials and base64.b64encode(":".join(self._credentials).encode()) not in head:
            client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return False
        self.asked.append(head.split()[1].decode())
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        return True


class HttpsProxy(HttpProxy):
    scheme = "https"

    def __init__(self, target, certificate, credentials=None):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(certificate.file, certificate.key_file)
        super().__init__(target, credentials)

    def serve(self, connection):
        with self._context.wrap_socket(connection.dup(), server_side=True) as client:
            super().serve(client)


class SocksProxy(DialProxy):
    scheme = "socks5"

    def admit(self, client):
        def counted():
            return read_exactly(client, read_exactly(client, 1)[0])

        read_exactly(client, 1)
        counted()
        client.sendall(b"\5\2" if self._credentials else b"\5\0")
        if self._credentials:
            read_exactly(client, 1)
            is_right = (counted().decode(), counted().decode()) == self._credentials
            client.sendall(b"\1\0" if is_right else b"\1\1")
            if not is_right:
                return False
        is_name = read_exactly(client, 4)[3] == 3
        host = counted().decode() if is_name else socket.inet_ntoa(read_exactly(client, 4))
        self.asked.append(f"{host}:{int.from_bytes(read_exactly(client, 2))}")
        client.sendall(b"\5\0\0\1" + bytes(6))
        return True


class DnsServer:
    """Answers from `records`, which has a list of addresses for each name."""

    def __init__(self, records):
        self.records = records
        self.asked = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self.settings = {"dnsServer": f"{LOOPBACK}:{self._socket.getsockname()[1]}"}
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        hang_up(self._socket)
        self._socket.close()

    def _serve(self):
        with suppress(OSError):
            while (received := self._socket.recvfrom(512))[0]:
                self._socket.sendto(self._answer(received[0]), received[1])

    def _answer(self, query):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        name, kind = ".".join(labels), int.from_bytes(query[at + 1 : at + 3])
        self.asked.append(name)
        known = [ipaddress.ip_address(each).packed for each in self.records.get(name, [])]
        found = [each for each in known if len(each) == {1: 4, 28: 16}[kind]]
        head = query[:2] + struct.pack("!5H", 0x8180 if known else 0x8183, 1, len(found), 0, 0)
        records = [struct.pack("!3HIH", 0xC00C, kind, 1, 0, len(each)) + each for each in found]
        return head + query[12 : at + 5] + b"".join(records)
