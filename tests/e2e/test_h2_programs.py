"""Real users of HTTP/2: curl, nghttp and h2load."""

import filecmp
import shutil
from contextlib import suppress

import pytest

from support.backends import Service
from support.programs import CULVERT, FRP, needs_frp, run
from support.secure import SecureSite
from support.sockets import LOOPBACK, MIB, payload
from support.web import HOST, Peer, Site, mirrored, request, response, web_proxy


class BodyEcho(Service):
    def serve(self, connection):
        peer = Peer(connection)
        with suppress(EOFError):
            while True:
                peer.send(response(peer.read_message().body or b"empty"))


def output_of(program, *arguments):
    done = run(shutil.which(program), *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "client", [pytest.param(CULVERT, id="culvert"), pytest.param(FRP, id="frpc", marks=needs_frp)]
)
def test_curl_starts_http_2_in_all_three_ways(lab, client):
    site = SecureSite(lab, web_proxy(lab.own(BodyEcho())), programs=(CULVERT, client))
    original, copy = lab.folder / "original", lab.folder / "copy"
    original.write_bytes(payload(3 * MIB))
    curl = ["curl", "-q", "-sSf", *site.curl_options, "-w", "%{http_version}", "-H", "Expect:"]

    for way, scheme, version_with_body in [
        ("--http2-prior-knowledge", "http", "2"),
        ("--http2", "http", "1.1"),
        ("--http2", "https", "2"),
        ("--http1.1", "https", "1.1"),
    ]:
        url = f"{scheme}://{HOST}/"
        assert output_of(*curl, way, url) == ("empty1.1" if way == "--http1.1" else "empty2")
        assert output_of(*curl, way, "-T", original, "-o", copy, url) == version_with_body
        assert filecmp.cmp(original, copy, shallow=False)


def test_curl_reads_a_refusal_of_its_upload_and_tries_again(lab):
    locked = {"httpUser": "ann", "httpPassword": "sesame"}
    site = SecureSite(lab, web_proxy(lab.own(BodyEcho()), locked))
    original, copy = lab.folder / "original", lab.folder / "copy"
    original.write_bytes(payload(3 * MIB))
    curl = ["curl", "-q", "-sS", *site.curl_options, "-w", "%{http_version} %{http_code}"]
    upload = ["-T", original, "-o", copy, f"https://{HOST}/"]
    assert output_of(*curl, *upload) == "2 401"
    assert output_of(*curl, "--anyauth", "--user", "ann:sesame", *upload) == "2 200"
    assert filecmp.cmp(original, copy, shallow=False)


def test_nghttp_goes_on_after_an_upgrade(lab):
    site = Site(lab, mirrored(lab, settings={"customDomains": [LOOPBACK]}))
    urls = [f"http://{LOOPBACK}:{site.port}/{name}" for name in ["first", "second"]]
    seen = output_of("nghttp", "--upgrade", *urls)
    assert "GET /first HTTP/1.1" in seen and "GET /second HTTP/1.1" in seen
    assert "upgrade" not in seen.lower() and "http2-settings" not in seen.lower()


def test_an_upgrade_with_bad_settings_is_not_taken(lab):
    user = Site(lab, mirrored(lab)).user()
    for settings in ["AAMAAAB", "!!!!!!!!"]:
        fields = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}
        user.send(request("/", fields | {"HTTP2-Settings": settings}))
        assert user.read_message().seen["Upgrade"] is None


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_h2load_gets_every_answer_from_clients_on_different_loops(lab, mux, scheme):
    group = {"loadBalancer.group": "all", "loadBalancer.groupKey": "key"}
    site = SecureSite(lab, web_proxy(lab.own(BodyEcho()), group), both=mux)
    lab.client(site.server.port, [web_proxy(lab.own(BodyEcho()), group, "second")], mux)
    body = lab.write("body", "x" * 20_000)
    place = f"--connect-to={LOOPBACK}:{site.secure_port if scheme == 'https' else site.port}"
    report = output_of("h2load", "-n400", "-c4", "-m8", "-d", body, place, f"{scheme}://{HOST}/")
    assert "Application protocol: h2" in report
    assert "400 2xx" in report and "(8000000) data" in report, report
