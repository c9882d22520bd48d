"""Records the captures anew. In tests/e2e: CULVERT_PEERS=FOLDER python3 -m captures.record"""

import tempfile
from pathlib import Path

from captures import REPLY, REQUEST, SCENES, save
from captures.replay import said
from support import namespace
from support.forwarder import Forwarder
from support.lab import NO_TLS, PROXY_STARTED, Lab
from support.programs import FRP
from support.sockets import assert_carries


def record(lab, settings, layers):
    """Records a reconnect: its Login names the run id, so any server will use the recorded one."""
    server, backend = lab.server(settings, FRP), lab.listener()
    first, second = lab.own(Forwarder(server.port)), lab.own(Forwarder(server.port))
    proxy = lab.proxy(backend.port, layers | {"remotePort": 0})
    client = lab.client(first.port, [proxy], settings | NO_TLS, FRP)
    server.wait_for("new work connection registered")
    first.target = second.port
    first.cut()
    client.wait_for(PROXY_STARTED, times=2)
    server.wait_for("new work connection registered", times=2)
    before = list(second.chunks)

    (reply,) = said(before, "server", settings)[0, "NewProxyResp"]
    user = lab.connect(int(reply["remote_addr"].removeprefix(":")))
    service = backend.accept()
    server.wait_for("new work connection registered", times=3)
    assert_carries(user, service, REQUEST)
    assert_carries(service, user, REPLY)
    return before, second.chunks[len(before) :]


if __name__ == "__main__":
    namespace.enter()
    for scene, (settings, layers) in SCENES.items():
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
            save(scene, *record(lab, settings, layers))
