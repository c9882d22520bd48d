"""Sessions between stock frpc and frps 0.70.0, as `record` saw them.

A line of a `.hex` file is a connection's number, the sender and the bytes; no bytes is the end of
that stream. The line `user` marks the moment at which a user connected.
"""

from pathlib import Path

from support.forwarder import Chunk
from support.lab import COMPRESSED, ENCRYPTED, NO_MUX

# Settings for both ends, and for the proxy.
SCENES = {"plain": (NO_MUX, {}), "mux": ({}, {}), "layered": (NO_MUX, ENCRYPTED | COMPRESSED)}
REQUEST = b"ping " * 40
REPLY = b"pong " * 40

_USER = "user\n"


def save(scene, *halves):
    texts = ["".join(map(_line, half)) for half in halves]
    _path(scene).write_text(_USER.join(texts))


def load(scene):
    """The chunks before the user came, and those after."""
    return [[*map(_chunk, half.splitlines())] for half in _path(scene).read_text().split(_USER)]


def _path(scene):
    return Path(__file__).with_name(f"{scene}.hex")


def _line(chunk):
    return f"{chunk.connection} {chunk.sender} {chunk.data.hex()}".strip() + "\n"


def _chunk(line):
    connection, sender, *digits = line.split()
    return Chunk(int(connection), sender, bytes.fromhex("".join(digits)))
