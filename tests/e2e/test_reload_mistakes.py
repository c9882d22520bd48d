"""A mistake in a reload, or a change that comes later, takes down nothing that runs."""

from support.crowd import Crowd
from support.ends import named_proxies, new_pair
from support.namespace import cover, isolated
from support.sockets import is_echoing


def test_a_file_with_no_keys_is_taken_to_be_half_written(lab, side):
    pair = new_pair(lab).start()
    pair.end(side).config.write_text("{}")
    assert "has no keys" in pair.end(side).api.get("/api/reload").error()
    assert is_echoing(pair.port)


def test_a_proxy_address_that_is_not_ours_changes_nothing(lab):
    pair = new_pair(lab).start()
    assert "proxyBindAddr" in pair.server.try_reload({"proxyBindAddr": "192.0.2.1"}).error(500)
    assert is_echoing(pair.port)


def test_a_lowered_port_limit_spares_running_proxies_in_later_reloads_too(lab):
    proxies = named_proxies(lab, "a", "b", "c")
    pair = new_pair(lab, proxies=proxies).start()
    pair.server.reload({"maxPortsPerClient": 1})
    assert pair.server.reload({"userConnTimeout": 7})["refused"] == {}
    assert all(is_echoing(proxy["remotePort"]) for proxy in proxies)


def test_the_old_session_takes_users_until_the_new_keys_work(lab, mux):
    pair = new_pair(lab, mux).start()
    with Crowd(visiting=[pair.port]):
        report = pair.client.reload({"auth.token": "mistyped"})
    assert "the old session stays" in report["notes"][0]


def test_a_config_whose_certificate_is_missing_is_not_stored(lab):
    server = new_pair(lab).start().server
    before = server.config.read_text()
    missing = {"transport.tls.certFile": "none.pem", "transport.tls.keyFile": "none.key"}
    assert "none.pem" in server.api.ask("PUT", "/api/config", server.text(missing)).error()
    assert server.config.read_text() == before


@isolated
def test_no_name_leads_a_proxy_to_the_clients_open_web_server(lab):
    cover("/etc/hosts", lab.write("hosts", "127.0.0.1 printer.test\n"))
    cover("/etc/nsswitch.conf", lab.write("nsswitch.conf", "hosts: files\n"))
    pair = new_pair(lab).start()
    pair.change_proxy({"localIP": "printer.test", "localPort": pair.client.api.port})
    assert not is_echoing(pair.port)
    pair.client.process.wait_for("the client's own web server")
