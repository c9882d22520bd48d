"""Logging in and declaring proxies, with frp's fields and frp's error texts."""

import re
import socket

import pytest

from support.lab import COMPRESSED, ENCRYPTED, NO_TLS, TOKEN
from support.scripted import ScriptedClient, ScriptedServer
from support.sockets import assert_echoes, is_refused
from support.wire import credentials


def session(lab, settings):
    return ScriptedClient(lab, lab.server(settings).port, settings).login()


def test_a_login_has_all_of_frps_fields(lab, mux):
    server = ScriptedServer(lab, mux)
    about = {"user": "ann", "clientID": "box", "metadatas": {"Rack": "7"}, "transport.poolCount": 3}
    lab.start_client(server.port, settings=mux | NO_TLS | about)
    login = server.accept_login()
    expected = credentials(TOKEN, login["timestamp"]) | {
        "hostname": socket.gethostname(),
        "os": "linux",
        "user": "ann",
        "client_id": "box",
        "metas": {"Rack": "7"},
        "pool_count": 3,
    }
    assert {field: login[field] for field in expected} == expected
    assert re.fullmatch(r"\d+\.\d+\.\d+", login["version"])
    assert login["arch"]


def test_each_new_session_gets_a_run_id_of_its_own(lab):
    server = lab.server()
    first, second = (ScriptedClient(lab, server.port, {}).login().run_id for _ in range(2))
    assert re.fullmatch("[0-9a-f]{16}", first)
    assert first != second


def test_a_proxy_is_declared_in_frps_fields_and_keeps_its_local_address_private(lab):
    server = ScriptedServer(lab, {})
    limit = {"transport.bandwidthLimit": "1MB", "transport.bandwidthLimitMode": "server"}
    notes = {"metadatas": {"a": "1"}, "annotations": {"b": "2"}}
    proxy = lab.proxy(settings=ENCRYPTED | COMPRESSED | limit | notes)
    lab.start_client(server.port, [proxy], NO_TLS | {"user": "ann"})
    server.accept_login()
    assert server.accept_proxy() == {
        "proxy_name": "ann.service",
        "proxy_type": "tcp",
        "remote_port": proxy["remotePort"],
        "use_encryption": True,
        "use_compression": True,
        "bandwidth_limit": "1MB",
        "bandwidth_limit_mode": "server",
        "metas": {"a": "1"},
        "annotations": {"b": "2"},
    }


def test_replies_find_their_requests_in_any_order(lab):
    server = ScriptedServer(lab, {})
    proxies = [lab.proxy(settings={"name": name}) for name in "abc"]
    client = lab.start_client(server.port, proxies, NO_TLS)
    server.accept_login()
    assert {server.expect("NewProxy")["proxy_name"] for _ in proxies} == set("abc")
    server.control.send("NewProxyResp", proxy_name="c", remote_addr=":3")
    server.control.send("NewProxyResp", proxy_name="unasked", remote_addr=":9")
    server.control.send("NewProxyResp", proxy_name="b", error="port not allowed")
    server.control.send("NewProxyResp", proxy_name="a", remote_addr=":1")
    client.wait_for("[a] start proxy success, at :1")
    client.wait_for("[b] start error: port not allowed")
    client.wait_for("[c] start proxy success, at :3")
    assert server.expect("NewProxy")["proxy_name"] == "b"


def test_only_started_and_enabled_proxies_are_declared(lab):
    on, unnamed = lab.proxy(settings={"name": "on"}), lab.proxy(settings={"name": "unnamed"})
    off = lab.proxy(settings={"name": "off", "enabled": False})
    client = lab.start_client(lab.server().port, [off, unnamed, on], {"start": ["on", "off"]})
    client.wait_for("proxy added: [on]")
    client.wait_for("[on] start proxy success")
    assert is_refused(off["remotePort"]) and is_refused(unnamed["remotePort"])


def test_port_0_lets_the_server_choose(lab):
    tunnel = lab.tunnel(proxy={"remotePort": 0})
    (port,) = re.findall(r"start proxy success, at :(\d+)", tunnel.client.log)
    assert_echoes(lab.connect(int(port)))


def test_port_0_prefers_the_port_that_the_name_had_last(lab):
    client = session(lab, {"allowPorts": [{"single": lab.port()} for _ in range(20)]})
    port = client.register()
    for _ in range(3):
        client.control.send("CloseProxy", proxy_name="service")
        assert client.register() == port


def test_allow_ports_limits_what_is_asked_for_and_what_is_chosen(lab):
    single, ranged, other = lab.port(), lab.port(), lab.port()
    client = session(lab, {"allowPorts": [{"single": single}, {"start": ranged, "end": ranged}]})
    assert client.try_register("a", remote_port=other)["error"] == "port not allowed"
    assert client.register("b", remote_port=ranged) == ranged
    assert client.register("c") == single
    assert client.try_register("d")["error"] == "no available port"


def test_max_ports_per_client_counts_the_ports_that_one_client_holds(lab):
    server = lab.server({"maxPortsPerClient": 2})
    client, neighbour = (ScriptedClient(lab, server.port, {}).login() for _ in range(2))
    client.register("a")
    client.register("b")
    assert client.try_register("c")["error"] == "exceed the max_ports_per_client"
    neighbour.register("d")
    client.control.send("CloseProxy", proxy_name="a")
    client.register("c")


def test_refusals_have_frps_texts_and_leave_the_session_alive(lab):
    client = session(lab, {})
    port = client.register("a")
    assert client.try_register("a")["error"] == "proxy [a] already exists"
    assert client.try_register("b", remote_port=port)["error"] == "port already used"
    assert client.try_register("c", remote_port=lab.listener().port)["error"] == "port unavailable"
    assert "unknown proxy type" in client.try_register("d", proxy_type="pigeon")["error"]
    assert client.ping() == {}


@pytest.mark.parametrize("port", [-1, 65536, 2**32 + 20_000])
def test_a_port_out_of_range_is_refused(lab, port):
    assert "error" in session(lab, {}).try_register(remote_port=port)


def test_a_client_closes_its_own_proxies_and_nobody_elses(lab):
    server = lab.server()
    owner, other = (ScriptedClient(lab, server.port, {}).login() for _ in range(2))
    port = owner.register(remote_port=lab.port())
    other.control.send("CloseProxy", proxy_name="service")
    other.register("afterwards")
    assert not is_refused(port)
    owner.control.send("CloseProxy", proxy_name="service")
    server.wait_for("close proxy [service] success")
    assert is_refused(port)


def test_without_detailed_errors_clients_get_summaries_and_the_log_gets_the_cause(lab):
    scopes = {"auth.additionalScopes": ["HeartBeats"]}
    server = lab.server(scopes | {"detailedErrorsToClient": False})
    reply = ScriptedClient(lab, server.port, {}).try_login(**credentials("wrong"))
    assert reply["error"] == "register control error"

    client = ScriptedClient(lab, server.port, {}).login()
    assert client.try_register("b", remote_port=client.register())["error"] == "new proxy [b] error"
    assert client.ping()["error"] == "invalid ping"
    work = client.offer_work(run_id="unknown")
    assert work.expect("StartWorkConn")["error"] == "invalid NewWorkConn"
    server.wait_for("port already used")
