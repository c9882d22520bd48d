"""Commands, exit codes, config files, plugins and logs."""

import json

import pytest

from support.lab import COMPRESSED, NO_MUX, NO_TLS, PROXY_STARTED
from support.programs import CULVERT, run
from support.sockets import assert_echoes
from support.waiting import wait_until

each_side = pytest.mark.parametrize("side", ["server", "client"])


@each_side
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '\ufeff{\r\n// note\r\n"$schema": "x", "LOG": {"Level": "info"}}'),
        ("a.toml", '\ufeff# note\r\nLog.level = "info"\r\n'),
        ("json", '{"log": {"level": "info"}}'),
        ("toml", 'log.level = "info"'),
    ],
    ids=["json", "toml", "json_by_content", "toml_by_content"],
)
def test_verify_accepts_a_good_file(lab, side, name, text):
    done = run(CULVERT.path, side, "verify", "-c", lab.write(name, text))
    assert done.returncode == 0
    assert "syntax is ok" in done.stdout


@pytest.mark.parametrize("command", [["client"], ["client", "verify"]], ids=["run", "verify"])
def test_all_errors_come_at_once_with_their_lines_and_nothing_starts(lab, command):
    lines = ["[[proxies]]", 'name = "a"', "localPort = 1", "remotPort = 2", "local_port = 3"]
    lines += ["[log]", 'maxDays = "3"']
    config = lab.write("client.toml", "\n".join([f"serverPort = {lab.port()}", *lines]))
    done = run(CULVERT.path, *command, "-c", config)
    assert done.returncode == 1
    misspelt, snake_case, mistyped = done.stdout.splitlines()
    assert misspelt.startswith(f"{config}:5: ") and '"remotePort"' in misspelt
    assert snake_case.startswith(f"{config}:6: ") and '"localPort"' in snake_case
    assert mistyped.startswith(f"{config}:8: log.maxDays: expected an integer")


def test_a_key_given_twice_is_an_error(lab):
    config = lab.write("server.json", '{"bindPort": 1,\n"bindport": 2}')
    done = run(CULVERT.path, "server", "verify", "-c", config)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{config}:2: ")


@pytest.mark.parametrize(("side", "key"), [("server", "bindPort"), ("client", "serverAddr")])
def test_schema_prints_the_keys_of_the_core_and_the_plugins(side, key):
    done = run(CULVERT.path, "schema", side)
    assert done.returncode == 0
    keys = json.loads(done.stdout)["properties"]
    assert key in keys and "token" in keys["auth"]["properties"]


@pytest.mark.parametrize("words", ["", "dance", "server", "client --nonsense", "schema nobody"])
def test_bad_arguments_exit_1(words):
    done = run(CULVERT.path, *words.split())
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")


@each_side
def test_a_missing_file_is_named(lab, side):
    done = run(CULVERT.path, side, "-c", lab.folder / "missing.toml")
    assert done.returncode == 1
    assert "missing.toml" in done.stdout


def test_a_server_whose_port_is_taken_exits_1(lab):
    server = lab.start("server", {"bindAddr": "127.0.0.1", "bindPort": lab.listener().port})
    assert server.exit_status() == 1
    assert "in use" in server.log


def test_links_named_frps_and_frpc_run_toml_in_an_empty_environment(lab):
    def start(name, *lines):
        command = [
            CULVERT.link_as(lab.folder / name),
            "-c",
            lab.write(f"{name}-config", "\n".join(lines)),
        ]
        return lab.spawn(name, command, env={})

    port, proxy = lab.port(), lab.proxy()
    start("frps", 'bindAddr = "127.0.0.1"', f"bindPort = {port}").wait_for("started successfully")
    keys = [f"{key} = {json.dumps(value)}" for key, value in proxy.items()]
    start("frpc", f"serverPort = {port}", "[[proxies]]", *keys).wait_for(PROXY_STARTED)
    assert_echoes(lab.connect(proxy["remotePort"]))
    assert run(lab.folder / "frpc", "-v").stdout == "0.70.0\n"


def test_without_tcp_so_the_type_is_unknown_until_plugin_dirs_has_it(lab):
    install = CULVERT.copy_to(lab.folder / "install")
    elsewhere = lab.folder / "elsewhere"
    elsewhere.mkdir()
    (install.plugins / "tcp.so").rename(elsewhere / "tcp.so")
    server, proxy = lab.server(), lab.proxy()

    client = lab.start_client(server.port, [proxy], program=install)
    assert client.exit_status() == 1
    assert 'unknown proxy type "tcp"' in client.log

    lab.client(server.port, [proxy], {"pluginDirs": [elsewhere]}, install)
    assert_echoes(lab.connect(proxy["remotePort"]))


def test_a_plugin_is_mapped_only_when_it_is_needed(lab):
    server = lab.server(NO_MUX)
    assert not {"tcp.so", "compression.so", "transport-mux.so", "toml.so"} & server.mapped_files()
    client = lab.client(server.port, [lab.proxy(settings=COMPRESSED)], NO_MUX | NO_TLS)
    assert {"tcp.so", "compression.so"} <= server.mapped_files()
    assert "tls.so" not in client.mapped_files()


def test_the_log_may_go_to_a_file(lab):
    folder = lab.folder / "logs"
    folder.mkdir()
    settings = {"bindAddr": "127.0.0.1", "bindPort": lab.port(), "log.to": folder / "server.log"}
    server = lab.start("server", settings)
    wait_until(
        lambda: any("started successfully" in file.read_text() for file in folder.iterdir()),
        "the log file",
    )
    assert server.log == ""
    assert (folder / "server.log").exists()


def test_the_lines_that_scripts_count_come_once_for_each_event(lab):
    tunnel = lab.tunnel({"log.level": "info"})
    tunnel.client.stop()
    tunnel.server.wait_for("client exit success")
    for line in ["login to server success, get run id [", "[service] start proxy success"]:
        assert tunnel.client.log.count(line) == 1
    for line in [
        "frps tcp listen on",
        "client login info",
        "new proxy [service] type [tcp] success",
    ]:
        assert tunnel.server.log.count(line) == 1
    assert "[D]" not in tunnel.client.log + tunnel.server.log
