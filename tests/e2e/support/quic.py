"""What the tests of QUIC put between a client and a server, or send in a client's place."""

import os
import select
import struct
import threading

from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from support.datagrams import udp_socket
from support.sockets import LOOPBACK, MIB

_INITIAL_SALT = bytes.fromhex("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")


class Nat:
    """Carries one client's packets. Those for which `drops` is true are lost."""

    def __init__(self, server_port):
        self.drops = lambda packet: False
        self.to_client = []
        self._server = (LOOPBACK, server_port)
        self._inside = udp_socket()
        self._outsides = [udp_socket()]
        self.port = self._inside.getsockname()[1]
        self._closing = False
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def move(self, host):
        """The client gets another address, and the old one is dead."""
        self._outsides.append(udp_socket(host))

    def close(self):
        self._closing = True
        self._thread.join()
        for each in [self._inside, *self._outsides]:
            each.close()

    def _carry(self):
        client = None
        while not self._closing:
            outside = self._outsides[-1]
            for ready in select.select([self._inside, outside], [], [], 0.05)[0]:
                packet, sender = ready.recvfrom(MIB)
                if self.drops(packet):
                    continue
                if ready is outside:
                    self.to_client.append(packet)
                    self._inside.sendto(packet, client)
                else:
                    client = sender
                    self._outsides[-1].sendto(packet, self._server)


def is_retry(packet):
    return packet[0] & 0xB0 == 0xB0


def unfinished_hello():
    """A valid first packet, as in RFC 9001, with only the start of a ClientHello."""
    server_id = os.urandom(8)
    extract = hmac.HMAC(_INITIAL_SALT, hashes.SHA256())
    extract.update(server_id)
    secret = _expand(extract.finalize(), b"client in", 32)

    frames = b"\x06\x00\x04\x01\x00\x01\x00".ljust(1200, b"\0")
    length = struct.pack(">H", 0x4000 + 1 + len(frames) + 16)
    header = b"\xc0\0\0\0\1\x08" + server_id + b"\x08" + os.urandom(8) + b"\0" + length + b"\0"
    sealer = AESGCM(_expand(secret, b"quic key", 16))
    sealed = sealer.encrypt(_expand(secret, b"quic iv", 12), frames, header)
    masker = Cipher(algorithms.AES(_expand(secret, b"quic hp", 16)), modes.ECB())
    mask = masker.encryptor().update(sealed[3:19])
    return bytes([header[0] ^ (mask[0] & 0x0F)]) + header[1:-1] + mask[1:2] + sealed


def _expand(secret, label, size):
    info = struct.pack(">HB", size, 6 + len(label)) + b"tls13 " + label + b"\0"
    return HKDFExpand(hashes.SHA256(), size, info).derive(secret)
