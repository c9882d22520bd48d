"""A machine of one's own: a network with no way out, and private mounts and host name."""

import ctypes
import functools
import multiprocessing
import os
import shutil
import socket
import subprocess
import traceback
from pathlib import Path

import pytest

# An address of that machine which is not loopback.
REMOTE = "198.51.100.1"

_NEW_MOUNTS, _NEW_HOST_NAME, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x4000000, 0x10000000, 0x40000000
_IP = shutil.which("ip", path=f"{os.defpath}:/usr/sbin:/sbin") or "ip"


def enter():
    """Moves this process there. It must have only one thread."""
    user, group = os.getuid(), os.getgid()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(_NEW_USERS | _NEW_NETWORK | _NEW_MOUNTS | _NEW_HOST_NAME) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    socket.sethostname("example")
    subprocess.run([_IP, "link", "set", "lo", "up"], check=True)
    subprocess.run([_IP, "address", "add", f"{REMOTE}/32", "dev", "lo"], check=True)


def cover(path, replacement):
    """Only within an isolated test."""
    subprocess.run(["mount", "--bind", replacement, path], check=True)


def isolated(test):
    """Runs a test that takes `lab` in a child process which has entered such a machine."""

    def in_child(report, arguments):
        try:
            enter()
        except (OSError, subprocess.CalledProcessError) as error:
            report.send(("skip", f"cannot set up namespaces: {error}"))
            return
        try:
            with arguments["lab"]:
                test(**arguments)
            report.send(("pass", ""))
        except BaseException:  # noqa: BLE001 (the parent reports it)
            report.send(("fail", traceback.format_exc()))

    @functools.wraps(test)
    def in_parent(**arguments):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(
            target=in_child, args=(sender, arguments)
        )
        child.start()
        sender.close()
        outcome, text = receiver.recv()
        child.join()
        if outcome == "skip":
            pytest.skip(text)
        if outcome == "fail":
            pytest.fail(text, pytrace=False)

    return in_parent
