"""Bytes that stock frp really sent, replayed. These need no frp."""

import pytest

from captures import REPLY, REQUEST, SCENES, load
from captures.replay import Replay, said
from support.backends import Service
from support.lab import NO_TLS, PROXY_STARTED
from support.sockets import assert_receives, read_exactly

pytestmark = pytest.mark.parametrize("scene", SCENES)


class Responder(Service):
    request = None

    def serve(self, connection):
        self.request = read_exactly(connection, len(REQUEST))
        connection.sendall(REPLY)
        connection.recv(1)


def test_our_server_serves_a_recorded_frpc(lab, scene):
    settings, _ = SCENES[scene]
    before, after = load(scene)
    server = lab.server(settings)
    frpc = Replay("client", settings, lambda: lab.connect(server.port))
    frpc.play(before)
    assert (
        frpc.heard()[0, "LoginResp"][0]["run_id"]
        == (said(before, "server", settings)[0, "LoginResp"][0]["run_id"])
    )

    (reply,) = frpc.heard()[0, "NewProxyResp"]
    user = lab.connect(int(reply["remote_addr"].removeprefix(":")))
    user.sendall(REQUEST)
    frpc.play(after)
    assert_receives(user, REPLY)


def test_our_client_serves_a_recorded_frps(lab, scene):
    settings, layers = SCENES[scene]
    before, after = load(scene)
    listener, backend = lab.listener(), lab.own(Responder())
    proxy = lab.proxy(backend.port, layers | {"remotePort": 0})
    client = lab.start_client(listener.port, [proxy], settings | NO_TLS)
    frps = Replay("server", settings, listener.accept)
    frps.play(before)
    client.wait_for(PROXY_STARTED)
    assert frps.heard()[0, "NewProxy"] == said(before, "client", settings)[0, "NewProxy"]

    frps.play(after)
    assert backend.request == REQUEST
