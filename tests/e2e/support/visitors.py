"""Private proxies: a server, the client that owns one, and a client that visits it."""

from dataclasses import dataclass

from support.datagrams import UdpEcho, udp_port
from support.ends import End, new_client, new_server
from support.lab import PROXY_STARTED, Lab
from support.programs import CULVERT, FRP
from support.sockets import assert_echoes

SECRET = "an unguessable secret key"
VISITOR_STARTED = "start visitor success"

# As server, owner and visitor.
MIXES = [
    (server, owner, visitor)
    for server in [CULVERT, FRP]
    for owner in [CULVERT, FRP]
    for visitor in [CULVERT, FRP]
    if CULVERT in (server, owner, visitor) and FRP in (server, owner, visitor)
]


def name_of_mix(programs):
    return "-".join("ours" if each.is_ours else "frp" for each in programs)


def private_proxy(kind, local_port):
    return {"name": "private", "type": kind, "localPort": local_port, "secretKey": SECRET}


def visitor_of(lab, kind, settings=None):
    return {
        "name": "visitor",
        "type": kind,
        "serverName": "private",
        "secretKey": SECRET,
        "bindPort": udp_port(lab) if kind == "sudp" else lab.port(),
    } | (settings or {})


@dataclass
class Trio:
    lab: Lab
    server: End
    owner: End
    guest: End
    backend: object
    proxy: dict
    visitor: dict

    def start(self):
        self.server.start()
        self.owner.start().process.wait_for(PROXY_STARTED, len(self.owner.settings["proxies"]))
        self.guest.start().process.wait_for(VISITOR_STARTED, len(self.guest.settings["visitors"]))
        return self

    @property
    def port(self):
        return self.visitor["bindPort"]

    def connect(self):
        return self.lab.connect(self.port)

    def served_user(self):
        user = self.connect()
        assert_echoes(user)
        return user

    def status(self):
        return self.guest.status()["visitor"]

    def change_proxy(self, changes):
        return self.owner.reload({"proxies": [self.proxy | changes]})

    def change_visitor(self, changes):
        return self.guest.reload({"visitors": [self.visitor | changes]})


def new_trio(lab, kind="stcp", every=None, *, backend=None, programs=None, **settings):
    """Not yet started. `settings` are by `server`, `owner`, `guest`, `proxy` and `visitor`."""

    def of(end):
        return (every or {}) | settings.get(end, {})

    programs = programs or [CULVERT] * 3
    backend = backend or (lab.own(UdpEcho()) if kind == "sudp" else lab.echo())
    proxy = private_proxy(kind, backend.port) | settings.get("proxy", {})
    visitor = visitor_of(lab, kind, settings.get("visitor"))
    server = new_server(lab, of("server"), programs[0])
    owner = new_client(lab, server, [proxy], of("owner"), programs[1])
    guest = new_client(lab, server, [], {"visitors": [visitor]} | of("guest"), programs[2])
    return Trio(lab, server, owner, guest, backend, proxy, visitor)
