"""`http` proxies over HTTPS, beside `https` proxies that pass through."""

import hashlib
import json
import ssl

import pytest

from support.ends import new_pair
from support.http2 import Http2User
from support.lab import LOGGED_IN
from support.named import has_keepalive
from support.programs import CULVERT, FRP, needs_frp
from support.secure import SecureSite, shake_hands, showing, trusting
from support.waiting import wait_until
from support.web import HOST, Message, Peer, Site, basic, mirrored

WILDCARD = "*.apps.test"
REDIRECTS = {"redirectToHTTPS": True}
ANY_HOST = {"customDomains": ["*"]}


def shown_on(connection):
    return hashlib.sha256(connection.getpeercert(binary_form=True)).digest()


def test_both_versions_are_served_and_the_backend_learns_of_tls(lab):
    site = SecureSite(lab, mirrored(lab), server={"vhostHTTPPort": 0})
    for offers, chosen in [([], None), (["http/1.1"], "http/1.1"), (["other"], None)]:
        connection = site.connect(protocols=offers)
        assert connection.selected_alpn_protocol() == chosen
        assert Peer(connection).ask().seen["X-Forwarded-Proto"] == "https"

    connection = site.connect(protocols=["http/1.1", "h2"])
    assert connection.selected_alpn_protocol() == "h2"
    seen = Message(*json.loads(Http2User(connection, HOST).get().body))
    assert seen["X-Forwarded-Proto"] == "https" and seen["X-Forwarded-For"] == "127.0.0.1"


def test_the_name_chooses_the_certificate(lab):
    names = [[WILDCARD], [HOST, "Own.apps.test"], [HOST]]
    site = SecureSite(lab, mirrored(lab), names=names)
    for host, index in [("a.apps.test", 0), ("OWN.apps.test", 1), (HOST, 1)]:
        assert shown_on(site.connect(host)) == site.certificates[index].fingerprint
    for host in ["apps.test", "a.b.apps.test", "other.test", "127.0.0.1"]:
        with pytest.raises(ssl.SSLError, match="unrecognized name"):
            site.connect(host)


def test_an_https_proxy_passes_through_and_its_name_gets_421_elsewhere(lab):
    own, backend = lab.authority("own"), lab.listener()
    passing = {"name": "passing", "type": "https", "localPort": backend.port}
    proxies = [mirrored(lab, settings=ANY_HOST), passing | {"customDomains": ["own.apps.test"]}]
    site = SecureSite(lab, *proxies, names=[[WILDCARD], [HOST]])

    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        trusting(own).wrap_bio(
            ssl.MemoryBIO(), hello, server_hostname="own.apps.test"
        ).do_handshake()
    sent = hello.read()
    lab.connect(site.secure_port).sendall(sent)
    assert Peer(backend.accept()).read(len(sent)) == sent

    statuses = {"a.apps.test": 200, "b.apps.test:443": 200, "own.apps.test": 421, HOST: 421}
    old, new = site.secure_user("a.apps.test"), Http2User(site.connect("a.apps.test", ["h2"]), HOST)
    for host, status in statuses.items():
        assert old.ask(host=host).status == new.get(host=host).status == status


def test_a_silent_user_is_probed_on_both_ports(lab):
    site = SecureSite(lab, mirrored(lab))
    users = [site.user(), site.secure_user()]
    assert [user.ask().status for user in users] == [200, 200]
    wait_until(lambda: all(has_keepalive(user.socket) for user in users), "the keepalive timers")


def test_h2c_is_not_for_tls(lab):
    site = SecureSite(lab, mirrored(lab))
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    answer = site.secure_user().ask("/", upgrade)
    assert answer.status == 200 and answer.seen["Upgrade"] is None


def test_only_tls_1_3_resumes(lab):
    site = SecureSite(lab, mirrored(lab))
    for version in [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]:
        context = trusting(site.authority)
        context.maximum_version = version
        first = shake_hands(lab, site.secure_port, context)
        assert Peer(first).ask().status == 200
        second = shake_hands(lab, site.secure_port, context, session=first.session)
        assert Peer(second).ask().status == 200
        assert second.session_reused == (version == ssl.TLSVersion.TLSv1_3)


@pytest.mark.parametrize("client", [CULVERT, pytest.param(FRP, marks=needs_frp)])
def test_clients_log_in_on_the_same_port_under_a_name_of_the_certificate(lab, client):
    port = lab.port()
    one_port = {"bindPort": port, "vhostHTTPPort": port, "vhostHTTPSPort": port}
    site = SecureSite(lab, mirrored(lab), names=[[HOST, "tunnel.test"]], server=one_port)
    named = lab.start_client(port, [], {"transport.tls.serverName": "tunnel.test"}, client)
    named.wait_for(LOGGED_IN)
    assert site.secure_user().ask().status == site.ask().status == 200


def test_plain_requests_are_redirected_before_a_password_is_asked_for(lab):
    locked = REDIRECTS | {"httpUser": "ann", "httpPassword": "sesame"}
    site = SecureSite(lab, mirrored(lab, settings=locked))
    login = basic("ann", "sesame")
    answer = site.ask("/a%20b?c=d", host=f"{HOST.upper()}:8080", method="POST", body=b"x")
    assert answer.status == 308 and answer["WWW-Authenticate"] is None
    assert answer["Location"] == f"https://{HOST}:{site.secure_port}/a%20b?c=d"
    assert site.ask("/", login).status == 308
    assert site.ask(f"{HOST}:22", method="CONNECT").status == 403
    assert site.secure_user().ask().status == 401
    assert site.secure_user().ask("/", login).status == 200
    # As from a proxy on this machine that has ended TLS itself.
    assert site.ask("/", login | {"X-Forwarded-Proto": "https"}).status == 200


def test_no_spelling_of_a_path_gets_a_challenge_in_the_clear(lab):
    locked = REDIRECTS | {"locations": ["/admin"], "httpPassword": "sesame"}
    site = SecureSite(lab, mirrored(lab), mirrored(lab, "locked", locked))
    for path in ["/admin", "/Admin", "/admin/../x", "/x/..;/ADMIN"]:
        assert (site.ask(path).status, site.secure_user().ask(path).status) == (308, 401), path
    assert site.ask("/x").status == 200


def test_a_server_without_https_refuses_a_proxy_that_redirects(lab):
    server = lab.server({"vhostHTTPPort": lab.port()})
    client = lab.start_client(server.port, [mirrored(lab, settings=REDIRECTS)])
    client.wait_for("redirectToHTTPS not supported when vhost https port is not set")


@needs_frp
def test_behind_frps_a_proxy_that_redirects_serves_nothing_in_the_clear(lab):
    site = Site(lab, mirrored(lab, settings=REDIRECTS), programs=(FRP, CULVERT))
    assert site.ask().status == 404
    site.client.wait_for("the server cannot do redirectToHTTPS")


class Renewable:
    def __init__(self, lab):
        self.lab, self.authority, self.port = lab, lab.authority(), lab.port()
        self.first = self.issue()
        settings = {"vhostHTTPSPort": self.port} | showing(self.first)
        self.server = new_pair(lab, server=settings, proxies=[mirrored(lab)]).start().server

    def issue(self, hosts=(HOST,), **keywords):
        return self.authority.issue(hosts=hosts, **keywords)

    def connect(self, *protocols):
        return shake_hands(self.lab, self.port, trusting(self.authority, *protocols))


def test_a_reload_takes_up_a_renewed_file_and_a_new_port_and_keeps_connections(lab):
    site = Renewable(lab)
    old, new = Peer(site.connect()), Http2User(site.connect("h2"), HOST)
    assert old.ask().status == new.get().status == 200

    renewed = site.issue()
    renewed.overwrite(site.first)
    site.server.reload()
    assert shown_on(site.connect()) == renewed.fingerprint

    site.port = lab.port()
    site.server.reload({"vhostHTTPSPort": site.port})
    assert Peer(site.connect()).ask().status == 200
    assert old.ask().status == new.get().status == 200


def test_the_old_certificate_is_served_while_its_files_are_half_renewed(lab):
    site = Renewable(lab)
    served, renewed = site.first.fingerprint, site.issue()
    site.first.file.write_bytes(renewed.file.read_bytes())
    assert "key values mismatch" in site.server.try_reload({}).text
    assert shown_on(site.connect()) == served

    renewed.overwrite(site.first)
    site.server.reload()
    assert shown_on(site.connect()) == renewed.fingerprint


def test_a_bad_certificate_is_named_and_fails_the_reload(lab):
    site = Renewable(lab)
    good, nameless = site.issue(), site.issue(hosts=["127.0.0.1"])
    junk, missing = lab.write("junk.pem", "junk"), lab.folder / "missing.pem"
    for chain, key, complaint in [
        (missing, good.key_file, f"certFile {missing}: No such file"),
        (junk, good.key_file, f"certFile {junk}: "),
        (good.file, junk, f"keyFile {junk}: "),
        (good.file, nameless.key_file, f"keyFile {nameless.key_file}: key values mismatch"),
        (nameless.file, nameless.key_file, f"certFile {nameless.file}: it has no DNS name"),
    ]:
        listed = [*showing(good)["vhostTLS.certificates"], {"certFile": chain, "keyFile": key}]
        answer = site.server.try_reload({"vhostTLS.certificates": listed})
        assert answer.status != 200 and f"vhostTLS.certificates[1].{complaint}" in answer.text
        assert shown_on(site.connect()) == site.first.fingerprint

    assert (
        "needs vhostHTTPSPort" in site.server.try_reload(showing(good) | {"vhostHTTPSPort": 0}).text
    )
    expired = site.issue(days_left=-1)
    site.server.reload(showing(expired) | {"vhostHTTPSPort": site.port})
    site.server.process.wait_for(f"{expired.file} has expired")
