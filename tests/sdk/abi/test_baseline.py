"""The headers keep to the recorded ABI, and the check can tell when they do not."""

import shutil

import abi
import pytest

LOG_WRITE = "void (*write)(culvert_level level, culvert_text message);"


def test_the_headers_are_compatible_with_the_baseline():
    assert not list(abi.incompatibilities(abi.baseline(), abi.describe()))


@pytest.fixture(scope="module")
def present():
    return abi.describe()


@pytest.fixture
def complaints_after(tmp_path, present):
    def edit(header, old, new):
        shutil.copytree(abi.SDK / "include/culvert/abi", tmp_path / "culvert/abi")
        path = tmp_path / "culvert/abi" / header
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        return "\n".join(abi.incompatibilities(present, abi.describe(tmp_path)))

    return edit


@pytest.mark.parametrize(
    ("header", "old", "new", "complaint"),
    [
        ("log.h", LOG_WRITE, "", "culvert_log.write is gone"),
        ("log.h", LOG_WRITE, "void* first;" + LOG_WRITE, "culvert_log.write was `8:"),
        ("log.h", "culvert_text message)", "char* message)", "culvert_log.write was"),
        ("log.h", "uint32_t size;", "uint32_t size, padding;", "padding is new within"),
        ("log.h", "CULVERT_TRACE, ", "", "CULVERT_DEBUG was `1` and is `0`"),
        ("log.h", "culvert.log/1", "culvert.log/2", "CULVERT_LOG_ID was"),
        ("net.h", "uint32_t timeout_ms", "int32_t timeout_ms", "timeout_ms was `24: uint32_t`"),
        ("base.h", "uint16_t port;", "uint16_t port, zone;", "zone is new in a struct that cannot"),
        ("base.h", "message[512]", "message[256]", "culvert_error was `512 bytes`"),
        ("stream.h", "CULVERT_BROKEN = 4", "CULVERT_BROKEN = 8", "CULVERT_BROKEN was `4`"),
        ("loop.h", "_callback)(void* context)", "_callback)(void)", "culvert_callback was"),
        ("plugin.h", "entry(const culvert_host* host)", "entry(void)", "culvert_plugin_entry was"),
    ],
)
def test_an_incompatible_change_is_named(complaints_after, header, old, new, complaint):
    assert complaint in complaints_after(header, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("} culvert_log;", "void (*flush)(void); } culvert_log;"),
        ("CULVERT_ERROR }", "CULVERT_ERROR, CULVERT_FATAL }"),
        ("} culvert_log;", "} culvert_log; struct culvert_more { int count; };"),
        ("culvert_text message)", "culvert_text line)"),
    ],
)
def test_a_compatible_change_passes(complaints_after, old, new):
    assert not complaints_after("log.h", old, new)
