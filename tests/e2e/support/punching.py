"""An xtcp owner and visitor, each on a machine behind a NAT. Only for isolated tests."""

from dataclasses import dataclass

import pytest

from harness.internet import (
    COTURN_PORT,
    SECOND_SERVER,
    SERVER,
    Internet,
    Machine,
    coturn_command,
    tool,
)
from harness.namespace import is_listening
from support.lab import PROXY_STARTED
from support.sockets import assert_echoes, assert_turned_away
from support.visitors import VISITOR_STARTED, Trio, new_trio
from support.waiting import wait_until

STUN_PORT = 3500
OWN_STUN = f"{SERVER}:{STUN_PORT}"
COTURN = f"{SERVER}:{COTURN_PORT}"
NO_STUN = f"{SERVER}:9"

needs_nats = pytest.mark.skipif(
    not (tool("nft") and tool("turnserver")), reason="nftables or coturn is not installed"
)


def start_coturn(lab):
    lab.spawn("coturn", coturn_command(lab.folder, SERVER, SECOND_SERVER), is_ours=False)
    wait_until(lambda: is_listening(COTURN_PORT), "coturn to listen")


@dataclass
class Punched:
    trio: Trio
    owner_host: Machine
    guest_host: Machine

    def start(self):
        self.trio.server.start()
        self.start_owner()
        with self.guest_host.inside():
            self.trio.guest.start().process.wait_for(VISITOR_STARTED)
        return self

    def start_owner(self):
        with self.owner_host.inside():
            self.trio.owner.start().process.wait_for(PROXY_STARTED)

    def connect(self):
        with self.guest_host.inside():
            return self.trio.connect()

    def served_user(self):
        user = self.connect()
        assert_echoes(user)
        return user

    def assert_turns_away(self):
        with self.guest_host.inside():
            assert_turned_away(self.trio.port)

    def status(self):
        with self.guest_host.inside():
            return self.trio.status()

    def wait_for_status(self, word):
        return wait_until(lambda: (now := self.status())["status"] == word and now, word)

    def change_proxy(self, changes):
        with self.owner_host.inside():
            self.trio.change_proxy(changes)


def behind(lab, *nats, stun=None, ipv6=False, service="echo", programs=None, **settings):
    """Not yet started. With one kind of NAT, both are behind the same.

    Without `stun`, the server answers STUN itself, and what the clients' configs name is silent.
    """
    internet = lab.own_to_the_last(Internet())
    hosts = [host for kind in nats for host in internet.site(kind, 3 - len(nats), ipv6)]
    if stun == COTURN:
        start_coturn(lab)
    server = {"bindAddr": SERVER} | ({} if stun == COTURN else {"natHoleStunPort": STUN_PORT})
    settings["server"] = server | settings.get("server", {})
    for end, program in zip(["owner", "guest"], (programs or [None] * 3)[1:], strict=True):
        client = {"serverAddr": SERVER, "natHoleStunServer": stun or NO_STUN}
        if program and program.is_ours and not programs[0].is_ours:
            client["transport.tls.allowUnverified"] = True
        settings[end] = client | settings.get(end, {})
    with hosts[0].inside():
        backend = getattr(lab, service)()
    return Punched(new_trio(lab, "xtcp", backend=backend, programs=programs, **settings), *hosts)
