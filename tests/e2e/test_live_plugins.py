"""A proxy type is dropped in, replaced and removed while both ends run."""

import pytest

from support.crowd import Crowd
from support.ends import named_proxies, new_client, new_pair, new_server
from support.plugin_files import STAMPED, install, stamp, stamp_pair, stamps_on
from support.programs import CULVERT
from support.sockets import assert_echoes, is_echoing, is_refused
from support.waiting import wait_until

ON_FIRST = {"server": 1, "client": 1}


def upgrade(end, variant="second"):
    install(end.plugin_dir, "stamp", stamp(variant))
    return end.reload()


def wait_for_versions(end, *versions):
    wait_until(
        lambda: end.versions_of("stamp") == [*versions], f"the {end.side} to list {versions}"
    )


def test_a_type_that_is_dropped_in_works_after_a_reload(lab, mux):
    plain, stamped = named_proxies(lab, "plain", "stamped")
    pair = new_pair(lab, mux, proxies=[plain]).start()
    assert "stamp" in pair.client.try_reload({"proxies": [plain, stamped | STAMPED]}).error()
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        for end in pair.ends:
            install(end.plugin_dir, "stamp", stamp())
            assert "plugins added: stamp" in end.command("reload").stdout
    assert stamps_on(pair.served_user(stamped)) == ON_FIRST
    assert pair.client.logins == 1


def test_its_keys_are_validated(lab):
    pair = new_pair(lab).start()
    install(pair.client.plugin_dir, "stamp", stamp())
    faulty = pair.proxy | STAMPED | {"newestVersion": -1, "oldestVersion": 1}
    errors = pair.client.try_reload({"proxies": [faulty]}).error().splitlines()
    assert len(errors) == 2 and "newestVersion" in errors[0] and "oldestVersion" in errors[1]
    assert pair.client.versions_of("stamp") == []


def test_a_client_is_told_that_the_server_lacks_its_type_and_starts_once_it_has_it(lab):
    pair = new_pair(lab).start()
    install(pair.client.plugin_dir, "stamp", stamp())
    assert "stamp" in pair.change_proxy(STAMPED)["refused"]["service"]
    assert pair.client.status()["service"]["status"] == "start error"
    upgrade(pair.server, "first")
    wait_until(lambda: is_echoing(pair.port), "the proxy to start by itself")
    assert stamps_on(pair.served_user()) == ON_FIRST
    assert pair.client.logins == 1


def test_old_connections_finish_on_the_old_version_which_is_then_unloaded(lab, side):
    # The untouched proxy must not hold on to the plugins of its day.
    stamped, untouched = named_proxies(lab, "stamped", "untouched")
    pair = stamp_pair(lab, proxies=[stamped | STAMPED, untouched])
    end, old_user, bystander = pair.end(side), pair.served_user(), pair.served_user(untouched)

    assert upgrade(end)["plugins"]["changed"] == ["stamp"]
    assert stamps_on(pair.served_user()) == ON_FIRST | {side: 2}
    wait_for_versions(end, ("2.0.0", "loaded"), ("1.0.0", "retiring"))
    assert stamps_on(old_user) == ON_FIRST
    assert end.process.mapped_copies("stamp") == 2

    old_user.close()
    wait_for_versions(end, ("2.0.0", "loaded"))
    assert end.process.mapped_copies("stamp") == 1
    assert_echoes(bystander)


def test_replacing_a_type_fails_no_user(lab, mux):
    pair = stamp_pair(lab, mux)
    with Crowd(staying=[pair.port], visiting=[pair.port] * 3):
        for variant in ["second", "first", "second"]:
            for end in pair.ends:
                assert upgrade(end, variant)["refused"] == {}
    assert stamps_on(pair.served_user()) == {"server": 2, "client": 2}
    assert pair.client.logins == 1


def test_overwriting_a_file_does_nothing_until_the_reload(lab):
    pair = stamp_pair(lab)
    for end in pair.ends:
        install(end.plugin_dir, "stamp", b"")
    assert stamps_on(pair.served_user()) == ON_FIRST


def test_the_same_bytes_are_the_same_version(lab, side):
    end = stamp_pair(lab).end(side)
    assert "stamp" in upgrade(end, "first")["plugins"]["kept"]
    assert end.versions_of("stamp") == [("1.0.0", "loaded")]


def test_a_version_that_cannot_be_unloaded_is_listed_as_pinned(lab):
    pair = stamp_pair(lab, variant="pinned")
    upgrade(pair.server)
    wait_for_versions(pair.server, ("2.0.0", "loaded"), ("3.0.0", "pinned"))

    # The loader must not answer a later load with the library that it still has.
    upgrade(pair.server, "first")
    assert stamps_on(pair.served_user())["server"] == 1


def test_a_proxy_that_the_new_version_refuses_stays_on_the_old_one(lab):
    pair = stamp_pair(lab, proxies=[lab.proxy(settings=STAMPED | {"newestVersion": 1})])
    assert "stays on the old version of stamp" in upgrade(pair.server)["notes"][0]
    assert stamps_on(pair.served_user()) == ON_FIRST
    assert pair.server.versions_of("stamp") == [("2.0.0", "loaded"), ("1.0.0", "retiring")]

    pair.server.reload({"userConnTimeout": 20})
    assert is_echoing(pair.port)


@pytest.mark.parametrize("trial", ["dry_run", "put", "rollback"])
def test_a_version_that_was_only_tried_is_unloaded(lab, trial):
    pair = stamp_pair(lab)
    server = pair.server
    install(server.plugin_dir, "stamp", stamp("second"))
    if trial == "dry_run":
        server.try_reload(query="dryRun=true").result()
    elif trial == "put":
        assert server.api.ask("PUT", "/api/config", server.text()).status == 200
    else:
        server.try_reload({"bindPort": lab.listener().port}).error(500)
    wait_for_versions(server, ("1.0.0", "loaded"))
    assert server.process.mapped_copies("stamp") == 1
    assert stamps_on(pair.served_user()) == ON_FIRST


def test_a_type_cannot_be_removed_while_the_config_uses_it(lab):
    pair = stamp_pair(lab)
    user = pair.served_user()
    (pair.client.plugin_dir / "stamp.so").unlink()
    assert "stamp" in pair.client.try_reload().error()
    assert stamps_on(pair.served_user()) == ON_FIRST

    assert pair.client.reload({"proxies": []})["plugins"]["removed"] == ["stamp"]
    assert stamps_on(user) == ON_FIRST


def test_a_server_closes_the_proxies_of_a_removed_type_and_unloads_it(lab):
    pair = stamp_pair(lab)
    user = pair.served_user()
    (pair.server.plugin_dir / "stamp.so").unlink()
    assert "stamp" in pair.server.reload()["refused"]["service"]
    assert is_refused(pair.port) and stamps_on(user) == ON_FIRST
    user.close()
    wait_for_versions(pair.server)
    assert pair.server.process.mapped_copies("stamp") == 0


@pytest.mark.parametrize("plugin", ["auth-token", "transport-mux", "transport-tcp"])
def test_a_bundled_plugin_cannot_be_removed_while_the_config_uses_it(lab, plugin):
    program = CULVERT.copy_to(lab.folder / "install")
    server = new_server(lab, program=program).start()
    (program.plugins / f"{plugin}.so").unlink()
    assert f"{plugin} was removed" in server.try_reload(query="").error()
    assert new_client(lab, server).start().logins == 1
