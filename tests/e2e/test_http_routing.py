"""Which proxy a request reaches, whether it may, and what it looks like when it gets there."""

import pytest

from support.named import pairings
from support.namespace import REMOTE, isolated
from support.web import HOST, Peer, Site, basic, mirrored, request

SECRET = {"httpUser": "ann", "httpPassword": "sesame"}


@pairings
def test_each_request_on_a_connection_finds_its_own_proxy(lab, programs):
    site = Site(
        lab,
        mirrored(lab, "exact"),
        mirrored(lab, "deep", {"locations": ["/api", "/v2/"]}),
        mirrored(lab, "deeper", {"locations": ["/api/old"]}),
        mirrored(lab, "ann", {"routeByHTTPUser": "ann"}),
        mirrored(lab, "wild", {"customDomains": [f"*.{HOST}"]}),
        mirrored(lab, "sub", {"customDomains": [], "subdomain": "blog"}),
        mirrored(lab, "any", {"customDomains": ["*"]}),
        server={"subDomainHost": "parent.test"},
        programs=programs,
    )
    cases = [
        ("exact", request()),
        ("exact", request(host="SITE.Test.:8080")),
        ("deep", request("/apiary")),
        ("deeper", request("/api/old/x?y")),
        ("exact", request("/v2")),
        ("ann", request("/api", basic("ann", "anything"))),
        ("exact", request("/", basic("bob", "anything"))),
        ("wild", request(host=f"a.b.{HOST}")),
        ("sub", request(host="blog.parent.test")),
        ("any", request(host="elsewhere.test")),
        ("deep", request(f"http://{HOST}/api", host="elsewhere.test")),
    ]
    user = site.user()
    user.send(*(sent for _, sent in cases))
    assert [user.read_message()["Name"] for _ in cases] == [name for name, _ in cases]


@pairings
def test_each_request_needs_the_password(lab, programs):
    user = Site(lab, mirrored(lab, settings=SECRET), programs=programs).user()
    assert user.ask("/", basic("ann", "sesame")).seen["Authorization"]
    for offered in [{}, basic("ann", "sesam"), basic("bob", "sesame")]:
        refused = user.ask("/", offered, method="POST", body=b"GET / HTTP/1.1\r\n\r\n")
        assert (refused.status, refused["WWW-Authenticate"]) == (401, 'Basic realm="Restricted"')

    url = f"http://{HOST}/"
    refused = user.ask(url, basic("ann", "sesame"))
    assert (refused.status, refused["Proxy-Authenticate"]) == (407, 'Basic realm="Restricted"')
    seen = user.ask(url, basic("ann", "sesame", "Proxy-Authorization")).seen
    assert (seen.line, seen["Proxy-Authorization"]) == (f"GET {url} HTTP/1.1", None)


def test_no_spelling_of_a_path_slips_past_a_password(lab):
    shut = mirrored(lab, "shut", SECRET | {"locations": ["/admin"]})
    user = Site(lab, mirrored(lab, "open"), shut).user()
    for path in [
        *["/admin", "//admin", "/%61dmin", "/./admin", "/x/../admin", "/x/%2e%2e/admin"],
        *["/x/..%2Fadmin", "/x/..\\admin", "/x/..;/admin", "/admin/..%2fx", "/admin//../x"],
        *["/admin/../x", "/admin/%2e%2e/x", "//x/admin", "/ADMIN", "/x/../%41dmin"],
    ]:
        assert user.ask(path).status == 401, path
        assert user.ask(path, basic("ann", "sesame")).seen.line == f"GET {path} HTTP/1.1"
    assert user.ask("/admin/../x", basic("ann", "sesame"))["Name"] == "open"
    assert user.ask("/y/../X")["Name"] == "open"
    assert user.ask("/x#/../admin").status == 400
    assert user.ask("//%61/%2e%2f;\\" + "a" * 5000).status == 414


def test_a_password_covers_its_locations_however_they_are_written_and_no_more(lab):
    shut = mirrored(lab, "shut", SECRET | {"locations": ["/Staff", "/my%20files", "/."]})
    inner = mirrored(lab, "inner", {"locations": ["/Staff/Menu", "/Staff/caf\xe9"]})
    user = Site(lab, mirrored(lab, "open"), shut, inner).user()
    for path in ["/staff", "/STAFF/x", "/my%20files/a", "/My%20Files", "/.git"]:
        assert user.ask(path).status == 401, path
    for path, name in [("/Staff/Menu", "inner"), ("/Staff/caf%C3%A9", "inner"), ("/My", "open")]:
        assert user.ask(path)["Name"] == name, path


def test_the_target_and_unknown_headers_arrive_as_sent(lab):
    target = "/a%2fb/%zz//c;d?z=1&a=%;b&\xe9"
    seen = Site(lab, mirrored(lab)).ask(target, {"x-oDd": "1"}, method="PROPFIND").seen
    assert seen.line == f"PROPFIND {target} HTTP/1.1"
    assert ["x-oDd", "1"] in seen.fields
    assert seen["Accept-Encoding"] is None


@pairings
def test_header_rules(lab, programs):
    rules = {
        "hostHeaderRewrite": "inner.test",
        "requestHeaders.set": {"X-From": "rule", "X-Forwarded-Proto": "https", "Host": "no"},
        "responseHeaders.set": {"name": "renamed", "X-Added": "1"},
    }
    site = Site(lab, mirrored(lab, settings=rules), programs=programs)
    hops = {"Connection": "X-Hop", "X-Hop": "1", "Keep-Alive": "5"}
    got = site.ask("/", {"x-from": "user"} | hops, host=f"{HOST}:81")
    assert (got["Name"], got["X-Added"]) == ("renamed", "1")
    assert got.seen["Host"] == "inner.test"
    assert got.seen["X-From"] == "rule"
    assert got.seen["X-Forwarded-Host"] == f"{HOST}:81"
    assert got.seen["X-Forwarded-Proto"] == "https"
    assert not any(got.seen[name] for name in hops)
    assert site.ask(host="elsewhere.test")["X-Added"] is None


@isolated
def test_only_loopback_and_trusted_proxies_may_say_whom_they_forward(lab):
    claims = {
        "X-Forwarded-For": "192.0.2.1",
        "X-Forwarded-Host": "claimed.test",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-Port": "443",
        "X_Forwarded_For": "192.0.2.1",
        "Forwarded": "for=192.0.2.1",
    }

    def seen_from(address, trusted):
        settings = {"proxyBindAddr": address, "trustedProxies": trusted}
        seen = Site(lab, mirrored(lab), server=settings).user(address).ask("/", claims).seen
        return {name: seen[name] for name in claims if seen[name]}

    assert seen_from(REMOTE, ["198.51.100.2/31"]) == {
        "X-Forwarded-For": REMOTE,
        "X-Forwarded-Host": HOST,
        "X-Forwarded-Proto": "http",
    }
    for address, trusted in [(REMOTE, ["198.51.100.0/31"]), ("127.0.0.1", [])]:
        assert seen_from(address, trusted) == claims | {"X-Forwarded-For": f"192.0.2.1, {address}"}


def test_no_route_is_404_with_the_host_escaped(lab):
    user = Site(lab, mirrored(lab)).user()
    got = user.ask(host="a&'b.test")
    assert got.status == 404 and b"a&amp;&#39;b.test" in got.body
    user.send(request(host="elsewhere.test", method="HEAD"))
    assert user.read_head().status == 404
    assert user.ask().status == 200
    assert user.ask(host="<script>").status == 400


@pytest.mark.parametrize("page", ["<p>Gone fishing</p>", None])
def test_a_custom_404_page_is_used_if_it_can_be_read(lab, page):
    path = lab.write("404.html", page) if page else lab.folder / "missing.html"
    got = Site(lab, server={"custom404Page": path}).ask()
    assert got.status == 404 and (page or "404 Not Found") in got.body.decode()


@pairings
def test_the_port_may_be_the_clients_too(lab, programs, tls):
    port = lab.port()
    server = lab.server({"bindPort": port, "vhostHTTPPort": port}, programs[0])
    lab.client(port, [mirrored(lab)], tls, programs[1])
    user = Peer(lab.connect(server.port))
    for byte in request(method="PROPFIND" if programs[0].is_ours else "GET"):
        user.send(bytes([byte]))
    assert user.read_message()["Name"] == "site"


def test_a_proxy_that_cannot_be_served_is_refused_with_the_reason(lab):
    site = Site(lab, mirrored(lab))
    lab.start_client(site.server.port, [mirrored(lab, "twin")]).wait_for("router config conflict")
    lab.start_client(lab.server().port, [mirrored(lab)]).wait_for("vhost http port is not set")

    split = mirrored(lab, settings={"requestHeaders.set": {"A": "b\r\nC: d"}})
    client = lab.start_client(site.server.port, [split])
    assert client.exit_status() == 1 and "control character" in client.log
