"""Servers and clients that a test reconfigures while they run.

Each has a config file, a folder for plugins and an admin API of its own.
"""

import json
from dataclasses import dataclass

from support.api import Api
from support.lab import LOGGED_IN, PROXY_STARTED, TOKEN, Lab, nested
from support.programs import CULVERT, run
from support.sockets import LOOPBACK, assert_echoes

RELOADED = "reload success"
RELOAD_FAILED = "reload failed"


class End:
    def __init__(self, lab, side, settings, program=CULVERT):
        self._lab = lab
        self.side = side
        self.program = program
        self.api = Api(lab.port())
        self.folder = lab.folder / f"{side}-{self.api.port}"
        self.config = self.folder / "config.json"
        self.plugin_dir = self.folder / "plugins"
        self.plugin_dir.mkdir(parents=True)
        basics = {"auth.token": TOKEN, "log.level": "debug", "webServer.port": self.api.port}
        ours = {"pluginDirs": [self.plugin_dir]} if program.is_ours else {}
        self.settings = basics | ours | program.defaults(side)
        self.edit(settings)

    def start(self):
        command = [*self.program.command(self.side), "-c", self.config]
        self.process = self._lab.spawn(self.side, command, self.program.is_ours)
        if self.side == "server":
            self.process.wait_for("frps started successfully")
        else:
            self.process.wait_for(LOGGED_IN)
        return self

    def text(self, changes=None):
        """What the config file would hold after these changes."""
        tree = nested(self.settings | (changes or {}))
        for entries in tree.keys() & {"proxies", "visitors"}:
            tree[entries] = [*map(nested, tree[entries])]
        return json.dumps(tree, indent=2, default=str)

    def edit(self, changes):
        self.settings |= changes
        self.config.write_text(self.text())

    def try_reload(self, changes=None, query="strictConfig=true"):
        self.edit(changes or {})
        return self.api.get(f"/api/reload?{query}")

    def reload(self, changes=None):
        """Returns the report."""
        return self.try_reload(changes).result()

    def command(self, *words):
        return run(*self.program.command(self.side), *words, "-c", self.config)

    def status(self):
        by_type = self.api.get("/api/status").result()
        return {proxy["name"]: proxy for proxies in by_type.values() for proxy in proxies}

    def versions_of(self, plugin):
        """Pairs of version and state: the current one, then those that it has replaced."""
        listed = self.api.get("/api/plugins").result()["plugins"]
        return [(each["version"], each["state"]) for each in listed if each["name"] == plugin]

    @property
    def logins(self):
        return self.process.log.count(LOGGED_IN)


def new_server(lab, settings=None, program=CULVERT):
    """Not yet started."""
    place = {"bindAddr": LOOPBACK, "bindPort": lab.port()}
    return End(lab, "server", place | (settings or {}), program)


def new_client(lab, server, proxies=(), settings=None, program=CULVERT):
    """Not yet started."""
    basics = {"serverAddr": LOOPBACK, "serverPort": server.settings["bindPort"], "proxies": proxies}
    return End(lab, "client", basics | (settings or {}), program)


@dataclass
class Pair:
    """A server and a client, and the client's first proxy as it was at the start."""

    lab: Lab
    server: End
    client: End
    proxy: dict

    def start(self):
        self.server.start()
        self.client.start().process.wait_for(PROXY_STARTED, len(self.client.settings["proxies"]))
        return self

    def end(self, side):
        return getattr(self, side)

    @property
    def ends(self):
        return self.server, self.client

    @property
    def port(self):
        return self.proxy["remotePort"]

    def served_user(self, proxy=None):
        """A connection that is known to reach the echo service."""
        user = self.lab.connect((proxy or self.proxy)["remotePort"])
        assert_echoes(user)
        return user

    def change_proxy(self, changes):
        return self.client.reload({"proxies": [self.proxy | changes]})


def new_pair(lab, both=None, *, server=None, client=None, proxies=None, programs=None):
    """Not yet started. By default the client has one proxy, for an echo service."""
    both = both or {}
    proxies = proxies or [lab.proxy()]
    server_program, client_program = programs or (CULVERT, CULVERT)
    server = new_server(lab, both | (server or {}), server_program)
    client = new_client(lab, server, proxies, both | (client or {}), client_program)
    return Pair(lab, server, client, proxies[0])


def named_proxies(lab, *names):
    service = lab.echo()
    return [lab.proxy(service.port, {"name": name}) for name in names]
