"""A file that is no good as a plugin is named with its fault, by a reload and by `plugins`."""

import json
import re

import pytest

from support.crowd import Crowd
from support.ends import new_server
from support.plugin_files import install, stamp, stamp_pair, stamps_on
from support.programs import CULVERT, run


def patched(pattern, replacement):
    """The first version, with some bytes replaced by as many others."""
    image = re.sub(pattern, replacement, stamp(), flags=re.DOTALL)
    assert image != stamp() and len(image) == len(stamp())
    return image


# How to make each, and what its message must say.
BAD_FILES = {
    "empty": (lambda: b"", "truncated"),
    "half_copied": (lambda: stamp()[: len(stamp()) // 2], "truncated"),
    "not_a_library": (lambda: b"Not Found\n" * 20, "not an ELF file"),
    "not_a_plugin": (lambda: patched(rb"\.culvert\.", b".another."), "no manifest"),
    "architecture": (lambda: patched(rb"\A(.{18})..", b"\\1\x04\x00"), "another architecture"),
    "newer_abi": (lambda: patched(rb'("abi" *: *)1', rb"\g<1>9"), "needs a newer Culvert"),
    "manifest_syntax": (lambda: patched(b'"provides"', b"'provides'"), "bad manifest"),
    "manifest_key": (lambda: patched(b'"provides"', b'"promises"'), "bad manifest"),
    "schema": (lambda: patched(b'"minimum"', b'"minimal"'), "bad schema"),
    "no_entry": (lambda: patched(b"_plugin_entry", b"_plugin_other"), "culvert_plugin_entry"),
    "missing_symbol": (lambda: patched(b"malloc\0", b"absent\0"), "undefined symbol: absent"),
    "crash": (lambda: stamp("crashing"), "crashed while loading"),
}


def test_a_reload_names_each_bad_file_and_the_old_version_keeps_running(lab, side):
    pair = stamp_pair(lab)
    end = pair.end(side)
    with Crowd(staying=[pair.port], visiting=[pair.port]):
        for make, cause in BAD_FILES.values():
            file = install(end.plugin_dir, "stamp", make())
            message = end.try_reload().error()
            assert str(file) in message and cause in message
    assert end.versions_of("stamp") == [("1.0.0", "loaded")]

    install(end.plugin_dir, "stamp", stamp("second"))
    end.reload()
    assert stamps_on(pair.served_user())[side] == 2


def test_all_bad_files_are_named_at_once_though_nothing_uses_them(lab):
    server = new_server(lab).start()
    names = ["crash", "half_copied", "schema"]
    for name in names:
        install(server.plugin_dir, name, BAD_FILES[name][0]())
    message = server.try_reload().error()
    assert [name for name in names if f"{name}.so" in message] == names


def test_a_file_that_others_may_write_is_refused(lab):
    server = new_server(lab).start()
    install(server.plugin_dir, "stamp", stamp()).chmod(0o777)
    assert "stamp.so: other users may write" in server.try_reload().error()


def test_two_files_with_one_plugin_are_both_named(lab):
    server = new_server(lab).start()
    files = [install(server.plugin_dir, name, stamp(name)) for name in ["first", "second"]]
    message = server.try_reload().error()
    assert all(str(file) in message for file in files)


@pytest.mark.parametrize("fault", BAD_FILES)
def test_check_names_the_file_and_its_fault(lab, fault):
    make, cause = BAD_FILES[fault]
    file = install(lab.folder, "stamp", make())
    done = run(CULVERT.path, "plugins", "check", file)
    assert done.returncode == 1 and str(file) in done.stdout and cause in done.stdout


def test_check_passes_a_good_file(lab):
    file = install(lab.folder, "stamp", stamp())
    done = run(CULVERT.path, "plugins", "check", file)
    assert (done.returncode, done.stdout) == (0, f"{file}: ok: stamp 1.0.0 provides proxy stamp\n")


def test_list_shows_the_bundled_plugins():
    heading, *rows = run(CULVERT.path, "plugins", "list").stdout.splitlines()
    assert heading.split() == ["NAME", "VERSION", "PROVIDES", "FILE"]
    assert {row.split()[-1] for row in rows} == set(map(str, CULVERT.plugins.glob("*.so")))


def test_list_adds_the_folders_of_a_config_and_runs_no_code(lab):
    server = new_server(lab)
    file = install(server.plugin_dir, "stamp", stamp("crashing"))
    listed = json.loads(run(CULVERT.path, "plugins", "list", "--json", "-c", server.config).stdout)
    assert [each["path"] for each in listed if each["name"] == "stamp"] == [str(file)]
