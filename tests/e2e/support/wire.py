"""frp's messages and its cipher, written apart from Culvert's own."""

import hashlib
import json
import os
import struct
import time

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from support.sockets import read_exactly

HEADER = struct.Struct(">cq")
TYPES = {
    "Login": b"o",
    "LoginResp": b"1",
    "NewProxy": b"p",
    "NewProxyResp": b"2",
    "CloseProxy": b"c",
    "NewWorkConn": b"w",
    "ReqWorkConn": b"r",
    "StartWorkConn": b"s",
    "NewVisitorConn": b"v",
    "NewVisitorConnResp": b"3",
    "Ping": b"h",
    "Pong": b"4",
    "NatHoleVisitor": b"i",
    "NatHoleClient": b"n",
    "NatHoleResp": b"m",
    "NatHoleSid": b"5",
    "NatHoleReport": b"6",
}
NAMES = {code: name for name, code in TYPES.items()}


def frame(code, body):
    return HEADER.pack(code, len(body)) + body


def encode(name, **fields):
    return frame(TYPES[name], json.dumps(fields).encode())


def credentials(token, timestamp=None):
    timestamp = timestamp or int(time.time())
    key = hashlib.md5(f"{token}{timestamp}".encode()).hexdigest()
    return {"privilege_key": key, "timestamp": timestamp}


def signature(secret_key):
    made = credentials(secret_key)
    return {"sign_key": made["privilege_key"], "timestamp": made["timestamp"]}


def cipher_key(secret):
    return algorithms.AES(hashlib.pbkdf2_hmac("sha1", secret.encode(), b"frp", 64, 16))


class Encrypted:
    """AES-128-CFB over a stream. Each direction's IV comes just before its first data."""

    def __init__(self, stream, secret):
        self._stream = stream
        self._key = cipher_key(secret)
        self._encryptor = self._decryptor = None

    def sendall(self, data):
        iv = b""
        if not self._encryptor:
            iv = os.urandom(16)
            self._encryptor = Cipher(self._key, modes.CFB(iv)).encryptor()
        self._stream.sendall(iv + self._encryptor.update(data))

    def recv(self, size):
        if not self._decryptor:
            try:
                iv = read_exactly(self._stream, 16)
            except EOFError:
                return b""
            self._decryptor = Cipher(self._key, modes.CFB(iv)).decryptor()
        return self._decryptor.update(self._stream.recv(size))

    def close(self):
        self._stream.close()


class Channel:
    """A logical connection: messages, and whatever bytes follow them."""

    def __init__(self, stream):
        self.stream = stream

    def encrypt(self, secret):
        self.stream = Encrypted(self.stream, secret)

    def send(self, name, **fields):
        self.sendall(encode(name, **fields))

    def receive(self):
        code, size = HEADER.unpack(read_exactly(self, HEADER.size))
        return NAMES[code], json.loads(read_exactly(self, size))

    def expect(self, expected):
        name, fields = self.receive()
        assert name == expected
        return fields

    def sendall(self, data):
        self.stream.sendall(data)

    def recv(self, size):
        return self.stream.recv(size)

    def close(self):
        self.stream.close()
