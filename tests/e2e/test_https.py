"""The https type: TLS connections are routed by the name in their hello, and pass unchanged."""

import ssl
import struct
import time
from contextlib import suppress

import pytest

from support.backends import Echo
from support.ends import new_pair
from support.lab import COMPRESSED, ENCRYPTED
from support.named import greeting, has_keepalive, named_proxy, pairings
from support.plugin_files import bundled, install
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import (
    MIB,
    assert_echoes,
    assert_ends,
    assert_receives,
    is_refused,
    payload,
    read_to_end,
)
from support.waiting import wait_until

HTTPS = {"type": "https"}
UNRECOGNIZED_NAME = bytes.fromhex("15030100020270")


class SecureEcho(Echo):
    def __init__(self, certificate):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(certificate.file, certificate.key_file)
        super().__init__()

    def serve(self, connection):
        with self._context.wrap_socket(connection, server_side=True) as secured:
            super().serve(secured)


def hello_for(host, protocols=()):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.set_alpn_protocols(protocols)
    sent = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=host).do_handshake()
    return sent.read()


def in_records(hello, size):
    parts = [hello[start : start + size] for start in range(5, len(hello), size)]
    return b"".join(hello[:3] + struct.pack(">H", len(part)) + part for part in parts)


class Site:
    def __init__(self, lab, proxies, server=None, programs=None):
        self._lab = lab
        server = {"vhostHTTPSPort": lab.port()} | (server or {})
        self.port = server["vhostHTTPSPort"]
        self.pair = new_pair(lab, server=server, proxies=proxies, programs=programs).start()

    def send(self, data):
        user = self._lab.connect(self.port)
        user.sendall(data)
        return user

    def visit(self, host, protocols=()):
        """The service's name, and the connection."""
        hello = hello_for(host, protocols)
        user = self.send(hello)
        name = greeting(user)
        assert_receives(user, hello)
        return name, user

    def who_serves(self, host, protocols=()):
        return self.visit(host, protocols)[0]

    def refuses(self, host):
        return read_to_end(self.send(hello_for(host))) == UNRECOGNIZED_NAME


def site_proxy(lab, name, settings=None):
    return named_proxy(lab, HTTPS, name, settings)


@pairings
def test_the_user_shakes_hands_with_the_service_itself(lab, programs):
    authority = lab.authority()
    service = lab.own(SecureEcho(authority.issue(hosts=["shop.test"])))
    shop = site_proxy(lab, "shop", {"localPort": service.port} | ENCRYPTED | COMPRESSED)
    site = Site(lab, [shop, site_proxy(lab, "blog")], programs=programs)
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(authority.file)
    with trust.wrap_socket(lab.connect(site.port), server_hostname="shop.test") as user:
        user.sendall(payload(20_000))
        assert_receives(user, payload(20_000))
    assert site.who_serves("blog.test") == "blog"
    assert site.pair.client.status()["shop"]["remote_addr"] == f"shop.test:{site.port}"


def test_the_closest_name_wins(lab):
    proxies = [
        site_proxy(lab, "exact", {"customDomains": ["a.shop.test", "Other.test"]}),
        site_proxy(lab, "wild", {"customDomains": ["*.shop.test"]}),
        site_proxy(lab, "sub", {"customDomains": [], "subdomain": "me"}),
    ]
    site = Site(lab, proxies, {"subDomainHost": "home.test"})
    hosts = ["A.Shop.test.", "other.test", "b.shop.test", "x.a.shop.test", "me.home.test"]
    assert [*map(site.who_serves, hosts)] == ["exact", "exact", "wild", "wild", "sub"]
    assert site.refuses("shop.test") and site.refuses(None)

    site.pair.client.reload({"proxies": [site_proxy(lab, "any", {"customDomains": ["*"]})]})
    assert site.who_serves("shop.test") == site.who_serves(None) == "any"
    assert site.who_serves("shop.test", ["culvert/1"]) == "any"


@pytest.mark.parametrize("record_size", [1, 100, 16384])
def test_a_hello_may_come_in_many_records_and_segments(lab, record_size):
    site = Site(lab, [site_proxy(lab, "shop")])
    long_list = [f"{n:0200}" for n in range(8)]
    sent = in_records(hello_for("shop.test", long_list), record_size)
    user = lab.connect(site.port)
    for piece in [sent[:1], sent[1:7], sent[7:150], sent[150:-1], sent[-1:]]:
        user.sendall(piece)
        time.sleep(0.02)  # So that they are likely to be read apart.
    assert greeting(user) == "shop"
    assert_receives(user, sent)
    assert_echoes(user, payload(MIB))


def test_a_silent_user_is_probed(lab):
    _, user = Site(lab, [site_proxy(lab, "shop")]).visit("shop.test")
    wait_until(lambda: has_keepalive(user), "the keepalive timer")


def test_what_is_no_hello_is_turned_away(lab):
    site = Site(lab, [site_proxy(lab, "any", {"customDomains": ["*"]})])
    endless = in_records(bytes.fromhex("1603010000" + "01ffffff") + bytes(20_000), 1000)
    for opening in [b"GET / HTTP/1.1\r\n\r\n", bytes.fromhex("16030100050100000100"), endless]:
        assert_ends(site.send(opening))
    assert site.who_serves("shop.test") == "any"


@pytest.mark.parametrize(
    "client", [CULVERT, pytest.param(FRP, marks=needs_frp)], ids=["us", "frpc"]
)
def test_clients_log_in_on_a_shared_port_even_beside_a_catch_all(lab, client, mux):
    port = lab.port()
    server = lab.server(mux | {"bindPort": port, "vhostHTTPSPort": port})
    lab.client(port, [site_proxy(lab, "any", {"customDomains": ["*"]})], mux, client)
    named = {"transport.tls.serverName": "shop.test"} if client.is_ours else {}
    second = lab.proxy()
    lab.client(server.port, [second], mux | named, client)
    assert_echoes(lab.connect(second["remotePort"]))
    user = lab.connect(port)
    user.sendall(hello_for("shop.test"))
    assert greeting(user) == "any"


def test_a_group_takes_turns_and_skips_a_member_that_is_down(lab):
    group = {"customDomains": ["shop.test"], "loadBalancer.group": "g"}
    down = site_proxy(lab, "down", group | {"localPort": lab.port()})
    site = Site(lab, [site_proxy(lab, "one", group), down, site_proxy(lab, "two", group)])
    assert {site.who_serves("shop.test") for _ in range(6)} == {"one", "two"}


def test_a_taken_name_and_a_missing_port_are_refused(lab):
    site = Site(lab, [site_proxy(lab, "shop")])
    rival = site_proxy(lab, "rival", {"customDomains": ["shop.test"]})
    lab.start_client(site.pair.server.settings["bindPort"], [rival]).wait_for(
        "router config conflict"
    )
    assert site.who_serves("shop.test") == "shop"
    lab.start_client(lab.server().port, [rival]).wait_for("vhost https port is not set")


def test_reloads_change_names_port_and_plugin_under_a_live_connection(lab):
    site = Site(lab, [site_proxy(lab, "shop")])
    _, user = site.visit("shop.test")
    site.pair.change_proxy({"customDomains": ["new.test"]})
    assert site.refuses("shop.test")

    old_port, site.port = site.port, lab.port()
    site.pair.server.reload({"vhostHTTPSPort": site.port})
    assert is_refused(old_port)
    assert site.who_serves("new.test") == "shop"

    install(site.pair.server.plugin_dir, "https", bundled("https", revision=1))
    assert site.pair.server.reload()["plugins"]["changed"] == ["https"]
    assert site.who_serves("new.test") == "shop"
    assert_echoes(user)
    assert site.pair.client.logins == 1


def test_a_proxy_needs_a_name_to_be_reached_by(lab):
    nameless = site_proxy(lab, "shop", {"customDomains": []})
    done = new_pair(lab, proxies=[nameless]).client.command("verify")
    assert done.returncode == 1
    assert "expected subdomain or customDomains" in done.stdout + done.stderr
