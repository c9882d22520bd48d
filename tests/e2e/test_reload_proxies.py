"""What users notice when a client's proxies are reloaded: as little as can be."""

import pytest

from support.crowd import Crowd
from support.ends import named_proxies, new_pair
from support.lab import COMPRESSED, ENCRYPTED, PROXY_STARTED
from support.sockets import MIB, assert_carries, assert_echoes, is_refused, payload
from support.waiting import wait_until


def test_an_unchanged_proxy_is_not_touched(lab, mux):
    kept, removed, added = named_proxies(lab, "kept", "removed", "added")
    kept["remotePort"] = 0
    pair = new_pair(lab, mux, proxies=[kept, removed]).start()
    before = pair.client.status()["kept"]

    # Neither its place in the list nor a default that is spelt out is a change.
    report = pair.client.reload({"proxies": [added, kept | {"localIP": "127.0.0.1"}]})
    assert report["proxies"]["kept"] == ["kept"]
    assert pair.client.status()["kept"] == before
    assert pair.client.process.log.count(f"[kept] {PROXY_STARTED}") == 1
    assert pair.server.process.log.count("proxy [kept]") == 1
    assert pair.client.logins == 1


def test_an_added_proxy_serves_as_soon_as_the_reload_has_answered(lab, mux):
    first, added = named_proxies(lab, "first", "added")
    pair = new_pair(lab, mux, proxies=[first]).start()
    pair.client.reload({"proxies": [first, added]})
    assert_echoes(lab.connect(added["remotePort"]))


@pytest.mark.parametrize("fate", ["removed", "disabled", "moved"])
def test_connections_outlive_the_port_of_their_proxy(lab, mux, fate):
    pair = new_pair(lab, mux, proxies=[lab.proxy(settings=ENCRYPTED | COMPRESSED)]).start()
    user = pair.served_user()
    successors = {
        "removed": [],
        "disabled": [pair.proxy | {"enabled": False}],
        "moved": [pair.proxy | {"remotePort": lab.port()}],
    }
    pair.client.reload({"proxies": successors[fate]})
    wait_until(lambda: is_refused(pair.port), "the public port to close")
    assert_echoes(user, payload(MIB))
    assert pair.client.logins == 1


def test_new_users_reach_the_new_service_and_old_ones_keep_the_old(lab, mux):
    pair = new_pair(lab, mux).start()
    old_user, new_service = pair.served_user(), lab.listener()
    pair.change_proxy({"localPort": new_service.port})
    assert_carries(lab.connect(pair.port), new_service.accept())
    assert_echoes(old_user)


@pytest.mark.parametrize(
    "change",
    [{"metadatas": {"note": "new"}}, ENCRYPTED, COMPRESSED, {"name": "renamed"}],
    ids=["metadatas", "encryption", "compression", "name"],
)
def test_a_changed_proxy_that_keeps_its_port_fails_no_user(lab, mux, change):
    pair = new_pair(lab, mux).start()
    with Crowd(staying=[pair.port], visiting=[pair.port] * 4):
        for changes in [change, {}] * 8:
            report = pair.change_proxy(changes)
            assert not report["proxies"]["kept"] and not report["refused"]
    assert pair.client.logins == 1


def test_two_proxies_trade_ports(lab, mux):
    one_service, other_service = lab.listener(), lab.listener()
    one = lab.proxy(one_service.port, {"name": "one"})
    other = lab.proxy(other_service.port, {"name": "other"})
    pair = new_pair(lab, mux, proxies=[one, other]).start()

    one["remotePort"], other["remotePort"] = other["remotePort"], one["remotePort"]
    assert pair.client.reload({"proxies": [one, other]})["refused"] == {}
    assert_carries(lab.connect(one["remotePort"]), one_service.accept())
    assert_carries(lab.connect(other["remotePort"]), other_service.accept())


def test_trading_ports_fails_no_user(lab, mux):
    one, other = named_proxies(lab, "one", "other")
    other |= ENCRYPTED
    pair = new_pair(lab, mux, proxies=[one, other]).start()
    with Crowd(visiting=[one["remotePort"], other["remotePort"]] * 2):
        for _ in range(16):
            one["remotePort"], other["remotePort"] = other["remotePort"], one["remotePort"]
            assert pair.client.reload({"proxies": [one, other]})["refused"] == {}


def test_a_reload_while_the_server_is_away_takes_effect_at_the_next_login(lab):
    pair = new_pair(lab).start()
    pair.server.process.stop()
    pair.client.process.wait_for("connect to server error")
    moved = {"remotePort": lab.port()}
    assert "not logged in" in pair.change_proxy(moved)["notes"][0]

    pair.server.start()
    pair.client.process.wait_for(PROXY_STARTED, times=2)
    assert_echoes(lab.connect(moved["remotePort"]))
    assert is_refused(pair.port)
