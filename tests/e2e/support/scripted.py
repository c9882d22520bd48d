"""An frp client and an frp server that do only what the test says. Neither speaks TLS."""

from support import yamux
from support.lab import TOKEN
from support.wire import Channel, credentials


class ScriptedClient:
    def __init__(self, lab, port, settings):
        """`settings` are the server's, which say whether to multiplex."""
        self._connect = lambda: lab.connect(port)
        multiplexed = settings.get("transport.tcpMux", True)
        self.carrier = yamux.Session(self._connect()) if multiplexed else None
        self.control = self.open()
        self.run_id = None
        self._work_requests = 0

    def open(self):
        return Channel(self.carrier.open() if self.carrier else self._connect())

    def send_login(self, **fields):
        self.control.send("Login", **{"version": "0.70.0"} | credentials(TOKEN) | fields)

    def read_login_reply(self):
        reply = self.control.expect("LoginResp")
        self.run_id = reply.get("run_id")
        self.control.encrypt(TOKEN)
        return reply

    def try_login(self, **fields):
        self.send_login(**fields)
        return self.read_login_reply()

    def login(self, **fields):
        assert "error" not in self.try_login(**fields)
        return self

    def expect(self, expected):
        """The next control message, passing over requests for work connections."""
        while True:
            name, fields = self.control.receive()
            self._work_requests += name == "ReqWorkConn"
            if name == expected:
                return fields
            assert name == "ReqWorkConn"

    def try_register(self, name="service", **fields):
        self.control.send("NewProxy", **{"proxy_name": name, "proxy_type": "tcp"} | fields)
        return self.expect("NewProxyResp")

    def register(self, name="service", **fields):
        """Returns the public port."""
        reply = self.try_register(name, **fields)
        assert "error" not in reply
        return int(reply["remote_addr"].removeprefix(":"))

    def ping(self, **fields):
        self.control.send("Ping", **fields)
        return self.expect("Pong")

    def work_requests(self):
        """How many the server has sent so far."""
        self.ping()
        return self._work_requests

    def offer_work(self, **fields):
        work = self.open()
        work.send("NewWorkConn", **{"run_id": self.run_id} | fields)
        return work


class ScriptedServer:
    RUN_ID = "0123456789abcdef"

    def __init__(self, lab, settings):
        """`settings` are the client's, which say whether to multiplex."""
        self._listener = lab.listener()
        self._multiplexed = settings.get("transport.tcpMux", True)
        self.port = self._listener.port
        self.carrier = self.control = None

    def accept(self):
        return Channel(self.carrier.accept() if self.carrier else self._listener.accept())

    def accept_login(self, **reply):
        """Begins a new session, and returns its Login."""
        self.carrier = yamux.Session(self._listener.accept()) if self._multiplexed else None
        self.control = self.accept()
        login = self.control.expect("Login")
        self.control.send("LoginResp", **{"version": "0.70.0", "run_id": self.RUN_ID} | reply)
        self.control.encrypt(TOKEN)
        return login

    def expect(self, expected):
        """The next control message, passing over heartbeats."""
        while True:
            name, fields = self.control.receive()
            if name == expected:
                return fields
            assert name == "Ping"

    def accept_proxy(self):
        request = self.expect("NewProxy")
        self.control.send("NewProxyResp", proxy_name=request["proxy_name"], remote_addr=":1")
        return request

    def request_work(self):
        """Returns the work connection and its NewWorkConn."""
        self.control.send("ReqWorkConn")
        work = self.accept()
        return work, work.expect("NewWorkConn")
