"""When the keys of its connection change, a client logs in anew and cuts nobody off."""

import re

import pytest

from support.crowd import Crowd
from support.ends import new_pair, new_server
from support.forwarder import Forwarder
from support.lab import NO_TLS
from support.sockets import MIB, assert_echoes, is_echoing, is_refused, payload
from support.waiting import wait_until

NEW_METADATA = {"metadatas": {"site": "new"}}


@pytest.mark.parametrize(
    "change",
    [NEW_METADATA, NO_TLS, {"transport.tls.serverName": "tunnel.test"}],
    ids=["metadatas", "tls", "key_of_a_plugin"],
)
def test_the_new_login_has_the_old_run_id_and_connections_live_on(lab, mux, change):
    pair = new_pair(lab, mux, client={"clientID": "box"}).start()
    with Crowd(staying=[pair.port]):
        report = pair.client.reload(change)
    assert report["newLogin"] and not report["refused"] and not report["notes"]
    first, second = re.findall(r"get run id \[(\w+)\]", pair.client.process.log)
    assert first == second
    assert is_echoing(pair.port)


def test_the_old_connection_closes_after_its_last_relay(lab):
    pair = new_pair(lab)
    network = lab.own(Forwarder(pair.server.settings["bindPort"]))
    pair.client.edit({"serverPort": network.port})
    pair.start()

    def ended():
        return {chunk.connection for chunk in network.chunks if not chunk.data}

    first, last = pair.served_user(), pair.served_user()
    pair.client.reload(NEW_METADATA)
    first.close()
    assert_echoes(last, payload(MIB))
    assert ended() == set()
    last.close()
    assert wait_until(ended, "the old connection to close") == {0}
    assert is_echoing(pair.port)


def test_a_client_moves_to_another_server(lab, mux):
    pair = new_pair(lab, mux).start()
    user, port = pair.served_user(), lab.port()
    other = new_server(lab, mux).start()
    moved = pair.proxy | {"remotePort": port}
    pair.client.reload({"serverPort": other.settings["bindPort"], "proxies": [moved]})
    assert list(other.status()) == ["service"] and is_echoing(port)
    wait_until(lambda: is_refused(pair.port), "the first server to close the port")
    assert_echoes(user, payload(MIB))


def test_a_new_user_name_renames_the_proxies_on_the_server(lab):
    pair = new_pair(lab).start()
    user = pair.served_user()
    pair.client.reload({"user": "ada"})
    wait_until(lambda: list(pair.server.status()) == ["ada.service"], "the new name")
    assert is_echoing(pair.port)
    assert_echoes(user)


def test_a_wrong_token_is_reported_and_can_be_put_right(lab, mux):
    pair = new_pair(lab, mux).start()
    token = pair.client.settings["auth.token"]
    with Crowd(staying=[pair.port]):
        assert "not logged in" in pair.client.reload({"auth.token": "mistyped"})["notes"][0]
        assert pair.client.reload({"auth.token": token})["notes"] == []
    assert is_echoing(pair.port)


def test_a_dry_run_announces_the_login_and_does_not_make_it(lab):
    client = new_pair(lab).start().client
    client.edit(NEW_METADATA)
    assert "logs in anew" in client.command("reload", "--dry-run").stdout
    assert client.logins == 1


def test_other_keys_need_no_login(lab):
    client = new_pair(lab).start().client
    report = client.reload({"log.maxDays": 9, "drainTimeout": 11, "loginFailExit": False})
    assert len(report["changedKeys"]) == 3
    assert not report["newLogin"] and client.logins == 1
