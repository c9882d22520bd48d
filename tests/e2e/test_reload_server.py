"""A server's tokens, port rules, certificates and listeners change under its clients."""

import shutil

from support.certificates import presented_at
from support.crowd import Crowd
from support.ends import named_proxies, new_client, new_pair, new_server
from support.lab import ENCRYPTED
from support.sockets import MIB, assert_echoes, is_echoing, is_refused, payload
from support.waiting import wait_until

NEW_TOKEN = {"auth.token": "Vb3nQ8sLw2YxT6kPz9Rd"}
OTHER_LOOPBACK = "127.0.0.2"


def only(*proxies):
    return {"allowPorts": [{"single": proxy["remotePort"]} for proxy in proxies]}


def test_a_new_token_holds_for_new_logins(lab):
    server = new_server(lab).start()
    report = server.try_reload(NEW_TOKEN)
    assert report.result()["changedKeys"] == ["auth.token"]
    assert NEW_TOKEN["auth.token"] not in report.text + server.process.log
    assert lab.start_client(server.settings["bindPort"]).exit_status() == 1
    assert new_client(lab, server, settings=NEW_TOKEN).start().logins == 1


def test_a_session_keeps_the_token_that_it_logged_in_with(lab, mux, tls):
    both = mux | {"auth.additionalScopes": ["HeartBeats", "NewWorkConns"]}
    pair = new_pair(lab, both, client=tls, proxies=[lab.proxy(settings=ENCRYPTED)]).start()
    with Crowd(staying=[pair.port], visiting=[pair.port] * 2):
        pair.server.reload(NEW_TOKEN)
    assert pair.client.logins == 1


def test_a_token_is_changed_on_one_end_after_the_other_with_no_cut(lab, mux):
    pair = new_pair(lab, mux, proxies=[lab.proxy(settings=ENCRYPTED)]).start()
    with Crowd(staying=[pair.port]):
        pair.server.reload(NEW_TOKEN)
        pair.client.reload(NEW_TOKEN)
    assert pair.client.logins == 2
    assert is_echoing(pair.port)


def test_a_port_that_is_no_longer_allowed_closes_and_its_connections_run_on(lab, mux):
    allowed, forbidden = named_proxies(lab, "allowed", "forbidden")
    pair = new_pair(lab, mux, proxies=[allowed, forbidden]).start()
    user = pair.served_user(forbidden)
    with Crowd(visiting=[pair.port]):
        assert pair.server.reload(only(allowed))["refused"] == {"forbidden": "port not allowed"}
    assert is_refused(forbidden["remotePort"])
    assert_echoes(user, payload(MIB))
    wait_until(
        lambda: pair.client.status()["forbidden"]["err"] == "port not allowed",
        "the client to be told",
    )


def test_a_refused_proxy_starts_once_its_port_is_allowed(lab):
    first, second = named_proxies(lab, "first", "second")
    pair = new_pair(lab, server=only(first), proxies=[first]).start()
    assert list(pair.client.reload({"proxies": [first, second]})["refused"]) == ["second"]
    pair.server.reload(only(first, second))
    wait_until(lambda: is_echoing(second["remotePort"]), "the proxy to start")


def test_a_proxy_on_any_port_moves_to_an_allowed_one(lab):
    pair = new_pair(lab, proxies=[lab.proxy(settings={"remotePort": 0})]).start()
    port = lab.port()
    assert pair.server.reload({"allowPorts": [{"single": port}]})["refused"] == {}
    assert is_echoing(port)
    wait_until(
        lambda: pair.client.status()["service"]["remote_addr"].endswith(f":{port}"),
        "the client to be told",
    )


def test_a_new_limit_on_ports_holds_for_a_session_that_is_older(lab):
    first, second = named_proxies(lab, "first", "second")
    pair = new_pair(lab, proxies=[first]).start()
    pair.server.reload({"maxPortsPerClient": 1})
    refused = pair.client.reload({"proxies": [first, second]})["refused"]
    assert refused == {"second": "exceed the max_ports_per_client"}


def test_proxies_follow_proxy_bind_addr(lab):
    pair = new_pair(lab).start()
    user = pair.served_user()
    pair.server.reload({"proxyBindAddr": OTHER_LOOPBACK})
    assert is_echoing(pair.port, OTHER_LOOPBACK) and is_refused(pair.port)
    assert_echoes(user)


def test_proxies_that_the_server_rebuilds_fail_no_user(lab, mux):
    pair = new_pair(lab, mux).start()
    with Crowd(staying=[pair.port], visiting=[pair.port] * 4):
        for seconds in range(20, 30):
            pair.server.reload({"userConnTimeout": seconds, "transport.tcpKeepalive": seconds})
    assert pair.client.logins == 1


def test_the_listener_moves_and_sessions_stay(lab):
    pair = new_pair(lab).start()
    old_port = pair.server.settings["bindPort"]
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        pair.server.reload({"bindPort": lab.port()})
    assert is_refused(old_port)
    assert new_client(lab, pair.server).start().logins == pair.client.logins == 1


def test_a_certificate_that_is_renewed_under_its_old_name_is_shown(lab, mux):
    ca = lab.authority()
    old, renewed = ca.issue(), ca.issue()
    pair = new_pair(lab, mux, server=old.shown, client=ca.trusted).start()
    renewed.overwrite(old)
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        assert "transport.tls.certFile" in pair.server.reload()["changedKeys"]
    assert presented_at(pair.server.settings["bindPort"]) == renewed.fingerprint
    assert pair.client.logins == 1


def test_a_certificate_without_its_key_changes_nothing(lab):
    ca = lab.authority()
    leaf = ca.issue()
    server = new_server(lab, leaf.shown).start()
    shutil.copy(ca.issue().file, leaf.file)
    assert "transport.tls" in server.try_reload().error()
    assert presented_at(server.settings["bindPort"]) == leaf.fingerprint


def test_a_client_that_knows_the_server_by_its_token_copes_with_a_new_certificate(lab, mux):
    pair = new_pair(lab, mux).start()
    with Crowd(staying=[pair.port]):
        pair.server.reload(lab.authority().issue().shown)
        # More users than the pool has work connections from before.
        for _ in range(5):
            wait_until(lambda: is_echoing(pair.port), "a user to be served")
