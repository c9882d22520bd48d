"""The three ways in which proxies meet their users: a port, a name on a shared port, a route."""

from contextlib import closing

from support.ends import new_client, new_server
from support.lab import PROXY_STARTED
from support.named import Greeter, greeting, read_through
from support.plugin_files import install
from support.programs import CULVERT
from support.sockets import LOOPBACK, connect

GROUP = {"loadBalancer.group": "team", "loadBalancer.groupKey": "password"}


class OnPort:
    """A server with several loops, and clients whose proxies all want the same users."""

    def __init__(self, lab, both=None, program=CULVERT):
        self.lab = lab
        self.port = lab.port()
        self._both = both or {}
        threads = {"threads": 3} if program.is_ours else {}
        self.server = self._start(new_server(lab, self._both | threads | self.keys(), program))

    def keys(self):
        return {}

    def place(self):
        return {"type": "tcp", "remotePort": self.port}

    def ask(self, user):
        """Does what comes before the service's greeting."""

    def prepare(self, end):
        """Gives it the plugins that it lacks."""

    def proxy(self, name, settings=GROUP):
        service = self.lab.own(Greeter(name))
        return self.place() | {"name": name, "localPort": service.port} | settings

    def start_client(self, *proxies, program=CULVERT):
        return self._start(new_client(self.lab, self.server, proxies, self._both, program))

    def client(self, *proxies, program=CULVERT):
        client = self.start_client(*proxies, program=program)
        client.process.wait_for(PROXY_STARTED, len(proxies))
        return client

    def visit(self, host=LOOPBACK):
        """The name of the service that a new user reaches, with bytes that it sent at once."""
        with closing(connect(self.port, host)) as user:
            self.ask(user)
            user.sendall(b"early;")
            name = greeting(user)
            assert read_through(user, b";").endswith(b"early;")
            return name

    def _start(self, end):
        self.prepare(end)
        return end.start()


class ByName(OnPort):
    def place(self):
        return {"type": "minecraft", "remotePort": self.port, "hostNames": ["a.test"]}

    def ask(self, user):
        user.sendall(b"\x0c\x00\x01\x06a.test\x63\xdd\x02")

    def prepare(self, end):
        built = CULVERT.root / "tests/sdk/outside/examples_minecraft.so"
        install(end.plugin_dir, "minecraft", built.read_bytes())


class ByRoute(OnPort):
    def keys(self):
        return {"tcpmuxHTTPConnectPort": self.port}

    def place(self):
        return {"type": "tcpmux", "multiplexer": "httpconnect", "customDomains": ["a.test"]}

    def ask(self, user):
        user.sendall(b"CONNECT a.test:1 HTTP/1.1\r\nHost: a.test:1\r\n\r\n")
        assert b" 200 " in read_through(user, b"\r\n\r\n")
