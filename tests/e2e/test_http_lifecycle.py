"""Kept connections through reloads, plugin upgrades and shutdown."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from support.ends import new_pair
from support.plugin_files import bundled, install
from support.process import PROMPT_EXIT
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import connect, is_refused
from support.waiting import wait_until
from support.web import Peer, ScriptedSite, mirrored, request, response, web_proxy


def web_pair(lab, proxy, server=None, programs=None):
    """The pair, and its port for virtual hosts."""
    port = lab.port()
    server = {"vhostHTTPPort": port} | (server or {})
    return new_pair(lab, server=server, proxies=[proxy], programs=programs), port


def begin(lab, port, listener):
    user = Peer(lab.connect(port))
    user.send(request())
    backend = Peer(listener.accept())
    backend.read_head()
    return user, backend


@contextmanager
def traffic(port):
    """POSTs, which nothing retries, on a kept connection and on new ones. Gives a way to wait."""
    leaving = threading.Event()
    rounds = []

    def run():
        with closing(Peer(connect(port))) as kept:
            while not leaving.wait(0.002):
                with closing(Peer(connect(port))) as new:
                    for user in [kept, new]:
                        assert user.ask(method="POST", body=b"x").status == 200
                rounds.append(None)

    def wait_for_progress():
        goal = len(rounds) + 2
        wait_until(lambda: len(rounds) >= goal or running.done(), "requests to be served")

    with ThreadPoolExecutor(1) as background:
        running = background.submit(run)
        try:
            wait_for_progress()
            yield wait_for_progress
        finally:
            leaving.set()
        running.result()


def test_a_kept_connection_follows_its_proxy_through_reloads(lab):
    pair, port = web_pair(lab, mirrored(lab))
    pair.start()
    user = Peer(lab.connect(port))
    assert user.ask()["Name"] == "site"
    pair.change_proxy({"localPort": mirrored(lab, "other")["localPort"]})
    wait_until(lambda: user.ask()["Name"] == "other", "the new backend")
    pair.change_proxy({"httpPassword": "new"})
    wait_until(lambda: user.ask().status == 401, "the new password")
    pair.client.reload({"proxies": []})
    wait_until(lambda: user.ask().status == 404, "the route to go")


@needs_frp
def test_frps_is_made_to_give_up_its_connections_to_a_former_backend(lab):
    former = lab.listener()
    pair, port = web_pair(lab, web_proxy(former), programs=(FRP, CULVERT))
    pair.start()
    (idle, pooled), (busy, slow) = (begin(lab, port, former) for _ in range(2))
    pooled.send(response())
    idle.read_message()

    pair.change_proxy({"localPort": mirrored(lab, "new")["localPort"]})
    slow.send(response(b"finished"))
    assert busy.read_message().body == b"finished"
    assert slow.read_rest() == pooled.read_rest() == b""
    assert busy.ask()["Name"] == "new"


def test_a_removed_proxy_finishes_its_response_and_closes_its_connections(lab):
    listener = lab.listener()
    pair, port = web_pair(lab, web_proxy(listener))
    pair.start()
    (idle, pooled), (busy, slow) = (begin(lab, port, listener) for _ in range(2))
    pooled.send(response())
    idle.read_message()

    pair.client.reload({"proxies": []})
    assert pooled.read_rest() == b""
    slow.send(response(b"finished"))
    assert busy.read_message().body == b"finished"
    assert slow.read_rest() == b""


def test_the_servers_keys_are_reloaded_under_traffic(lab):
    page = lab.write("404.html", "first")
    pair, port = web_pair(lab, mirrored(lab), {"custom404Page": page})
    pair.start()
    with traffic(port) as wait_for_progress:
        page.write_text("second")
        pair.server.reload({"vhostHTTPTimeout": 30})
        wait_for_progress()
        assert Peer(lab.connect(port)).ask(host="elsewhere.test").body == b"second"

    moved = lab.port()
    pair.server.reload({"vhostHTTPPort": moved})
    assert is_refused(port)
    assert Peer(lab.connect(moved)).ask().status == 200
    assert pair.client.logins == 1


def test_the_plugin_is_upgraded_under_traffic_and_the_old_one_unloaded(lab):
    pair, port = web_pair(lab, mirrored(lab))
    pair.start()
    with traffic(port) as wait_for_progress:
        for end in pair.ends:
            install(end.plugin_dir, "http", bundled("http", revision=1))
            assert end.reload()["plugins"]["changed"] == ["http"]
            wait_for_progress()
    wait_until(
        lambda: all(end.process.mapped_copies("http") == 1 for end in pair.ends),
        "the old version to be unloaded",
    )
    assert Peer(lab.connect(port)).ask().status == 200


def test_a_request_that_is_refused_does_not_keep_an_old_plugin_loaded(lab):
    pair, port = web_pair(lab, mirrored(lab, settings={"httpPassword": "sesame"}))
    pair.start()
    user = Peer(lab.connect(port))
    assert user.ask().status == 401
    install(pair.server.plugin_dir, "http", bundled("http", revision=1))
    pair.server.reload()
    assert user.ask().status == 401
    user.close()
    wait_until(lambda: pair.server.process.mapped_copies("http") == 1, "the old one to be unloaded")


def test_shutdown_waits_for_responses_but_not_for_idle_connections(lab, mux, side):
    site = ScriptedSite(lab, both=mux | {"drainTimeout": 60})
    (busy, slow), (idle, pooled) = site.begin(), site.begin()
    pooled.send(response())
    idle.read_message()

    end = getattr(site, side)
    end.terminate()
    assert pooled.read_rest() == b""
    pooled.close()
    slow.send(response(b"finished"))
    assert busy.read_message().body == b"finished"
    slow.close()
    assert end.exit_status(PROMPT_EXIT) == 0
