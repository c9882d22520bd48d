"""Each end notices when the other has gone silent."""

from support.lab import LOGGED_IN, NO_TLS, TOKEN
from support.scripted import ScriptedClient, ScriptedServer
from support.sockets import assert_echoes, assert_ends, is_echoing, is_refused
from support.waiting import takes, wait_until
from support.wire import credentials

EVERY_SECOND = {"transport.heartbeatInterval": 1}
SCOPE = {"auth.additionalScopes": ["HeartBeats"]}


def test_heartbeats_keep_a_session_beyond_the_timeout(lab, mux):
    tunnel = lab.tunnel(mux | {"transport.heartbeatTimeout": 3}, client=EVERY_SECOND)
    tunnel.client.wait_for("send heartbeat to server", times=5)
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_the_server_releases_the_proxies_and_pool_of_a_silent_client(lab, mux):
    server = lab.server(mux | {"transport.heartbeatTimeout": 2})
    with takes(at_least=2, at_most=5):
        client = ScriptedClient(lab, server.port, mux).login()
        port = client.register(remote_port=lab.port())
        spare = client.offer_work()
        assert_ends(client.control)
    assert_ends(spare)
    wait_until(lambda: is_refused(port), "the public port to close")
    server.wait_for("heartbeat timeout")
    assert ScriptedClient(lab, server.port, mux).login().register(remote_port=port) == port


def test_the_client_leaves_a_silent_server_and_logs_in_again(lab, mux):
    server = ScriptedServer(lab, mux)
    timers = EVERY_SECOND | {"transport.heartbeatTimeout": 2}
    client = lab.start_client(server.port, settings=mux | NO_TLS | timers)
    server.accept_login()
    spare, _ = server.request_work()
    with takes(at_most=5):
        assert_ends(server.control)
    assert_ends(spare)
    client.wait_for("heartbeat timeout")
    assert server.accept_login()["run_id"] == server.RUN_ID


def test_the_multiplexers_pings_find_a_dead_client(lab):
    tunnel = lab.tunnel({"transport.tcpMuxKeepaliveInterval": 1})
    tunnel.client.freeze()
    tunnel.server.wait_for("the peer does not answer pings")
    tunnel.client.thaw()
    wait_until(lambda: is_echoing(tunnel.port), "the tunnel")


def test_with_the_scope_the_server_checks_each_heartbeat(lab, mux):
    client = ScriptedClient(lab, lab.server(mux | SCOPE).port, mux).login()
    assert client.ping(**credentials(TOKEN)) == {}
    for key in [{}, credentials("wrong")]:
        error = client.ping(**key)["error"]
        assert error == "token in heartbeat doesn't match token from configuration"


def test_with_the_scope_the_client_signs_each_heartbeat(lab, mux):
    server = ScriptedServer(lab, mux)
    lab.start_client(server.port, settings=mux | NO_TLS | SCOPE)
    server.accept_login()
    ping = server.expect("Ping")
    assert ping == credentials(TOKEN, ping["timestamp"])


def test_a_refused_heartbeat_ends_the_session(lab):
    server = ScriptedServer(lab, {})
    client = lab.start_client(server.port, settings=NO_TLS)
    server.accept_login()
    server.expect("Ping")
    server.control.send("Pong", error="invalid ping")
    assert_ends(server.control)
    client.wait_for("invalid ping")
