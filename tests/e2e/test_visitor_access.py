"""Who may visit a private proxy."""

import pytest

from support.lab import NO_MUX
from support.scripted import ScriptedClient
from support.sockets import assert_echoes, assert_turned_away, is_echoing
from support.visitors import SECRET, new_trio, private_proxy
from support.wire import signature

ANN = {"user": "ann"}


def test_keys_and_users_are_checked_and_the_visitor_is_told_why(lab):
    trio = new_trio(lab, owner=ANN, guest={"user": "bob"}, visitor={"serverUser": "ann"}).start()

    def assert_refused(reason):
        assert_turned_away(trio.port)
        trio.guest.process.wait_for(reason)
        assert trio.status()["err"] == reason

    assert_refused("visitor connection of [ann.private] user [bob] not allowed")
    for allowed in ["carl", "bob"], ["*"]:
        trio.change_proxy({"allowUsers": allowed})
        assert is_echoing(trio.port)
    trio.change_visitor({"secretKey": "a guess"})
    assert_refused("visitor connection of [ann.private] auth failed")
    trio.change_visitor({"serverUser": ""})
    assert_refused("custom listener for [bob.private] doesn't exist")


def test_a_discreet_server_gives_only_a_summary(lab):
    discreet = {"detailedErrorsToClient": False}
    trio = new_trio(lab, server=discreet, visitor={"secretKey": "a guess"}).start()
    assert_turned_away(trio.port)
    assert trio.status()["err"] == "register visitor conn error"
    trio.server.process.wait_for("auth failed")


def visit(client, name, key, **fields):
    """Returns the leg, and the error if there is one."""
    leg = client.open()
    leg.send("NewVisitorConn", proxy_name=name, **signature(key), **fields)
    return leg, leg.expect("NewVisitorConnResp").get("error")


def test_a_visitor_without_a_session_needs_a_key_and_to_be_allowed(lab, mux):
    proxy = private_proxy("stcp", lab.echo().port)
    anyone = {"allowUsers": ["*"]}
    proxies = [proxy, proxy | anyone | {"name": "open"}]
    proxies.append(proxy | anyone | {"name": "keyless", "secretKey": ""})
    server = lab.server(mux)
    lab.client(server.port, proxies, mux | ANN)
    stranger = ScriptedClient(lab, server.port, mux)

    assert "user [] not allowed" in visit(stranger, "ann.private", SECRET)[1]
    assert "needs a secretKey (it has no session)" in visit(stranger, "ann.keyless", "")[1]
    assert "auth failed" in visit(stranger, "ann.open", "a guess")[1]
    for _ in range(20):  # More streams than a connection may have before a login.
        leg, error = visit(stranger, "ann.open", SECRET)
        assert error is None
        assert_echoes(leg)

    member = ScriptedClient(lab, server.port, mux).login()
    assert visit(member, "ann.keyless", "", run_id=member.run_id)[1] is None


@pytest.mark.parametrize("settings", [{}, NO_MUX], ids=["mux", "no_mux"])
def test_the_run_id_of_another_session_lends_no_user(lab, settings):
    server = lab.server(settings)
    owner = lab.client(server.port, [private_proxy("stcp", lab.echo().port)], settings | ANN)
    run_id = owner.log.split("get run id [")[1].split("]")[0]
    other = ScriptedClient(lab, server.port, settings).login(user="bob")
    _, error = visit(other, "ann.private", SECRET, run_id=run_id)
    assert error.endswith("user [] not allowed (it has no session)")


def test_a_public_proxy_takes_no_visitors_and_a_private_one_joins_no_group(lab):
    tunnel = lab.tunnel()
    client = ScriptedClient(lab, tunnel.server.port, {}).login()
    assert "doesn't exist" in visit(client, "service", "", run_id=client.run_id)[1]
    reply = client.try_register("private", proxy_type="stcp", group="many")
    assert reply["error"] == "a proxy of type stcp cannot be in a group"
