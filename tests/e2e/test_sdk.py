"""An outsider's way: build against an install, drop the plugin into a live tunnel, and use it."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from support.lab import LOGGED_IN, PROXY_STARTED, TOKEN
from support.programs import CULVERT, REPOSITORY, Culvert, run
from support.sockets import (
    KIB,
    LOOPBACK,
    MIB,
    assert_carries,
    assert_echoes,
    assert_receives,
    payload,
    read_exactly,
)

pytestmark = pytest.mark.skipif(CULVERT.is_sanitized, reason="outsiders use a release build")

# The distribution's tools come first: its Rust is the oldest that the template supports.
TOOLS = {"PATH": f"/usr/bin:{os.environ['PATH']}"}
BUILD_PATIENCE = 300


def succeed(*command, cwd=None):
    done = run(*command, env=TOOLS, patience=BUILD_PATIENCE, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    succeed("cmake", "--install", CULVERT.root, "--prefix", prefix)
    return Culvert(prefix)


class End:
    """A running server or client with a plugin folder of its own."""

    def __init__(self, lab, program, side, config):
        self._command = program.command(side)
        self._plugins = lab.folder / f"{side}-{lab.port()}"
        self._plugins.mkdir()
        self._file = self._plugins.with_suffix(".json")
        self._config = {
            "threads": 2,
            "auth": {"token": TOKEN},
            "pluginDirs": [str(self._plugins)],
            "webServer": {"port": lab.port()},
        }
        self._write(config)
        self.process = lab.spawn(side, [*self._command, "-c", self._file])

    def drop_in(self, plugin, changes=None):
        shutil.copy(plugin, self._plugins)
        self._write(changes or {})
        succeed(*self._command, "reload", "-c", self._file)

    def _write(self, changes):
        self._config |= changes
        self._file.write_text(json.dumps(self._config))


class Site:
    """A server, and clients that each start with one `tcp` proxy to an echo service."""

    def __init__(self, lab, program):
        self._lab = lab
        self._program = program
        self._port = lab.port()
        self.server = End(lab, program, "server", {"bindAddr": LOOPBACK, "bindPort": self._port})
        self.server.process.wait_for("frps started successfully")

    def client(self, user="ann"):
        proxy = self._lab.proxy()
        config = {"serverPort": self._port, "user": user, "proxies": [proxy]}
        client = End(self._lab, self._program, "client", config)
        client.process.wait_for(PROXY_STARTED)
        return client, proxy


@pytest.fixture
def site(lab, installed):
    return Site(lab, installed)


@contextmanager
def traffic(lab, proxy):
    """One connection that must echo every byte for as long as the block runs."""
    done = threading.Event()

    def keep_talking(user):
        while not done.wait(0.005):
            assert_echoes(user, payload(16 * KIB))
        assert_echoes(user)
        user.close()

    user = lab.connect(proxy["remotePort"])
    assert_echoes(user)
    with ThreadPoolExecutor(1) as background:
        talking = background.submit(keep_talking, user)
        try:
            yield
        finally:
            done.set()
        talking.result()


def build_example(name, installed, folder):
    """Only the plugin: ctest runs the examples' own tests."""
    source = installed.root / "share/culvert/examples" / name
    succeed("cmake", "-S", source, "-B", folder / name, f"-DCMAKE_PREFIX_PATH={installed.root}")
    succeed("cmake", "--build", folder / name, "--target", "plugin")
    return folder / name / f"{name}.so"


@pytest.mark.parametrize("language", ["c", "cpp", "rust"])
def test_a_new_plugin_passes_its_test_and_works_at_once(lab, installed, site, language):
    generate = [installed.path, "plugins", "new", "my-proxy", "--lang", language]
    advice = re.findall(r"^    (.+)", succeed(*generate, cwd=lab.folder), re.MULTILINE)
    output = succeed("bash", "-ec", "\n".join(advice), cwd=lab.folder)
    assert re.search(r"100% tests passed|ok\. [1-9]\d* passed", output)
    plugin = lab.folder / "plugins/my-proxy.so"

    client, old = site.client()
    new = lab.proxy(settings={"name": "new", "type": "my-proxy"})
    with traffic(lab, old):
        site.server.drop_in(plugin)
        client.drop_in(plugin, {"proxies": [old, new]})
        assert_echoes(lab.connect(new["remotePort"]), payload(MIB))
    assert client.process.log.count(LOGGED_IN) == 1


@pytest.mark.parametrize("name", ["", "../up", "a/b", "Upper", "9lives", 'quo"te', "x" * 33])
def test_a_bad_name_is_refused(tmp_path, name):
    (folder := tmp_path / "here").mkdir()
    done = run(CULVERT.path, "plugins", "new", name, cwd=folder)
    assert done.returncode == 1
    assert "starts with a letter" in done.stdout
    assert list(tmp_path.rglob("*")) == [folder]


def test_an_existing_folder_is_left_alone(tmp_path):
    succeed(CULVERT.path, "plugins", "new", "mine", cwd=tmp_path)
    (source := tmp_path / "mine/plugin.cpp").write_text("my work")
    done = run(CULVERT.path, "plugins", "new", "mine", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "mine already exists\n")
    assert source.read_text() == "my work"


def handshake(address):
    packet = b"\x00\x82\x06" + bytes([len(address)]) + address + b"\x63\xdd\x02"
    return bytes([len(packet)]) + packet


def test_game_servers_behind_two_clients_share_a_port(lab, installed, site):
    plugin = build_example("minecraft", installed, lab.folder)
    site.server.drop_in(plugin)
    port = lab.port()
    games = {name: lab.listener() for name in ["red", "blue"]}
    for name, game in games.items():
        keys = {"type": "minecraft", "remotePort": port, "hostNames": [f"{name}.example.com"]}
        client, _ = site.client(user=name)
        client.drop_in(plugin, {"proxies": [lab.proxy(game.port, keys | {"name": "game"})]})

    for name, address in [("red", b"red.example.com"), ("blue", b"Blue.Example.com.\0FML3\0")]:
        player = lab.connect(port)
        for byte in handshake(address):
            player.sendall(bytes([byte]))
        game = games[name].accept()
        assert_receives(game, handshake(address))
        assert_carries(game, player, payload(MIB))

    stranger = lab.connect(port)
    stranger.sendall(handshake(b"green.example.com"))
    with pytest.raises(ConnectionResetError):
        read_exactly(stranger, 1)


def test_both_ends_switch_to_a_new_auth_method(lab, installed, site):
    plugin = build_example("auth-password", installed, lab.folder)
    (ann, proxy), (bob, _) = site.client("ann"), site.client("bob")
    method = {"method": "password"}
    with traffic(lab, proxy):
        site.server.drop_in(plugin, {"auth": method | {"users": {"ann": "apple", "bob": "berry"}}})
        ann.drop_in(plugin, {"auth": method | {"password": "apple"}})
        ann.process.wait_for(PROXY_STARTED, times=2)
        assert_echoes(lab.connect(proxy["remotePort"]), payload(MIB))

        bob.drop_in(plugin, {"auth": method | {"password": "apple"}})
        bob.process.wait_for("unknown user or wrong password")


def test_both_ends_switch_to_a_new_transport(lab, installed, site):
    plugin = build_example("transport-masked", installed, lab.folder)
    client, proxy = site.client()
    port = lab.port()
    with traffic(lab, proxy):
        site.server.drop_in(plugin, {"maskedBindPort": port})
        client.drop_in(plugin, {"serverPort": port, "transport": {"protocol": "masked"}})
        client.process.wait_for(PROXY_STARTED, times=2)
        assert_echoes(lab.connect(proxy["remotePort"]), payload(8 * MIB))


def test_the_tutorial_does_what_it_says(lab, installed):
    page = (REPOSITORY / "docs/plugins.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    for port in ["6000", "6001", "7000", "7400", "7500", "8080"]:
        script = re.sub(rf"\b{port}\b", str(lab.port()), script)
    (folder := lab.folder / "tutorial").mkdir()

    # In a process group of its own, so that a failure leaves no background job behind.
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=folder,
        env={"PATH": f"{installed.path.parent}:{TOOLS['PATH']}"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            status = shell.wait(BUILD_PATIENCE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output = shell.stdout.read()
    assert status == 0, output
    assert output.count("Hello through the tunnel.") == 3
    assert output.endswith("Turned away.\n")
