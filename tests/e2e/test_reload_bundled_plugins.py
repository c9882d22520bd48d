"""The plugins that a session itself is made of are replaced under it."""

import pytest

from support.crowd import Crowd
from support.ends import new_pair
from support.lab import ENCRYPTED
from support.plugin_files import bundled, install
from support.programs import CULVERT
from support.sockets import is_echoing
from support.waiting import wait_until

PLUGINS = ["tls", "transport-mux", "transport-tcp", "encryption", "auth-token", "tcp"]


def encrypted_pair(lab, both=None, programs=None):
    return new_pair(lab, both, proxies=[lab.proxy(settings=ENCRYPTED)], programs=programs).start()


def states_of(end, plugin):
    return [state for _, state in end.versions_of(plugin)]


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_swap_fails_no_user_and_needs_no_login(lab, mux, plugin):
    pair = encrypted_pair(lab, mux)
    with Crowd(staying=[pair.port], visiting=[pair.port] * 2) as crowd:
        for end in pair.ends:
            install(end.plugin_dir, plugin, bundled(plugin, revision=1))
            assert end.reload()["plugins"]["changed"] == [plugin]
            crowd.wait_for_progress()
    assert pair.client.logins == 1


def test_the_old_versions_are_unloaded_when_their_session_and_its_users_are_gone(lab, mux):
    pair = encrypted_pair(lab, mux)
    with Crowd(staying=[pair.port]):
        for end in pair.ends:
            for plugin in PLUGINS:
                install(end.plugin_dir, plugin, bundled(plugin, revision=1))
            end.reload()
            assert states_of(end, "auth-token") == states_of(end, "tls") == ["loaded", "retiring"]
        assert pair.client.reload({"metadatas": {"site": "new"}})["newLogin"]

    def leftovers():
        return [
            (end.side, plugin)
            for end in pair.ends
            for plugin in PLUGINS
            if end.process.mapped_copies(plugin) > 1 or len(end.versions_of(plugin)) > 1
        ]

    wait_until(lambda: not leftovers(), "the old versions to be unloaded")
    assert is_echoing(pair.port)


def test_an_installation_is_upgraded_in_place(lab):
    program = CULVERT.copy_to(lab.folder / "install")
    pair = encrypted_pair(lab, programs=(program, program))
    names = sorted(file.stem for file in program.plugins.glob("*.so"))
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        for name in names:
            install(program.plugins, name, bundled(name, revision=1))
        for end in pair.ends:
            assert end.reload()["plugins"]["changed"] == names
