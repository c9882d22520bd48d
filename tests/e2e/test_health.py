"""A proxy with a health check is open only while its local service passes."""

import pytest

from support.ends import new_pair
from support.lab import LOGGED_IN, PROXY_STARTED
from support.named import read_through
from support.programs import CULVERT, FRP, needs_frp
from support.sockets import KIB, assert_echoes, is_echoing, is_refused
from support.waiting import wait_until

PASSED = "[service] health check success"
FAILED = "[service] health check failed"
ONE_FAILURE = "[service] do one health check failed"

TCP = {"healthCheck.type": "tcp", "healthCheck.intervalSeconds": 1}
HTTP = TCP | {"healthCheck.type": "http", "healthCheck.path": "/up"}
# The test answers each probe itself, and takes its time.
PATIENT_HTTP = HTTP | {"healthCheck.timeoutSeconds": 60}


def start(lab, local_port, check, programs=None):
    """Does not wait for the proxy."""
    pair = new_pair(lab, proxies=[lab.proxy(local_port, check)], programs=programs)
    pair.server.start()
    pair.client.start()
    return pair


def answer(service, reply):
    """Answers the next probe, and returns its request."""
    probe = service.accept()
    request = read_through(probe, b"\r\n\r\n")
    if isinstance(reply, int):
        reply = f"HTTP/1.1 {reply} Status\r\nContent-Length: 0\r\n\r\n"
    probe.sendall(reply.encode())
    return request.decode()


def redirect(location):
    return f"HTTP/1.1 302 Found\r\nLocation: {location}\r\n\r\n"


@pytest.mark.parametrize(
    "server", [CULVERT, pytest.param(FRP, marks=needs_frp)], ids=["us", "frps"]
)
def test_a_proxy_follows_its_service_and_live_connections_run_on(lab, server):
    port = lab.port()
    pair = start(lab, port, TCP, (server, CULVERT))
    client = pair.client.process
    client.wait_for(ONE_FAILURE)
    status = pair.client.status()["service"]
    assert status["status"] == "check failed" and "refused" in status["err"]
    assert is_refused(pair.port)

    service = lab.echo(port=port)
    client.wait_for(PASSED)
    client.wait_for(PROXY_STARTED)
    user = pair.served_user()

    service.stop_listening()
    client.wait_for(FAILED)
    wait_until(lambda: is_refused(pair.port), "the public port to close")
    assert pair.client.status()["service"]["status"] == "check failed"
    assert_echoes(user)

    lab.echo(port=port)
    client.wait_for(PROXY_STARTED, times=2)
    assert is_echoing(pair.port)
    assert pair.client.status()["service"]["status"] == "running"


def test_a_udp_proxy_follows_a_check_of_the_tcp_port(lab):
    tcp_side = lab.echo(port=lab.port())
    pair = start(lab, tcp_side.port, TCP | {"type": "udp"})
    pair.client.process.wait_for(PROXY_STARTED)
    tcp_side.stop_listening()
    pair.server.process.wait_for("close proxy [service]")
    lab.echo(port=tcp_side.port)
    pair.client.process.wait_for(PROXY_STARTED, times=2)


def test_only_failures_in_a_row_count(lab):
    service = lab.listener()
    pair = start(lab, service.port, PATIENT_HTTP | {"healthCheck.maxFailed": 2})
    for status in [200, 500, 204, 404]:
        answer(service, status)
    pair.client.process.wait_for(ONE_FAILURE, times=2)
    assert pair.client.status()["service"]["status"] == "running"
    answer(service, 304)
    pair.client.process.wait_for(FAILED)
    assert "StatusCode is [304] not 2xx" in pair.client.status()["service"]["err"]


def test_an_http_probe_sends_its_headers_and_follows_redirects(lab):
    service, other_port = lab.listener(), lab.listener()
    headers = [{"name": "host", "value": "site.test"}, {"name": "X-Key", "value": "k"}]
    keys = {"healthCheck.path": "a b/up", "healthCheck.httpHeaders": headers}
    pair = start(lab, service.port, PATIENT_HTTP | keys)
    request = answer(service, "HTTP/1.1 103 Early Hints\r\n\r\n" + redirect("next"))
    assert request.startswith("GET /a%20b/up HTTP/1.1\r\nHost: site.test\r\n")
    assert "\r\nX-Key: k\r\n" in request
    onward = redirect(f"http://127.0.0.1:{other_port.port}/last")
    assert answer(service, onward).startswith("GET /a%20b/next ")
    assert answer(other_port, "HTTP/1.0 200 OK\n\nno end").startswith("GET /last ")
    pair.client.process.wait_for(PROXY_STARTED)


def test_a_service_that_wants_proxy_headers_gets_one_from_the_probe(lab):
    service = lab.listener()
    start(lab, service.port, PATIENT_HTTP | {"transport.proxyProtocolVersion": "v1"})
    assert answer(service, 200).startswith("PROXY TCP4 127.0.0.1 127.0.0.1 ")


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([redirect("/up")] * 11, "redirects more than 10 times"),
        (["SSH-2.0-x\r\n\r\n"], "not HTTP"),
        (["HTTP/1.1 200 OK\r\nA: ".ljust(64 * KIB, "a")], "longer than 64 KiB"),
    ],
    ids=["loop", "other_protocol", "long_head"],
)
def test_a_bad_answer_fails(lab, replies, reason):
    service = lab.listener()
    pair = start(lab, service.port, PATIENT_HTTP)
    for reply in replies:
        answer(service, reply)
    pair.client.process.wait_for(reason)
    assert is_refused(pair.port)


def test_a_silent_service_fails(lab):
    pair = start(lab, lab.listener().port, HTTP | {"healthCheck.timeoutSeconds": 1})
    pair.client.process.wait_for("did not answer in time")
    assert is_refused(pair.port)


def test_the_verdict_outlasts_a_session_and_a_reload(lab):
    # Each is probed once, so a check that began anew would stay undecided.
    once = PATIENT_HTTP | {"healthCheck.intervalSeconds": 3600}
    good, bad = lab.listener(), lab.listener()
    proxies = [lab.proxy(good.port, once), lab.proxy(bad.port, once | {"name": "bad"})]
    pair = new_pair(lab, proxies=proxies)
    pair.server.start()
    client = pair.client.start().process
    answer(good, 200)
    answer(bad, 503)
    client.wait_for(PROXY_STARTED)
    client.wait_for("[503]")

    pair.server.process.kill()
    pair.server.start()
    client.wait_for(LOGGED_IN, times=2)
    client.wait_for(PROXY_STARTED, times=2)
    report = pair.client.reload({"proxies": [*proxies, lab.proxy(settings={"name": "added"})]})
    assert [note.split(":")[0] for note in report["notes"]] == [
        "proxy [bad] is closed until it passes its health check"
    ]
    states = {name: each["status"] for name, each in pair.client.status().items()}
    assert states == {"service": "running", "bad": "check failed", "added": "running"}


def test_a_changed_proxy_stays_open_until_its_first_probe_decides(lab):
    service = lab.listener()
    pair = start(lab, service.port, {})
    pair.client.process.wait_for(PROXY_STARTED)
    report = pair.change_proxy(PATIENT_HTTP | {"healthCheck.maxFailed": 5})
    assert report["notes"] == ["proxy [service] awaits its first health check"]
    assert "close proxy" not in pair.server.process.log
    answer(service, 500)
    wait_until(lambda: is_refused(pair.port), "the public port to close")

    pair.change_proxy({})
    assert pair.client.status()["service"]["status"] == "running"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"healthCheck.path": ""}, "path should not be empty"),
        ({"healthCheck.httpHeaders": [{"name": "A", "value": "b\r\nC: d"}]}, "line breaks"),
    ],
)
def test_a_faulty_check_is_a_config_error(lab, keys, complaint):
    done = new_pair(lab, proxies=[lab.proxy(settings=HTTP | keys)]).client.command("verify")
    assert done.returncode == 1 and complaint in done.stdout + done.stderr
