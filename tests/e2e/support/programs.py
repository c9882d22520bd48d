"""Where the programs are: Culvert in CULVERT_BUILD, and stock frp in CULVERT_PEERS."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from support.waiting import PATIENCE

REPOSITORY = Path(__file__).resolve().parents[3]
PEERS = os.environ.get("CULVERT_PEERS")

# All that a program inherits, so that a setting such as http_proxy cannot lead it elsewhere.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def assert_no_sanitizer_report(output):
    assert "Sanitizer" not in output and "runtime error:" not in output, output


def run(*command, env=ENVIRONMENT, patience=PATIENCE, cwd=None):
    """Runs a command to its end."""
    done = subprocess.run(
        command, env=env, cwd=cwd, capture_output=True, text=True, timeout=patience, check=False
    )
    assert_no_sanitizer_report(done.stdout + done.stderr)
    return done


@dataclass(frozen=True)
class Culvert:
    root: Path
    is_ours = True

    @property
    def path(self):
        return self.root / "bin/culvert"

    @property
    def plugins(self):
        return self.root / "lib/culvert/plugins"

    @cached_property
    def is_sanitized(self):
        image = self.path.read_bytes()
        return b"__asan_init" in image or b"__tsan_init" in image

    def command(self, side):
        return [self.path, side]

    def defaults(self, side):
        return {"threads": 2}

    def copy_to(self, root):
        copy = Culvert(root)
        shutil.copytree(self.plugins, copy.plugins)
        copy.path.parent.mkdir()
        shutil.copy(self.path, copy.path)
        return copy

    def link_as(self, link):
        link.symlink_to(self.path)
        return link


class Frp:
    is_ours = False

    def path(self, name):
        return Path(PEERS, name).resolve()

    def command(self, side):
        return [self.path("frps" if side == "server" else "frpc")]

    def defaults(self, side):
        # frpc's own default is a public host.
        return {"natHoleStunServer": "127.0.0.1:3478"} if side == "client" else {}


CULVERT = Culvert(Path(os.environ.get("CULVERT_BUILD", REPOSITORY / "build/release")).resolve())
FRP = Frp()

needs_frp = pytest.mark.skipif(not PEERS, reason="CULVERT_PEERS names no folder with stock frp")
