"""Starts what a test needs, and at the end checks that it all stops cleanly.

Settings are dictionaries with dotted keys, as the documentation writes them, and combine with `|`.
"""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

from support import sockets
from support.backends import Echo, Listener
from support.certificates import Certificate
from support.process import Process
from support.programs import CULVERT, ENVIRONMENT
from support.sockets import LOOPBACK

TOKEN = "c7Jq2mXw9RtK4vNz8LpB"
NO_MUX = {"transport.tcpMux": False}
NO_TLS = {"transport.tls.enable": False}
NO_TOKEN = {"auth.token": ""}
ENCRYPTED = {"transport.useEncryption": True}
COMPRESSED = {"transport.useCompression": True}

LOGGED_IN = "login to server success"
PROXY_STARTED = "start proxy success"


@dataclass
class Tunnel:
    lab: "Lab"
    server: Process
    client: Process
    backend: Listener
    proxy: dict

    @property
    def port(self):
        return self.proxy["remotePort"]

    def connect(self, host=LOOPBACK):
        return self.lab.connect(self.port, host)

    def connect_through(self):
        """Both ends of one connection, the user's and the service's. Needs a `Listener`."""
        return self.connect(), self.backend.accept()


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self._serial = count(1)
        self._ports = ExitStack()
        self._processes = ExitStack()
        self._connections = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Connections go first, so that no program has a reason to wait.
        with self._ports, self._processes:
            self._connections.close()

    def own(self, thing):
        """Closes it when the test ends."""
        self._connections.callback(thing.close)
        return thing

    def own_to_the_last(self, thing):
        """Closes it after the programs have stopped."""
        self._ports.callback(thing.close)
        return thing

    def port(self):
        return self._ports.enter_context(sockets.reserve_port()).getsockname()[1]

    def connect(self, port, host=LOOPBACK):
        return self.own(sockets.connect(port, host))

    def echo(self, host=LOOPBACK, port=0):
        return self.own(Echo(host, port))

    def listener(self, host=LOOPBACK):
        return self.own(Listener(host))

    def authority(self, subject="authority"):
        return Certificate(self.folder, subject)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def spawn(self, name, command, is_ours=True, env=ENVIRONMENT):
        process = Process(command, self.folder / f"{name}-{next(self._serial)}.log", is_ours, env)
        self._processes.callback(lambda: print(f"--- {process.log_path.stem}\n{process.log}"))
        self._processes.callback(process.stop)
        return process

    def start(self, side, settings, program=CULVERT, env=ENVIRONMENT):
        """Does not wait for anything."""
        settings = {"auth.token": TOKEN, "log.level": "debug"} | program.defaults(side) | settings
        text = json.dumps(nested(settings), indent=2, default=str)
        config = self.write(f"{side}-{next(self._serial)}.json", text)
        return self.spawn(side, [*program.command(side), "-c", config], program.is_ours, env)

    def server(self, settings=None, program=CULVERT):
        """A server that listens, on its `port`."""
        settings = {"bindAddr": LOOPBACK, "bindPort": self.port()} | (settings or {})
        server = self.start("server", settings, program)
        server.port = settings["bindPort"]
        server.wait_for("frps started successfully")
        return server

    def proxy(self, local_port=None, settings=None):
        """A proxy's definition, by default for a new echo service."""
        return {
            "name": "service",
            "type": "tcp",
            "localPort": local_port or self.echo().port,
            "remotePort": self.port(),
        } | (settings or {})

    def start_client(self, port, proxies=(), settings=None, program=CULVERT, env=ENVIRONMENT):
        """A client that may yet fail to log in."""
        basics = {"serverAddr": LOOPBACK, "serverPort": port, "proxies": [*map(nested, proxies)]}
        return self.start("client", basics | (settings or {}), program, env)

    def client(self, port, proxies=(), settings=None, program=CULVERT, env=ENVIRONMENT):
        """A client that has logged in and whose proxies run."""
        client = self.start_client(port, proxies, settings, program, env)
        client.wait_for(LOGGED_IN)
        client.wait_for(PROXY_STARTED, times=len(proxies))
        return client

    def tunnel(
        self, both=None, *, server=None, client=None, proxy=None, backend=None, programs=None
    ):
        """A server and a client with one proxy. `programs` is the pair that plays them."""
        both = both or {}
        backend = backend or self.echo()
        server_program, client_program = programs or (CULVERT, CULVERT)
        proxy = self.proxy(backend.port, proxy)
        server = self.server(both | (server or {}), server_program)
        client = self.client(server.port, [proxy], both | (client or {}), client_program)
        return Tunnel(self, server, client, backend, proxy)


def nested(settings):
    tree = {}
    for dotted, value in settings.items():
        *parents, key = dotted.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = value
    return tree
