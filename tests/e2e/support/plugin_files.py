"""Plugins as files to copy around: the bundled ones, and the variants of `plugins/stamp`."""

from support.ends import new_pair
from support.programs import CULVERT
from support.sockets import read_exactly

STAMPED = {"type": "stamp"}


def stamp(variant="first"):
    return (CULVERT.root / "tests/e2e/plugins" / variant / "stamp.so").read_bytes()


def bundled(name, revision=0):
    """The loader ignores bytes behind the end, while to a reload they make another version."""
    return (CULVERT.plugins / f"{name}.so").read_bytes() + bytes(revision)


def install(folder, name, image):
    """As `cp` does it: a file that is there is overwritten in place."""
    path = folder / f"{name}.so"
    path.touch(0o755)
    path.write_bytes(image)
    return path


def stamp_pair(lab, both=None, *, variant="first", proxies=None):
    """Both ends run with the plugin, by default for their only proxy."""
    pair = new_pair(lab, both, proxies=proxies or [lab.proxy(settings=STAMPED)])
    for end in pair.ends:
        install(end.plugin_dir, "stamp", stamp(variant))
    return pair.start()


def stamps_on(user):
    """The version that carries this connection on each side."""
    user.sendall(b"SC")
    server, client = read_exactly(user, 2).decode()
    return {"server": int(server), "client": int(client)}
