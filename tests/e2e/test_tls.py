"""Certificates. A check that is configured holds on loopback too, whatever the token proves."""

import pytest

from support.forwarder import Forwarder
from support.lab import LOGGED_IN, NO_TLS
from support.sockets import assert_echoes

FAILED = "connect to server error"


def assert_cannot_log_in(lab, server_settings, client_settings):
    server = lab.server(server_settings)
    client = lab.start_client(server.port, settings=client_settings | {"loginFailExit": True})
    assert client.exit_status() == 1
    assert FAILED in client.log and LOGGED_IN not in client.log
    assert "client login info" not in server.log


@pytest.mark.parametrize("subject", ["leaf", "authority"], ids=["own_subject", "subject_of_ca"])
def test_mutual_tls(lab, mux, subject):
    ca = lab.authority("authority")
    tunnel = lab.tunnel(
        mux | ca.trusted, server=ca.issue(subject).shown, client=ca.issue(subject).shown
    )
    assert_echoes(tunnel.connect())


@pytest.mark.parametrize("subject", ["leaf", "authority"], ids=["own_subject", "subject_of_ca"])
@pytest.mark.parametrize("forger", ["server", "client"])
def test_a_certificate_that_the_ca_did_not_really_sign_is_refused(lab, forger, subject):
    trusting, forged = lab.authority().trusted, lab.authority().issue(subject).shown
    assert_cannot_log_in(lab, *((forged, trusting) if forger == "server" else (trusting, forged)))


@pytest.mark.parametrize("subject", ["leaf", "authority"], ids=["own_subject", "subject_of_ca"])
@pytest.mark.parametrize(
    "flaw", [{"hosts": ["other.test"]}, {"days_left": -1}], ids=["name", "date"]
)
def test_a_certificate_for_another_name_or_out_of_date_is_refused(lab, subject, flaw):
    ca = lab.authority()
    assert_cannot_log_in(lab, ca.issue(subject, **flaw).shown, ca.trusted)


def test_server_name_is_the_name_that_is_expected(lab):
    ca = lab.authority()
    name = {"transport.tls.serverName": "tunnel.test"}
    tunnel = lab.tunnel(server=ca.issue(hosts=["tunnel.test"]).shown, client=ca.trusted | name)
    assert_echoes(tunnel.connect())


def test_a_server_with_a_ca_refuses_a_client_without_a_certificate(lab, tls):
    assert_cannot_log_in(lab, lab.authority().trusted, tls)


def test_a_fingerprint_admits_that_certificate_only(lab):
    leaf = lab.authority().issue()
    pinned = {"transport.tls.fingerprint": "sha256:" + leaf.fingerprint.hex(":").upper()}
    tunnel = lab.tunnel(server=leaf.shown, client=pinned)
    assert_echoes(tunnel.connect())
    assert leaf.fingerprint.hex() in tunnel.server.log
    assert_cannot_log_in(lab, {}, pinned)


def test_force_admits_only_clients_with_tls(lab, mux):
    force = {"transport.tls.force": True}
    assert_echoes(lab.tunnel(mux, server=force).connect())
    assert_cannot_log_in(lab, mux | force, mux | NO_TLS)


@pytest.mark.parametrize(("disabled", "start"), [(True, b"\x16\x03"), (False, b"\x17\x16\x03")])
def test_the_marker_byte_is_sent_only_on_request(lab, disabled, start):
    network = lab.own(Forwarder(lab.server().port))
    lab.client(network.port, settings={"transport.tls.disableCustomTLSFirstByte": disabled})
    assert network.sent_by("client").startswith(start)
