"""The pool of work connections, and whose work connections the server takes."""

import select
import socket

import pytest

from support.lab import NO_MUX, NO_TLS, TOKEN
from support.scripted import ScriptedClient, ScriptedServer
from support.sockets import LOOPBACK, assert_carries, assert_echoes, assert_ends, reset
from support.waiting import PATIENCE, takes, wait_until
from support.wire import Channel, credentials

SCOPE = {"auth.additionalScopes": ["NewWorkConns"]}
FOREIGN = "does not belong to the session"


def refusal_of(work):
    error = work.expect("StartWorkConn")["error"]
    assert_ends(work)
    return error


def assert_serves(work, user):
    assert "error" not in work.expect("StartWorkConn")
    assert_carries(user, work)
    assert_carries(work, user)


@pytest.mark.parametrize(("asked", "granted"), [(0, 0), (2, 2), (50, 3), (-20, 0)])
def test_the_server_asks_for_pool_count_up_to_max_pool_count(lab, asked, granted):
    server = lab.server({"transport.maxPoolCount": 3})
    assert ScriptedClient(lab, server.port, {}).login(pool_count=asked).work_requests() == granted


def test_each_work_connection_that_is_taken_is_replaced(lab, mux):
    client = ScriptedClient(lab, lab.server(mux).port, mux).login(pool_count=1)
    port = client.register()
    for taken in range(1, 4):
        assert_serves(client.offer_work(), lab.connect(port))
        assert client.work_requests() == 1 + taken


def test_with_no_pool_a_user_waits_for_a_work_connection(lab, mux):
    client = ScriptedClient(lab, lab.server(mux).port, mux).login()
    port = client.register()
    user = lab.connect(port)
    client.expect("ReqWorkConn")
    assert client.offer_work().expect("StartWorkConn") == {
        "proxy_name": "service",
        "src_addr": LOOPBACK,
        "src_port": user.getsockname()[1],
        "dst_addr": LOOPBACK,
        "dst_port": port,
    }


def test_a_request_that_gets_no_answer_is_repeated(lab):
    client = ScriptedClient(lab, lab.server().port, {}).login()
    user = lab.connect(client.register())
    client.expect("ReqWorkConn")
    client.expect("ReqWorkConn")
    assert_serves(client.offer_work(), user)


def test_work_connections_beyond_the_pools_room_are_refused(lab):
    client = ScriptedClient(lab, lab.server(NO_MUX).port, NO_MUX).login(pool_count=1)
    offers = [client.offer_work().stream for _ in range(12)]
    (surplus,), _, _ = select.select(offers, [], [], PATIENCE)
    assert refusal_of(Channel(surplus)) == "work connection pool is full, discarding"


def test_a_user_gets_another_work_connection_when_the_first_ones_are_dead(lab):
    server = lab.server(NO_MUX | {"threads": 1})
    client = ScriptedClient(lab, server.port, NO_MUX).login(pool_count=2)
    port = client.register()
    closed, aborted = client.offer_work(), client.offer_work()
    client.ping()
    closed.close()
    reset(aborted.stream)
    assert_serves(client.offer_work(), lab.connect(port))


def test_a_user_is_closed_after_user_conn_timeout(lab, mux):
    server = lab.server(mux | {"userConnTimeout": 1})
    client = ScriptedClient(lab, server.port, mux).login()
    port = client.register()
    with takes(at_least=1, at_most=4):
        assert_ends(lab.connect(port))
    server.wait_for("no work connection in time")
    assert_serves(client.offer_work(), lab.connect(port))


def test_user_conn_timeout_holds_for_a_frozen_client_behind_the_multiplexer(lab):
    tunnel = lab.tunnel(server={"userConnTimeout": 2})
    tunnel.client.freeze()
    with takes(at_least=2, at_most=5):
        assert_ends(tunnel.connect())
    tunnel.server.wait_for("no work connection in time")
    tunnel.client.thaw()
    assert_echoes(tunnel.connect())


def test_a_waiting_user_is_closed_when_the_client_leaves(lab):
    server = lab.server(NO_MUX | {"userConnTimeout": 60})
    client = ScriptedClient(lab, server.port, NO_MUX).login()
    user = lab.connect(client.register())
    client.expect("ReqWorkConn")
    client.control.close()
    assert_ends(user)


def test_a_work_connection_for_an_unknown_session_is_refused(lab, mux):
    client = ScriptedClient(lab, lab.server(mux).port, mux).login()
    error = refusal_of(client.offer_work(run_id="unknown"))
    assert error == "no client control found for run id [unknown]"


def test_a_work_connection_from_before_a_reconnect_is_refused(lab):
    server = lab.server(NO_MUX)
    old = ScriptedClient(lab, server.port, NO_MUX).login()
    late = old.open()
    ScriptedClient(lab, server.port, NO_MUX).login(run_id=old.run_id)
    late.send("NewWorkConn", run_id=old.run_id)
    assert FOREIGN in refusal_of(late)


def test_a_work_connection_on_another_sessions_multiplexer_is_refused(lab):
    server = lab.server()
    owner, other = (ScriptedClient(lab, server.port, {}).login() for _ in range(2))
    assert FOREIGN in refusal_of(other.offer_work(run_id=owner.run_id))


def test_a_work_connection_from_another_address_needs_a_key(lab):
    server = lab.server(NO_MUX)
    client = ScriptedClient(lab, server.port, NO_MUX).login()

    def offer_from_elsewhere(**key):
        address = (LOOPBACK, server.port)
        work = Channel(lab.own(socket.create_connection(address, PATIENCE, ("127.0.0.2", 0))))
        work.send("NewWorkConn", run_id=client.run_id, **key)
        return work

    assert FOREIGN in refusal_of(offer_from_elsewhere())
    assert_serves(offer_from_elsewhere(**credentials(TOKEN)), lab.connect(client.register()))


def test_a_run_id_alone_does_not_join_a_culverts_session(lab):
    server = lab.server(NO_MUX)
    client = lab.client(server.port, settings=NO_MUX)
    run_id = client.log.split("get run id [")[1][:16]
    assert FOREIGN in refusal_of(ScriptedClient(lab, server.port, NO_MUX).offer_work(run_id=run_id))


def test_with_the_scope_the_server_checks_each_work_connection(lab, mux):
    client = ScriptedClient(lab, lab.server(mux | SCOPE).port, mux).login()
    for key in [{}, credentials("wrong")]:
        error = refusal_of(client.offer_work(**key))
        assert error == "token in NewWorkConn doesn't match token from configuration"
    assert_serves(client.offer_work(**credentials(TOKEN)), lab.connect(client.register()))


def test_with_the_scope_the_client_signs_each_work_connection(lab, mux):
    server = ScriptedServer(lab, mux)
    lab.start_client(server.port, settings=mux | NO_TLS | SCOPE)
    server.accept_login()
    _, offer = server.request_work()
    assert offer == {"run_id": server.RUN_ID} | credentials(TOKEN, offer["timestamp"])


def test_two_culverts_work_with_both_scopes(lab, mux, tls):
    scopes = {"auth.additionalScopes": ["HeartBeats", "NewWorkConns"]}
    tunnel = lab.tunnel(mux | scopes, client=tls)
    tunnel.server.wait_for("receive heartbeat")
    assert_echoes(tunnel.connect())


def test_a_client_fills_its_pool_ahead_of_any_user(lab):
    server = lab.server(NO_MUX)
    before = server.descriptors()
    lab.client(server.port, settings=NO_MUX | {"transport.poolCount": 4})
    wait_until(lambda: server.descriptors() >= before + 1 + 4, "a control and four spares")


def test_the_client_closes_a_work_connection_for_a_proxy_that_it_lacks(lab, mux):
    server = ScriptedServer(lab, mux)
    lab.start_client(server.port, [lab.proxy()], mux | NO_TLS)
    server.accept_login()
    server.accept_proxy()
    stray, _ = server.request_work()
    stray.send("StartWorkConn", proxy_name="unknown")
    assert_ends(stray)
    work, _ = server.request_work()
    work.send("StartWorkConn", proxy_name="service")
    assert_echoes(work)
