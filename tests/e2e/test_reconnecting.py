"""A client finds its way back, and takes nothing from a client that is alive."""

import re

import pytest

from support.forwarder import Forwarder
from support.lab import LOGGED_IN, NO_TLS, PROXY_STARTED
from support.namespace import cover, isolated
from support.scripted import ScriptedClient, ScriptedServer
from support.sockets import assert_echoes, assert_ends, is_echoing, is_refused
from support.waiting import takes, wait_until

FAILED = "connect to server error"
WRONG_TOKEN = {"auth.token": "another token, as long as the first"}
MISMATCH = "token in login doesn't match token from configuration"

each_conflict = pytest.mark.parametrize("shared", ["name", "port", "client_id"])


def rival_of(lab, tunnel, shared):
    """A proxy and settings that have one thing in common with the tunnel's client."""
    proxy = {
        "name": "service" if shared == "name" else "other",
        "remotePort": tunnel.port if shared == "port" else lab.port(),
    }
    return lab.proxy(settings=proxy), {"clientID": "box" if shared == "client_id" else "other"}


@pytest.mark.parametrize("setting", [{}, {"loginFailExit": False}], ids=["absent", "false"])
def test_a_client_that_starts_before_the_server_keeps_trying(lab, setting):
    port, proxy = lab.port(), lab.proxy()
    client = lab.start_client(port, [proxy], setting)
    client.wait_for(FAILED, times=2)
    lab.server({"bindPort": port})
    client.wait_for(PROXY_STARTED)
    assert_echoes(lab.connect(proxy["remotePort"]))


def test_login_fail_exit_true_exits_when_there_is_no_server(lab):
    client = lab.start_client(lab.port(), settings={"loginFailExit": True})
    assert client.exit_status() == 1
    assert "login to the server failed" in client.log


@pytest.mark.parametrize("setting", [{}, {"loginFailExit": True}], ids=["absent", "true"])
def test_refused_credentials_exit(lab, tls, setting):
    client = lab.start_client(lab.server().port, settings=tls | WRONG_TOKEN | setting)
    assert client.exit_status() == 1
    assert f"login to the server failed: {MISMATCH}" in client.log


def test_login_fail_exit_false_outlasts_refused_credentials(lab):
    client = lab.start_client(lab.server().port, settings=WRONG_TOKEN | {"loginFailExit": False})
    client.wait_for(MISMATCH, times=3)


def test_only_the_first_login_can_make_a_client_exit(lab):
    tunnel = lab.tunnel(client={"loginFailExit": True})
    tunnel.server.stop()
    lab.server(WRONG_TOKEN | {"bindPort": tunnel.server.port})
    tunnel.client.wait_for(MISMATCH, times=2)


@isolated
def test_the_servers_name_is_looked_up_for_each_attempt(lab):
    hosts = lab.write("hosts", "")
    cover("/etc/hosts", hosts)
    cover("/etc/nsswitch.conf", lab.write("nsswitch.conf", "hosts: files\n"))
    server = lab.server({"bindAddr": "127.0.0.3"})
    client = lab.start_client(server.port, settings={"serverAddr": "tunnel.test"})
    client.wait_for(FAILED)
    hosts.write_text("127.0.0.2 tunnel.test\n")
    client.wait_for("dial 127.0.0.2")
    hosts.write_text("127.0.0.3 tunnel.test\n")
    client.wait_for(LOGGED_IN)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_client_is_back_within_3_s_of_a_restarted_server(lab, mux, ending):
    tunnel = lab.tunnel(mux)
    getattr(tunnel.server, ending)()
    lab.server(mux | {"bindPort": tunnel.server.port})
    with takes(at_most=3):
        wait_until(lambda: is_echoing(tunnel.port), "the tunnel")


def test_a_client_keeps_its_run_id_over_a_cut_connection(lab, mux):
    network = lab.own(Forwarder(lab.server(mux).port))
    proxy = lab.proxy()
    client = lab.client(network.port, [proxy], mux)
    network.cut()
    client.wait_for(PROXY_STARTED, times=2)
    first, second = re.findall(r"get run id \[(\w+)\]", client.log)
    assert first == second
    assert_echoes(lab.connect(proxy["remotePort"]))


def test_a_client_logs_in_again_after_a_malformed_message(lab, mux):
    server = ScriptedServer(lab, mux)
    lab.start_client(server.port, settings=mux | NO_TLS)
    server.accept_login()
    server.control.sendall(b"\xff" * 9)
    assert server.accept_login()["run_id"] == server.RUN_ID


@each_conflict
def test_a_restarted_client_takes_over_from_its_dead_session_within_5_s(lab, mux, shared):
    tunnel = lab.tunnel(mux, client={"clientID": "box"})
    proxy, identity = rival_of(lab, tunnel, shared)
    tunnel.client.freeze()
    with takes(at_most=5):
        lab.client(tunnel.server.port, [proxy], mux | identity)
    assert_echoes(lab.connect(proxy["remotePort"]))


def test_many_proxies_come_back_within_the_same_5_s(lab, mux):
    server, backend = lab.server(mux), lab.echo()
    proxies = [lab.proxy(backend.port, {"name": f"service-{index}"}) for index in range(20)]
    lab.client(server.port, proxies, mux).freeze()
    with takes(at_most=5):
        lab.client(server.port, proxies, mux)
    assert all(is_echoing(proxy["remotePort"]) for proxy in proxies)


@each_conflict
def test_a_live_holder_is_never_evicted(lab, mux, shared):
    complaint = {
        "name": "proxy [service] already exists",
        "port": "port already used",
        "client_id": "client_id [box] for user [] is already online",
    }[shared]
    tunnel = lab.tunnel(mux, client={"clientID": "box"})
    proxy, identity = rival_of(lab, tunnel, shared)
    rival = lab.start_client(tunnel.server.port, [proxy], mux | identity)
    rival.wait_for(complaint, times=2)
    assert is_echoing(tunnel.port)
    assert "session ends" not in tunnel.client.log

    tunnel.client.stop()
    rival.wait_for(PROXY_STARTED)


def test_two_users_may_have_the_same_client_id_and_proxy_name(lab):
    server = lab.server()
    for user in ["ann", "bob"]:
        lab.client(server.port, [lab.proxy()], {"user": user, "clientID": "box"})
        server.wait_for(f"new proxy [{user}.service] type [tcp] success")


def test_a_login_with_a_run_id_replaces_that_session_once_it_is_released(lab, mux):
    server = lab.server(mux | {"threads": 4})
    old = ScriptedClient(lab, server.port, mux).login(client_id="box")
    port = old.register(remote_port=lab.port())
    spare = old.offer_work()

    new = ScriptedClient(lab, server.port, mux).login(client_id="box", run_id=old.run_id)

    assert new.run_id == old.run_id
    assert is_refused(port)
    assert_ends(old.control)
    assert_ends(spare)
    assert new.register(remote_port=port) == port


def test_of_racing_reconnects_only_the_last_survives(lab, mux):
    server, port = lab.server(mux | {"threads": 4}), lab.port()
    for _ in range(10):
        *losers, winner = racers = [ScriptedClient(lab, server.port, mux) for _ in range(8)]
        for racer in racers[::2] + racers[:0:-2]:
            racer.send_login(run_id="contested")
        assert winner.read_login_reply()["run_id"] == "contested"
        for loser in losers:
            assert_ends(loser.control)
        assert winner.register(remote_port=port) == port


def test_a_run_id_does_not_let_another_user_replace_a_session(lab, mux):
    server = lab.server(mux)
    holder = ScriptedClient(lab, server.port, mux).login(user="ann")
    reply = ScriptedClient(lab, server.port, mux).try_login(user="bob", run_id=holder.run_id)
    assert reply["error"] == "the run id belongs to another user"
    assert holder.ping() == {}
