"""A reload as one transaction, on either end: what asks for it, what it says, and how it fails."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.api import Api
from support.crowd import Crowd
from support.ends import RELOAD_FAILED, RELOADED, named_proxies, new_client, new_pair
from support.programs import CULVERT, run
from support.sockets import assert_echoes, is_echoing, is_refused
from support.waiting import wait_until

HARMLESS = {"drainTimeout": 11}


def by_command(*words):
    def trigger(end):
        done = run(CULVERT.path, *(word.format(side=end.side) for word in words), "-c", end.config)
        assert done.returncode == 0 and done.stdout.startswith(RELOADED), done.stdout

    return trigger


TRIGGERS = {
    "command": by_command("{side}", "reload"),
    "admin_command_of_side": by_command("{side}", "admin", "reload"),
    "admin_command": by_command("admin", "reload"),
    "api": lambda end: end.api.get("/api/reload").result(),
    "sighup": lambda end: end.process.signal(signal.SIGHUP),
}


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_each_trigger_applies_the_file_on_both_ends(lab, trigger):
    pair = new_pair(lab).start()
    port = lab.port()
    pair.client.edit({"proxies": [pair.proxy | {"remotePort": port}]})
    TRIGGERS[trigger](pair.client)
    wait_until(lambda: is_echoing(port), "the proxy to move")

    pair.server.edit({"allowPorts": [{"single": pair.port}]})
    TRIGGERS[trigger](pair.server)
    wait_until(lambda: is_refused(port), "the forbidden port to close")


def edited_client(lab):
    """A client whose file now has one proxy of each fate."""
    kept, changed, removed, added = named_proxies(lab, "web", "ssh", "old", "new")
    client = new_pair(lab, proxies=[kept, changed, removed]).start().client
    client.edit(HARMLESS | {"proxies": [added, changed | {"remotePort": lab.port()}, kept]})
    return client


PLAN = [
    "  proxies added: new",
    "  proxies changed: ssh",
    "  proxies removed: old",
    "  proxies kept: web",
    "  keys changed: drainTimeout",
]


def test_the_command_prints_what_became_of_each_proxy(lab):
    client = edited_client(lab)
    assert client.command("reload").stdout.splitlines() == [RELOADED, *PLAN]
    assert set(client.status()) == {"new", "ssh", "web"}


def test_a_dry_run_prints_the_plan_and_changes_nothing(lab):
    client = edited_client(lab)
    before = client.status()
    printed = client.command("reload", "--dry-run").stdout
    assert printed.splitlines() == ["dry run: nothing was changed", *PLAN]
    assert client.status() == before
    assert client.command("reload").stdout.splitlines() == [RELOADED, *PLAN]


def test_the_plan_is_also_given_as_json(lab):
    report = json.loads(edited_client(lab).command("reload", "--json").stdout)
    fates = {"added": ["new"], "changed": ["ssh"], "removed": ["old"], "kept": ["web"]}
    assert report["proxies"] == fates
    assert report["changedKeys"] == ["drainTimeout"]
    assert not report["dryRun"] and not report["newLogin"]


def test_a_misspelt_dry_run_is_not_taken_for_a_real_one(lab):
    client = edited_client(lab)
    assert "dryRun" in client.try_reload(query="dryRun=yes").error()
    assert "old" in client.status()


def test_a_proxy_that_the_server_refuses_is_named_and_retried(lab):
    pair = new_pair(lab).start()
    squatter = lab.listener()
    late = pair.proxy | {"name": "late", "remotePort": squatter.port}
    pair.client.edit({"proxies": [pair.proxy, late]})
    assert "proxy refused: late: port unavailable" in pair.client.command("reload").stdout
    squatter.close()
    wait_until(lambda: is_echoing(squatter.port), "the proxy to start by itself")


def test_an_invalid_file_gives_every_error_and_changes_nothing(lab):
    first, second, added = named_proxies(lab, "first", "second", "added")
    pair = new_pair(lab, proxies=[first, second]).start()
    user, before = pair.served_user(), pair.client.status()
    faulty = [first | {"remotePort": 70000}, second | {"type": "pigeon"}, added]
    answer = pair.client.try_reload({"log.level": "loud", "proxies": faulty})
    done = pair.client.command("reload")

    assert done.returncode == 1
    for told in [answer.error(), done.stdout]:
        for key in ["log.level", "proxies[0].remotePort", "proxies[1].type"]:
            assert key in told
    assert pair.client.status() == before
    assert is_refused(added["remotePort"]) and is_echoing(pair.port)
    assert_echoes(user)


@pytest.mark.parametrize(
    "spoil",
    [lambda file: file.write_text(file.read_text()[:-20]), lambda file: file.unlink()],
    ids=["cut_short", "missing"],
)
def test_a_file_that_cannot_be_read_changes_nothing(lab, side, spoil):
    pair = new_pair(lab).start()
    end = pair.end(side)
    spoil(end.config)
    assert end.config.name in end.api.get("/api/reload").error()
    end.process.signal(signal.SIGHUP)
    end.process.wait_for(RELOAD_FAILED, times=2)
    assert is_echoing(pair.port)
    assert end.reload()["changedKeys"] == []


def test_the_api_is_strict_only_on_request(lab, side):
    end = new_pair(lab).start().end(side)
    end.edit({"colour": "blue"})
    assert "colour" in end.api.get("/api/reload?strictConfig=true").error()
    for query in ["", "?strictConfig=false"]:
        assert "colour" in end.api.get(f"/api/reload{query}").result()["warnings"][0]


def test_the_command_is_strict_unless_told_otherwise(lab, side):
    end = new_pair(lab).start().end(side)
    end.edit({"colour": "blue"})
    strict, lenient = end.command("reload"), end.command("reload", "--strict_config=false")
    assert strict.returncode == 1 and "colour" in strict.stdout
    assert lenient.returncode == 0 and "WARNING" in lenient.stdout and "colour" in lenient.stdout


def test_a_busy_bind_port_rolls_the_whole_reload_back(lab):
    pair = new_pair(lab).start()
    original, web_port = dict(pair.server.settings), lab.port()
    changes = {
        "bindPort": lab.listener().port,
        "webServer.port": web_port,
        "auth.token": "another token, never in force",
        "allowPorts": [{"single": 1}],
    }
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        assert str(changes["bindPort"]) in pair.server.try_reload(changes).error(500)
    assert is_refused(web_port)
    assert (
        new_client(lab, pair.server, settings={"serverPort": original["bindPort"]}).start().logins
    )

    pair.server.settings = original
    assert pair.server.reload()["changedKeys"] == []


@pytest.mark.parametrize(
    ("side", "closing"),
    [("server", {"allowPorts": [{"single": 1}]}), ("client", {"proxies": []})],
    ids=["server", "client"],
)
def test_a_busy_web_port_rolls_the_whole_reload_back(lab, side, closing):
    pair = new_pair(lab).start()
    end = pair.end(side)
    answer = end.try_reload(closing | {"webServer.port": lab.listener().port})
    assert "webServer" in answer.error(500)
    assert end.status()["service"]["status"] == "running"
    assert is_echoing(pair.port)


def test_the_web_server_moves_and_still_answers_the_request_that_moved_it(lab, side):
    end = new_pair(lab).start().end(side)
    moved = Api(lab.port())
    assert end.reload({"webServer.port": moved.port})["changedKeys"] == ["webServer.port"]
    assert moved.get("/healthz").status == 200
    assert is_refused(end.api.port)


def test_the_log_moves_to_a_file(lab, side):
    end = new_pair(lab).start().end(side)
    file = end.folder / "moved.log"
    end.reload({"log.to": file})
    wait_until(lambda: file.exists() and RELOADED in file.read_text(), "the log to move")


def test_threads_is_named_as_needing_a_restart_until_it_is_changed_back(lab, side):
    end = new_pair(lab).start().end(side)
    threads = end.settings["threads"]
    assert end.reload({"threads": threads + 1})["needsRestart"] == ["threads"]
    assert "needs a restart: threads" in end.command("reload").stdout
    assert end.reload({"threads": threads})["needsRestart"] == []


def test_reloads_that_come_together_apply_a_change_once(lab, side):
    end = new_pair(lab).start().end(side)
    end.edit(HARMLESS)
    with ThreadPoolExecutor(6) as callers:
        answers = list(callers.map(end.api.get, ["/api/reload"] * 6))
    assert [key for each in answers for key in each.result()["changedKeys"]] == ["drainTimeout"]
