"""The tcpmux type: users name a service with HTTP CONNECT, and then talk to it."""

import pytest

from support.api import basic_auth
from support.ends import new_pair
from support.named import greeting, has_keepalive, named_proxy, pairings, read_through
from support.plugin_files import bundled, install
from support.process import PROMPT_EXIT
from support.sockets import MIB, assert_echoes, assert_receives, is_refused, payload, read_to_end
from support.waiting import wait_until

TCPMUX = {"type": "tcpmux", "multiplexer": "httpconnect"}
LOCKED = {"httpUser": "ann", "httpPassword": "open:sesame"}


def request_for(host, user=None, password=""):
    auth = f"Proxy-Authorization: {basic_auth(user, password)['Authorization']}\r\n" if user else ""
    return f"CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n{auth}\r\n".encode()


def status_from(user):
    return int(read_through(user, b"\r\n\r\n").split()[1])


class Switchboard:
    def __init__(self, lab, proxies, server=None, programs=None):
        self._lab = lab
        server = {"tcpmuxHTTPConnectPort": lab.port()} | (server or {})
        self.port = server["tcpmuxHTTPConnectPort"]
        self.pair = new_pair(lab, server=server, proxies=proxies, programs=programs).start()

    def send(self, data):
        user = self._lab.connect(self.port)
        user.sendall(data)
        return user

    def who_serves(self, *asked):
        """The service's name, or the status of the refusal."""
        user = self.send(request_for(*asked))
        status = status_from(user)
        return greeting(user) if status == 200 else status


def line(lab, name, settings=None):
    return named_proxy(lab, TCPMUX, name, settings)


@pairings
def test_users_reach_the_service_that_they_name(lab, programs):
    proxies = [
        line(lab, "ssh"),
        line(lab, "db", LOCKED),
        line(lab, "bobs", {"customDomains": ["ssh.test"], "routeByHTTPUser": "bob"}),
        line(lab, "sub", {"customDomains": [], "subdomain": "me"}),
    ]
    board = Switchboard(lab, proxies, {"subDomainHost": "home.test"}, programs)
    assert board.who_serves("SSH.test.:22") == board.who_serves("ssh.test", "eve") == "ssh"
    assert board.who_serves("ssh.test:22", "bob") == "bobs"
    assert board.who_serves("db.test:1", "ann", "open:sesame") == "db"
    assert board.who_serves("other.test:22") == 404
    user = board.send(request_for("me.home.test:22"))
    assert (status_from(user), greeting(user)) == (200, "sub")
    assert_echoes(user, payload(MIB))


@pytest.mark.parametrize("passthrough", [False, True], ids=["answering", "passthrough"])
def test_the_password_is_checked_before_anything_is_said(lab, passthrough):
    proxies = [line(lab, "db", LOCKED), line(lab, "pin", {"httpPassword": "1234"})]
    board = Switchboard(lab, proxies, {"tcpmuxPassthrough": passthrough})
    for asked in [["db.test"], ["db.test", "ann", "open"], ["db.test", "eve", "open:sesame"]]:
        reply = read_to_end(board.send(request_for(*asked) + b"early"))
        assert reply.startswith(b"HTTP/1.1 407 ") and b"200" not in reply
        assert b'\r\nProxy-Authenticate: Basic realm="Restricted"\r\n' in reply
    assert board.who_serves("pin.test") == 407
    assert "sesame" not in board.pair.server.process.log


def test_bytes_behind_the_request_are_kept(lab, mux):
    proxy, port = line(lab, "ssh"), lab.port()
    lab.client(lab.server(mux | {"tcpmuxHTTPConnectPort": port}).port, [proxy], mux)
    for size in [1, 50_000]:
        user = lab.connect(port)
        user.sendall(request_for("ssh.test:22") + payload(size))
        assert (status_from(user), greeting(user)) == (200, "ssh")
        assert_receives(user, payload(size))
        assert_echoes(user, payload(MIB))


def test_in_passthrough_the_service_gets_the_request_as_it_was_sent(lab):
    board = Switchboard(lab, [line(lab, "db", LOCKED)], {"tcpmuxPassthrough": True})
    sent = request_for("DB.test:1", "ann", "open:sesame") + b"early"
    user = board.send(sent)
    assert greeting(user) == "db"
    assert_receives(user, sent)
    assert_echoes(user)


def test_a_silent_user_is_probed(lab):
    user = Switchboard(lab, [line(lab, "ssh")]).send(request_for("ssh.test"))
    assert (status_from(user), greeting(user)) == (200, "ssh")
    wait_until(lambda: has_keepalive(user), "the keepalive timer")


def test_other_requests_are_refused_with_a_reason(lab):
    board = Switchboard(lab, [line(lab, "ssh")])
    for sent, status in [
        (b"GET / HTTP/1.1\r\nHost: ssh.test\r\n\r\n", 405),
        (b"CONNECT ssh.test:22 SSH/2\r\n\r\n", 400),
        (b"CONNECT <b>:22 HTTP/1.1\r\n\r\n", 400),
        (b"\x16\x03\x01", 400),
        (b"CONNECT ssh.test:22 HTTP/1.1\r\nA: " + b"a" * 70_000, 431),
    ]:
        assert status_from(board.send(sent)) == status


def test_no_route_gets_the_operators_page(lab):
    page = "lost " * 200_000
    board = Switchboard(lab, [line(lab, "ssh")], {"custom404Page": lab.write("404.html", page)})
    head, _, body = read_to_end(board.send(request_for("other.test"))).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 404 ") and len(body) == len(page)


def test_the_port_may_be_that_of_the_clients_but_not_that_of_http(lab):
    port = lab.port()
    board = Switchboard(lab, [line(lab, "ssh")], {"bindPort": port, "tcpmuxHTTPConnectPort": port})
    assert board.who_serves("ssh.test") == "ssh"
    assert "must differ" in board.pair.server.try_reload({"vhostHTTPPort": port}).text
    assert board.who_serves("ssh.test") == "ssh"


def test_a_group_takes_turns_and_keeps_early_bytes_past_a_member_that_is_down(lab):
    group = {"customDomains": ["ssh.test"], "loadBalancer.group": "g"}
    down = line(lab, "down", group | {"localPort": lab.port()})
    board = Switchboard(lab, [line(lab, "one", group), down, line(lab, "two", group)])
    served = set()
    for _ in range(6):
        user = board.send(request_for("ssh.test") + b"early")
        assert status_from(user) == 200
        served.add(greeting(user))
        assert_receives(user, b"early")
    assert served == {"one", "two"}

    stranger = line(lab, "locked", group | LOCKED)
    port = board.pair.server.settings["bindPort"]
    lab.start_client(port, [stranger]).wait_for("group params invalid")


def test_a_request_under_way_outlives_a_reload(lab):
    board = Switchboard(lab, [line(lab, "ssh")])
    request = request_for("ssh.test")
    slow = board.send(request[:20])
    assert board.who_serves("ssh.test") == "ssh"  # So the slow one has been accepted too.

    old_port, board.port = board.port, lab.port()
    board.pair.server.reload({"tcpmuxHTTPConnectPort": board.port})
    slow.sendall(request[20:])
    assert (status_from(slow), greeting(slow)) == (200, "ssh")
    assert is_refused(old_port)

    board.pair.change_proxy(LOCKED)
    assert board.who_serves("ssh.test") == 407
    assert_echoes(slow)


def test_an_old_version_serves_its_users_and_is_then_unloaded(lab):
    board = Switchboard(lab, [line(lab, "ssh")])
    server, request = board.pair.server, request_for("ssh.test")
    slow = board.send(request[:20])
    assert board.who_serves("ssh.test") == "ssh"

    install(server.plugin_dir, "tcpmux", bundled("tcpmux", revision=1))
    assert server.reload()["plugins"]["changed"] == ["tcpmux"]
    assert board.who_serves("ssh.test") == "ssh"
    slow.sendall(request[20:] + b"early")
    assert (status_from(slow), greeting(slow)) == (200, "ssh")
    assert_receives(slow, b"early")
    assert server.process.mapped_copies("tcpmux") == 2
    slow.close()
    wait_until(lambda: server.process.mapped_copies("tcpmux") == 1, "the old version to go")


def test_an_unfinished_request_does_not_hold_up_a_shutdown(lab):
    board = Switchboard(lab, [line(lab, "ssh")])
    board.send(b"CONNECT ")
    with board.send(request_for("other.test")) as later:
        assert status_from(later) == 404
    board.pair.server.process.terminate()
    assert board.pair.server.process.exit_status(PROMPT_EXIT) == 0
