"""Whom the admin API answers."""

import ssl
from http.client import HTTPException

import pytest

from support.api import Api, basic_auth
from support.certificates import presented_at
from support.ends import new_pair, new_server
from support.namespace import REMOTE, isolated
from support.sockets import assert_ends

PASSWORD = {"webServer.user": "admin", "webServer.password": "sesame"}
ADMIN = basic_auth("admin", "sesame")


def served_with(certificate):
    return {
        "webServer.tls.certFile": certificate.file,
        "webServer.tls.keyFile": certificate.key_file,
    }


def test_a_password_is_asked_for_everything_but_healthz(lab, side):
    end = new_pair(lab, PASSWORD).start().end(side)
    challenge = end.api.get("/api/status")
    assert (challenge.status, challenge.text) == (401, "Unauthorized\n")
    assert challenge.headers["WWW-Authenticate"] == 'Basic realm="Restricted"'
    assert end.api.get("/api/status", ADMIN).status == 200
    assert end.command("status").returncode == 0
    for method in ["GET", "POST"]:
        health = end.api.ask(method, "/healthz")
        assert (health.status, health.text) == (200, "")


def test_both_name_and_password_must_be_right(lab):
    api = new_server(lab, PASSWORD).start().api
    for wrong in [basic_auth("admin", "sesam"), basic_auth("root", "sesame")]:
        assert api.ask("POST", "/api/stop", headers=wrong).status == 401
    assert api.get("/api/status", ADMIN).status == 200


def test_auth_comes_before_routing(lab):
    api = new_server(lab, PASSWORD).start().api
    for path, status in {"/api/nothing": 404, "/api/stop": 405}.items():
        assert api.get(path).status == 401
        assert api.get(path, ADMIN).status == status


def test_a_new_password_holds_at_once_and_for_open_connections(lab):
    server = new_server(lab).start()
    idle = lab.own(server.api.connect())
    idle.request("GET", "/healthz")
    idle.getresponse().read()
    server.reload(PASSWORD)
    assert_ends(idle.sock)
    assert server.api.get("/api/status").status == 401
    assert server.api.get("/api/status", ADMIN).status == 200


@pytest.mark.parametrize("settings", [{}, PASSWORD], ids=["open", "password"])
def test_requests_from_the_pages_of_other_sites_are_refused(lab, settings):
    server = new_server(lab, settings).start()
    own = f"http://{server.api.host}:{server.api.port}"
    origins = {"http://other.test": 403, f"http://{server.api.host}:1": 403, "null": 403, own: 200}
    sites = {"cross-site": 403, "same-site": 403, "same-origin": 200, "none": 200}
    for header, outcomes in {"Origin": origins, "Sec-Fetch-Site": sites}.items():
        for value, status in outcomes.items():
            assert server.api.get("/api/reload", ADMIN | {header: value}).status == status, value


@pytest.mark.parametrize(
    ("settings", "status"), [({}, 403), (PASSWORD, 200)], ids=["open", "password"]
)
def test_foreign_host_names_and_forwarded_requests_need_a_password(lab, settings, status):
    api = new_server(lab, settings).start().api
    for header in [
        {"Host": "other.test"},
        {"Host": "localhost.other.test"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
    ]:
        assert api.get("/api/config", ADMIN | header).status == status, header
    for host in ["localhost", f"localhost:{api.port}", f"[::1]:{api.port}"]:
        assert api.get("/api/config", ADMIN | {"Host": host}).status == 200, host


@isolated
def test_without_a_password_only_loopback_is_answered(lab):
    server = new_server(lab, {"webServer.addr": "0.0.0.0"}).start()
    remote = Api(server.api.port, REMOTE)
    assert "loopback" in remote.get("/api/config", {"Host": "localhost"}).error(403)
    assert remote.get("/healthz").status == 200
    server.reload(PASSWORD)
    assert remote.get("/api/config", ADMIN).status == 200


def test_with_a_certificate_it_speaks_only_tls(lab, side):
    ca = lab.authority()
    end = new_pair(lab, PASSWORD | served_with(ca.issue())).start().end(side)
    assert Api(end.api.port, authority=ca).get("/api/status", ADMIN).status == 200
    assert end.command("reload").returncode == 0
    with pytest.raises((HTTPException, ConnectionError)):
        end.api.get("/healthz")
    with pytest.raises(ssl.SSLCertVerificationError):
        Api(end.api.port, authority=lab.authority()).get("/healthz")


def test_the_command_talks_only_to_the_holder_of_the_configured_certificate(lab):
    server = new_server(lab, served_with(lab.authority().issue())).start()
    server.edit(served_with(lab.authority().issue()))
    done = server.command("stop")
    assert done.returncode == 1 and "certificate" in done.stdout
    assert "shutting down" not in server.process.log


def test_its_certificate_is_renewed_by_a_reload(lab):
    ca = lab.authority()
    old, renewed = ca.issue(), ca.issue()
    server = new_server(lab, served_with(old)).start()
    renewed.overwrite(old)
    Api(server.api.port, authority=ca).get("/api/reload").result()
    assert presented_at(server.api.port) == renewed.fingerprint
