"""Reloads with stock frp at the other end of the tunnel, or of the admin API."""

import json
import re

import pytest

from support.crowd import Crowd
from support.ends import RELOADED, named_proxies, new_pair
from support.lab import ENCRYPTED
from support.programs import CULVERT, FRP, needs_frp, run
from support.sockets import MIB, assert_echoes, is_echoing, is_refused, payload
from support.waiting import wait_until

pytestmark = needs_frp

WITH_FRPS = (FRP, CULVERT)
WITH_FRPC = (CULVERT, FRP)


@pytest.mark.parametrize("programs", [WITH_FRPS, WITH_FRPC], ids=["frps", "frpc"])
def test_a_client_reloads_its_proxies(lab, mux, programs):
    kept, changed, removed, added = named_proxies(lab, "kept", "changed", "removed", "added")
    pair = new_pair(lab, mux, proxies=[kept, changed, removed], programs=programs).start()
    ports = [proxy["remotePort"] for proxy in [kept, changed, removed]]
    with Crowd(staying=ports, visiting=[pair.port]):
        assert pair.client.try_reload({"proxies": [kept, changed | ENCRYPTED, added]}).status == 200
        wait_until(
            lambda: {each["status"] for each in pair.client.status().values()} == {"running"},
            "all proxies to run",
        )
        wait_until(lambda: is_refused(removed["remotePort"]), "the port to close")
    assert is_echoing(changed["remotePort"]) and is_echoing(added["remotePort"])
    assert pair.client.logins == 1


def test_two_proxies_trade_ports_on_frps(lab):
    one, other = named_proxies(lab, "one", "other")
    pair = new_pair(lab, proxies=[one, other], programs=WITH_FRPS).start()
    one["remotePort"], other["remotePort"] = other["remotePort"], one["remotePort"]
    assert pair.client.reload({"proxies": [one, other]})["refused"] == {}
    assert pair.client.status()["one"]["remote_addr"].endswith(f":{one['remotePort']}")
    assert is_echoing(one["remotePort"]) and is_echoing(other["remotePort"])


def test_a_refusal_by_frps_is_reported(lab):
    pair = new_pair(lab, programs=WITH_FRPS).start()
    assert list(pair.change_proxy({"remotePort": lab.listener().port})["refused"]) == ["service"]


def test_connections_outlive_a_new_login_to_frps(lab, mux):
    pair = new_pair(lab, mux, programs=WITH_FRPS).start()
    user = pair.served_user()
    assert pair.client.reload({"metadatas": {"site": "new"}})["newLogin"]
    wait_until(lambda: is_echoing(pair.port), "the proxy to run again")
    assert_echoes(user, payload(MIB))


def test_our_server_reloads_under_frpc(lab, mux):
    pair = new_pair(lab, mux, proxies=[lab.proxy(settings=ENCRYPTED)], programs=WITH_FRPC).start()
    changes = {"userConnTimeout": 20, "auth.token": "Vb3nQ8sLw2YxT6kPz9Rd"}
    with Crowd(staying=[pair.port], visiting=[pair.port] * 2):
        pair.server.reload(changes | lab.authority().issue().shown)
    assert pair.client.logins == 1


def test_a_port_of_frpc_closes_and_opens_again_with_the_rules(lab):
    pair = new_pair(lab, programs=WITH_FRPC).start()
    user = pair.served_user()
    assert list(pair.server.reload({"allowPorts": [{"single": 1}]})["refused"]) == ["service"]
    assert is_refused(pair.port)
    pair.server.reload({"allowPorts": []})
    assert is_echoing(pair.port)
    assert_echoes(user)


def test_the_commands_of_frpc_drive_our_client(lab):
    pair = new_pair(lab).start()
    web = {"port": pair.client.api.port}
    # frpc would refuse the keys that only Culvert has.
    config = lab.write("frpc.json", json.dumps({"webServer": web}))

    def frpc(command):
        return run(FRP.path("frpc"), command, "-c", config).stdout

    port = lab.port()
    pair.client.edit({"proxies": [pair.proxy | {"remotePort": port}]})
    assert RELOADED in frpc("reload")
    assert re.search(rf"service +running .* 127.0.0.1:{port}", frpc("status"))
    assert "stop success" in frpc("stop")
    assert pair.client.process.exit_status() == 0


def test_our_commands_drive_frpc(lab):
    pair = new_pair(lab, programs=WITH_FRPC).start()

    def culvert(command):
        return run(CULVERT.path, "client", command, "-c", pair.client.config).stdout

    assert re.search(r"service +running", culvert("status"))
    pair.client.edit({"proxies": []})
    assert culvert("reload").strip() == RELOADED
    wait_until(lambda: is_refused(pair.port), "the port to close")
