"""With `watch`, a changed file is all that a reload takes."""

import shutil

import pytest

from support.certificates import presented_at
from support.ends import RELOAD_FAILED, RELOADED, new_pair, new_server
from support.plugin_files import install, stamp, stamp_pair, stamps_on
from support.sockets import assert_echoes, is_echoing
from support.waiting import wait_until

WATCH = {"watch": True}


def write_in_place(file, text):
    file.write_text(text)


def rename_over(file, text):
    draft = file.with_suffix(".tmp")
    draft.write_text(text)
    draft.rename(file)


def move_away_and_write(file, text):
    file.rename(file.with_suffix(".bak"))
    file.write_text(text)


def swap_like_kubernetes(file, text):
    """FILE -> ..data/FILE, and ..data -> a folder that each update replaces."""
    data, draft = file.with_name("..data"), file.with_name("..data_tmp")
    old = data.resolve()
    fresh = old.with_name(old.name + "_")
    fresh.mkdir()
    (fresh / file.name).write_text(text)
    draft.symlink_to(fresh.name)
    draft.rename(data)
    if file.is_symlink():
        shutil.rmtree(old)
    else:
        file.unlink()
        file.symlink_to(f"{data.name}/{file.name}")


def move_proxy(pair, save=write_in_place):
    """Only saves the file, and waits for the effect."""
    port = pair.lab.port()
    save(pair.client.config, pair.client.text({"proxies": [pair.proxy | {"remotePort": port}]}))
    wait_until(lambda: is_echoing(port), "the proxy to move")


@pytest.mark.parametrize(
    "save", [write_in_place, rename_over, move_away_and_write, swap_like_kubernetes]
)
def test_each_way_to_save_is_noticed_time_after_time(lab, save):
    pair = new_pair(lab, client=WATCH)
    save(pair.client.config, pair.client.text())
    user = pair.start().served_user()
    move_proxy(pair, save)
    move_proxy(pair, save)
    assert_echoes(user)


def test_an_invalid_file_is_logged_and_the_watch_goes_on(lab):
    pair = new_pair(lab, client=WATCH).start()
    pair.client.config.write_text(pair.client.text({"log.level": "loud"}))
    pair.client.process.wait_for(RELOAD_FAILED)
    assert "log.level" in pair.client.process.log and is_echoing(pair.port)
    move_proxy(pair)


def test_a_reload_can_turn_the_watch_on(lab):
    pair = new_pair(lab).start()
    pair.client.reload(WATCH)
    move_proxy(pair)


def test_without_the_key_nothing_is_watched(lab):
    pair = new_pair(lab, client=WATCH).start()
    pair.server.edit({"drainTimeout": 11})
    move_proxy(pair)  # By now, a watching server would have reloaded too.
    assert RELOADED not in pair.server.process.log


def test_a_plugin_that_is_dropped_in_is_noticed(lab):
    server = new_server(lab, WATCH).start()
    install(server.plugin_dir, "stamp", stamp())
    assert wait_until(lambda: server.versions_of("stamp"), "the plugin") == [("1.0.0", "available")]


def test_a_plugin_that_is_overwritten_is_noticed(lab):
    pair = stamp_pair(lab, WATCH)
    for end in pair.ends:
        install(end.plugin_dir, "stamp", stamp("second"))
    for end in pair.ends:
        end.process.wait_for("plugin changed: [stamp]")
    assert stamps_on(pair.served_user()) == {"server": 2, "client": 2}


def test_a_renewed_certificate_is_noticed(lab):
    ca = lab.authority()
    old, renewed = ca.issue(), ca.issue()
    server = new_server(lab, WATCH | old.shown).start()
    renewed.overwrite(old)
    port = server.settings["bindPort"]
    wait_until(lambda: presented_at(port) == renewed.fingerprint, "the new certificate")


def test_a_file_that_a_failed_reload_missed_is_noticed_when_it_comes(lab):
    server = new_server(lab, WATCH).start()
    leaf = lab.authority().issue()
    on_its_way = leaf.file.rename(leaf.file.with_suffix(".part"))
    server.edit(leaf.shown)
    server.process.wait_for(RELOAD_FAILED)
    on_its_way.rename(leaf.file)
    port = server.settings["bindPort"]
    wait_until(lambda: presented_at(port) == leaf.fingerprint, "the certificate")
