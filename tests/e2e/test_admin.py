"""The admin API's routes, and the commands that call them."""

import json
import re
import stat
from contextlib import closing

import pytest

from support.ends import named_proxies, new_pair, new_server
from support.programs import CULVERT
from support.sockets import LOOPBACK, assert_echoes, is_echoing, is_refused
from support.waiting import wait_until


@pytest.fixture
def end(lab, side):
    return new_pair(lab).start().end(side)


def test_a_clients_status_has_frps_shape(lab):
    running, refused = named_proxies(lab, "running", "refused")
    client = new_pair(lab, proxies=[running]).start().client
    client.reload({"proxies": [running, refused | {"remotePort": lab.listener().port}]})
    shared = {"type": "tcp", "plugin": "", "local_addr": f"{LOOPBACK}:{running['localPort']}"}
    public = f"{LOOPBACK}:{running['remotePort']}"
    failed = {"status": "start error", "err": "port unavailable", "remote_addr": ""}
    assert client.api.get("/api/status").result() == {
        "tcp": [
            shared | {"name": "refused"} | failed,
            shared | {"name": "running", "status": "running", "err": "", "remote_addr": public},
        ]
    }


def test_the_status_command_prints_a_table_or_json(end):
    lines = end.command("status").stdout.splitlines()
    assert lines[:3] == ["Proxy Status...", "", "TCP"]
    assert lines[3].split() == ["Name", "Status", "LocalAddr", "Plugin", "RemoteAddr", "Error"]
    assert re.match(r"service +running .*:\d+$", lines[4])
    assert json.loads(end.command("status", "--json").stdout) == end.api.get("/api/status").json


def test_stop_lets_connections_finish(lab, side):
    pair = new_pair(lab, {"drainTimeout": 60}).start()
    end, user = pair.end(side), pair.served_user()
    done = end.command("stop")
    assert (done.returncode, done.stdout) == (0, "stop success\n")
    wait_until(lambda: is_refused(pair.port), "the public port to close")
    assert_echoes(user)
    user.close()
    assert end.process.exit_status() == 0


def test_stop_answers_in_json_on_request(lab):
    server = new_server(lab).start()
    assert json.loads(server.command("admin", "stop", "--json").stdout) == {}
    assert server.process.exit_status() == 0


def test_a_failed_command_gives_its_error_in_json_on_request(lab):
    server = new_server(lab).start()
    server.edit({"log.level": "loud"})
    done = server.command("reload", "--json")
    assert done.returncode == 1 and "log.level" in json.loads(done.stdout)["Msg"]


@pytest.mark.parametrize("command", ["reload", "status", "stop"])
def test_a_command_fails_when_nothing_runs(lab, command):
    server = new_server(lab)
    done = server.command(command)
    assert done.returncode == 1 and str(server.api.port) in done.stdout


def test_a_command_needs_a_web_port(lab):
    done = new_server(lab, {"webServer.port": 0}).command("status")
    assert done.returncode == 1 and "web server port should be set" in done.stdout


def test_a_command_gives_up_after_its_timeout(lab):
    silent = new_server(lab, {"webServer.port": lab.listener().port})
    done = silent.command("status", "--api-timeout", "100ms")
    assert done.returncode == 1 and "no answer in time" in done.stdout


def test_the_config_is_read_and_written_without_a_reload(end):
    assert end.api.get("/api/config").text == end.config.read_text()
    text = end.text({"drainTimeout": 11})
    assert end.api.ask("PUT", "/api/config", text).status == 200
    assert end.config.read_text() == end.api.get("/api/config").text == text
    assert end.api.get("/api/reload").result()["changedKeys"] == ["drainTimeout"]


def test_a_config_is_replaced_whole_and_keeps_its_mode_and_its_link(lab):
    server = new_server(lab)
    target = server.config.rename(server.folder / "target.json")
    target.chmod(0o640)
    server.config.symlink_to(target)
    files, text = set(server.start().folder.iterdir()), server.text({"drainTimeout": 11})
    with target.open() as early_reader:
        assert server.api.ask("PUT", "/api/config", text).status == 200
        assert early_reader.read() == server.text()
    assert target.read_text() == text and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert server.config.is_symlink() and set(server.folder.iterdir()) == files


def test_an_invalid_config_is_not_written(end):
    faults = {"": "empty", "{": end.config.name, end.text({"log.level": "loud"}): "log.level"}
    for text, complaint in faults.items():
        assert complaint in end.api.ask("PUT", "/api/config", text).error()
    assert end.config.read_text() == end.text()


def test_the_plugins_are_listed_with_their_files_and_states(end):
    listed = {each["name"]: each for each in end.api.get("/api/plugins").result()["plugins"]}
    assert set(listed) == {file.stem for file in CULVERT.plugins.glob("*.so")}
    assert listed["tcp"]["path"] == str(CULVERT.plugins / "tcp.so")
    assert listed["tcp"]["provides"] == [{"interface": "culvert.proxy/1", "name": "tcp"}]
    assert (listed["tcp"]["state"], listed["compression"]["state"]) == ("loaded", "available")


def test_unknown_paths_and_wrong_methods_are_answered_as_in_frp(lab):
    api = new_server(lab).start().api
    unknown = api.get("/api/nothing")
    assert (unknown.status, unknown.text) == (404, "404 page not found\n")
    for method, path in [("GET", "/api/stop"), ("POST", "/api/reload"), ("DELETE", "/api/config")]:
        wrong = api.ask(method, path)
        assert (wrong.status, wrong.text) == (405, "")


def test_one_connection_carries_requests_across_a_reload(end):
    with closing(end.api.connect()) as connection:
        for path in ["/api/status", "/api/reload", "/healthz"]:
            connection.request("GET", path)
            response = connection.getresponse()
            response.read()
            assert response.status == 200 and not response.will_close


def test_a_request_that_is_not_http_harms_nothing(lab):
    pair = new_pair(lab).start()
    caller = lab.connect(pair.server.api.port)
    caller.sendall(b"\x00 nonsense\r\n\r\n")
    assert caller.makefile("rb").readline().startswith(b"HTTP/1.1 400")
    assert pair.server.status() and is_echoing(pair.port)
