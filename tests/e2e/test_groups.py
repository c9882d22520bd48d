"""Proxies that share their users: whose turn it is, who may join, and what a failure costs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support.lab import COMPRESSED, ENCRYPTED, PROXY_STARTED
from support.meeting import GROUP, ByName, ByRoute, OnPort
from support.namespace import isolated
from support.plugin_files import bundled, install
from support.programs import FRP, needs_frp
from support.sockets import assert_turned_away, is_refused
from support.waiting import wait_until

every_way = pytest.mark.parametrize("way", [OnPort, ByName, ByRoute])


def visits(site, count):
    return "".join(site.visit() for _ in range(count))


def refusal(site, proxy):
    client = site.start_client(proxy)
    return wait_until(lambda: client.status()[proxy["name"]]["err"], "the proxy to be refused")


@contextmanager
def steady_users(site):
    """Raises whatever went wrong for any of them."""
    done = threading.Event()

    def keep_visiting():
        while site.visit() and not done.is_set():
            pass

    with ThreadPoolExecutor(2) as threads:
        users = [threads.submit(keep_visiting) for _ in range(2)]
        try:
            yield
        finally:
            done.set()
        for user in users:
            user.result()


@every_way
def test_members_take_turns_and_the_group_outlives_its_first(lab, way):
    site = way(lab)
    first = site.client(site.proxy("a"))
    second = site.client(site.proxy("b"), site.proxy("c"))
    assert visits(site, 6) == "abcabc"
    with steady_users(site):
        first.reload({"proxies": []})
        site.server.process.wait_for("close proxy [a]")
    assert sorted(visits(site, 4)) == [*"bbcc"]
    if way is not ByRoute:
        second.reload({"proxies": []})
        wait_until(lambda: is_refused(site.port), "the port to close")


@every_way
def test_a_member_whose_service_refuses_is_skipped_with_no_byte_lost(lab, way, mux):
    site = way(lab, mux)
    layered = GROUP | ENCRYPTED | COMPRESSED
    down = site.client(site.proxy("down", layered | {"localPort": lab.port()}))
    if way is OnPort:
        assert_turned_away(site.port)
    site.client(site.proxy("b", layered))
    assert visits(site, 4) == "bbbb"
    down.process.wait_for("local service refused")
    site.server.process.wait_for("[down] local service refused")


def test_a_silent_member_is_skipped_and_then_rested(lab, mux):
    site = OnPort(lab, mux)
    site.server.reload({"userConnTimeout": 2})
    frozen = site.client(site.proxy("a"))
    site.client(site.proxy("b"))
    frozen.process.freeze()
    assert visits(site, 5) == "bbbbb"
    assert site.server.process.log.count("no work connection in time") == 1


def test_a_user_whose_member_dies_meanwhile_goes_to_another(lab):
    site = OnPort(lab)
    dying = site.client(site.proxy("a"))
    site.client(site.proxy("b"))
    dying.process.freeze()
    before = site.server.process.descriptors()
    with ThreadPoolExecutor(1) as background:
        visit = background.submit(site.visit)
        wait_until(lambda: site.server.process.descriptors() > before, "the user to be accepted")
        dying.process.kill()
        assert visit.result() == "b"


def test_a_port_joins_only_with_the_key_and_the_same_number(lab):
    site = OnPort(lab)
    site.client(site.proxy("a"))
    other_port = lab.port()
    for changes, reason in [
        (GROUP | {"loadBalancer.groupKey": "guess"}, "group auth failed"),
        (GROUP | {"remotePort": other_port}, "group should have same remote port"),
        (GROUP | {"loadBalancer.group": "other"}, "port already used"),
        ({}, "port already used"),
    ]:
        assert refusal(site, site.proxy(f"stranger {lab.port()}", changes)) == reason
    assert visits(site, 3) == "aaa"
    assert "password" not in site.server.process.log.replace("webServer.password", "")


def test_a_route_joins_only_with_the_same_domains_and_password(lab):
    site = ByRoute(lab)
    site.client(site.proxy("a"))
    for changes, reason in [
        (GROUP | {"customDomains": ["a.test", "b.test"]}, "group params invalid"),
        (GROUP | {"httpUser": "me", "httpPassword": "mine"}, "group params invalid"),
        ({}, "router config conflict"),
    ]:
        assert refusal(site, site.proxy(f"stranger {lab.port()}", changes)) == reason
    assert visits(site, 3) == "aaa"


def test_a_type_with_a_socket_of_its_own_is_refused(lab):
    site = OnPort(lab)
    reason = refusal(site, site.proxy("a", GROUP | {"type": "udp"}))
    assert reason == "a proxy of type udp cannot be in a group"


def test_members_that_ask_for_any_port_get_the_same(lab):
    site = OnPort(lab)
    any_port = GROUP | {"remotePort": 0}
    clients = {name: site.client(site.proxy(name, any_port)) for name in "ab"}
    (address,) = {client.status()[name]["remote_addr"] for name, client in clients.items()}
    site.port = int(address.rpartition(":")[2])
    assert visits(site, 2) == "ab"


@every_way
@pytest.mark.parametrize("group", [GROUP, {}], ids=["grouped", "alone"])
def test_a_changed_proxy_refuses_no_user(lab, way, group):
    site = way(lab)
    proxy = site.proxy("a", group)
    client = site.client(proxy)
    with steady_users(site):
        for turn in range(10):
            assert not client.reload({"proxies": [proxy | {"metadatas.turn": str(turn)}]})[
                "refused"
            ]
        assert not client.reload({"proxies": [site.proxy("a", {} if group else GROUP)]})["refused"]


def test_the_last_member_may_keep_a_port_that_another_loop_opened(lab):
    site = OnPort(lab)
    first, last = (site.client(site.proxy(name)) for name in "ab")
    first.reload({"proxies": []})
    site.server.process.wait_for("close proxy [a]")
    assert not last.reload({"proxies": [site.proxy("b", {})]})["refused"]
    assert site.visit() == "b"


@pytest.mark.parametrize("way", [OnPort, ByRoute])
def test_an_upgrade_on_the_server_refuses_no_user(lab, way):
    site = way(lab)
    for name in "ab":
        site.client(site.proxy(name))
    plugin = site.place()["type"]
    with steady_users(site):
        for revision in [1, 2]:
            install(site.server.plugin_dir, plugin, bundled(plugin, revision))
            report = site.server.reload()
            assert report["plugins"]["changed"] == [plugin] and not report["refused"]
    wait_until(lambda: len(site.server.versions_of(plugin)) == 1, "the old versions to be unloaded")


@every_way
def test_a_group_follows_the_public_address(lab, way):
    site = way(lab)
    for name in "ab":
        site.client(site.proxy(name))
    assert not site.server.reload({"proxyBindAddr": "127.0.0.2"})["refused"]
    assert {site.visit("127.0.0.2") for _ in range(2)} == {"a", "b"}


def test_a_group_closes_with_its_port_and_returns_with_it(lab):
    site = OnPort(lab)
    clients = [site.client(site.proxy(name)) for name in "ab"]
    report = site.server.reload({"allowPorts": [{"single": lab.port()}]})
    assert report["refused"] == {"a": "port not allowed", "b": "port not allowed"}
    assert is_refused(site.port)
    site.server.reload({"allowPorts": []})
    for client in clients:
        client.process.wait_for(PROXY_STARTED, 2)
    assert sorted(visits(site, 2)) == ["a", "b"]


@pytest.mark.parametrize("way", [OnPort, ByRoute])
def test_what_a_dead_client_holds_is_reclaimed(lab, way):
    site = way(lab)
    site.client(site.proxy("a")).process.freeze()
    site.client(site.proxy("b", {}))
    assert visits(site, 2) == "bb"


@isolated
def test_a_front_moves_to_an_address_that_includes_its_own(lab):
    site = ByRoute(lab)
    site.client(site.proxy("a", {}))
    site.server.reload({"proxyBindAddr": "0.0.0.0"})
    assert site.visit("127.0.0.2") == "a"


def test_a_front_that_cannot_move_fails_the_reload_and_goes_on(lab):
    site = ByRoute(lab)
    site.client(site.proxy("a", {}))
    busy = {"tcpmuxHTTPConnectPort": lab.listener().port}
    assert "address already in use" in site.server.try_reload(busy).error(500)
    assert site.visit() == "a"
    site.server.reload({"tcpmuxHTTPConnectPort": 0})
    assert is_refused(site.port)


@needs_frp
def test_frpc_and_culvert_are_members_of_one_group(lab, mux):
    site = OnPort(lab, mux)
    site.client(site.proxy("a"), program=FRP)
    site.client(site.proxy("b"))
    assert visits(site, 4) == "abab"


@needs_frp
def test_our_clients_form_a_group_on_frps(lab):
    site = OnPort(lab, program=FRP)
    site.client(site.proxy("a"), site.proxy("b"))
    reached = set()
    wait_until(lambda: reached.add(site.visit()) or len(reached) == 2, "both members to serve")
