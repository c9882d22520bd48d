"""Tokens that come from `culvert token`, from files and from commands."""

import re

from support.ends import new_pair, new_server
from support.lab import LOGGED_IN, NO_TOKEN, TOKEN
from support.oidc import OIDC, MockProvider
from support.programs import CULVERT, run

ALLOW = "--allow-unsafe=TokenSourceExec"


def from_shell(script):
    return {"type": "exec", "exec": {"command": "/bin/sh", "args": ["-c", script]}}


def start_allowing_commands(lab, end):
    end.process = lab.spawn(end.side, [*CULVERT.command(end.side), ALLOW, "-c", end.config])
    end.process.wait_for("started successfully" if end.side == "server" else LOGGED_IN)


def test_a_printed_token_is_strong_and_a_reload_takes_a_new_one(lab):
    first, second = (run(CULVERT.path, "token").stdout for _ in range(2))
    assert re.fullmatch("[0-9a-f]{64}\n", first) and first != second
    file = lab.write("token", first)
    source = {"auth.tokenSource": {"type": "file", "file": {"path": file}}}
    pair = new_pair(lab, NO_TOKEN | source).start()
    user = pair.served_user()

    file.write_text("")
    assert "it yields nothing" in pair.server.try_reload().error()
    file.write_text(second)
    report = pair.server.try_reload().text
    port = pair.server.settings["bindPort"]
    assert lab.start_client(port, settings={"auth.token": first.strip()}).exit_status() == 1
    lab.client(port, settings={"auth.token": second.strip()})
    user.close()
    for hidden in ["weak", first.strip(), second.strip()]:
        assert hidden not in pair.server.process.log + report


def test_a_command_runs_at_a_start_and_a_reload_and_for_no_check(lab):
    runs = lab.write("runs", "")
    source = from_shell(f"echo >>{runs}; echo {TOKEN}")
    server = new_server(lab, NO_TOKEN | {"auth.tokenSource": source})
    for words in [[], ["verify"]]:
        refused = server.command(*words)
        assert refused.returncode == 1 and ALLOW in refused.stdout
    assert server.command("--allow-unsafe=Other", "verify").returncode == 1
    assert server.command("--allow-unsafe", "TokenSourceExec", "verify").returncode == 0
    assert runs.read_text() == ""

    start_allowing_commands(lab, server)
    lab.client(server.settings["bindPort"])
    assert server.api.ask("PUT", "/api/config", server.text()).status == 200
    assert runs.read_text() == "\n"
    server.reload()
    assert runs.read_text() == "\n\n"


def test_a_reload_cannot_bring_a_command_in(lab):
    server = new_server(lab).start()
    trace = lab.folder / "ran"
    source = {"auth.tokenSource": from_shell(f": >{trace}; echo {TOKEN}")}
    assert ALLOW in server.try_reload(NO_TOKEN | source).error()
    assert not trace.exists()


def test_a_command_yields_an_oidc_token(lab):
    provider = lab.own_to_the_last(MockProvider())
    source = {"auth.oidc.tokenSource": from_shell(f"echo {provider.token()}")}
    pair = new_pair(lab, OIDC, server=provider.server, client=source)
    assert ALLOW in pair.client.command("verify").stdout
    pair.server.start()
    start_allowing_commands(lab, pair.client)
