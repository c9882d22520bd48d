"""What one HTTP/2 connection may ask of the server, and what it is told beyond that."""

from contextlib import suppress

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from support.http2 import Http2User
from support.sockets import KIB, assert_ends
from support.web import HOST, ScriptedSite, Site, mirrored


@pytest.fixture
def site(lab):
    return Site(lab, mirrored(lab))


@pytest.fixture
def user(lab, site):
    return Http2User(lab.connect(site.port), HOST)


def test_a_head_that_is_too_large_gets_431_on_its_stream_alone(user):
    large = [("large", "x" * 3 * KIB)]
    assert user.get(headers=large * 20).status == 200
    assert user.get(headers=large * 22).status == 431
    assert user.get(headers=[("many", "x")] * 300).status == 431
    # Each repetition is one byte on the wire.
    assert user.get(headers=[("cookie", "x" * 3 * KIB)] * 1000).status == 431
    assert user.get().status == 200


def test_trailers_that_are_too_large_reset_the_stream(user):
    stream = user.open("/", "POST", more=True)
    user.h2.send_headers(stream, [("large", "x" * 17 * KIB)], end_stream=True)
    assert user.whole(stream).reset == ErrorCodes.ENHANCE_YOUR_CALM


def test_nothing_can_be_slipped_into_the_backends_request(user):
    for asked in [
        {"headers": [("a", "b\r\nc: d")]},
        {"headers": [("a: b\r\nc", "d")]},
        {"headers": [("transfer-encoding", "chunked")]},
        {"headers": [("connection", "x-forwarded-for")]},
        {"headers": [("content-length", "5")]},
        {"path": "/ HTTP/1.1\r\nHost: other.test\r\n\r\nGET /"},
        {"path": "/a b"},
        {"method": "GET /x"},
        {"host": f"{HOST}\r\nc: d"},
    ]:
        assert user.get(**asked).reset == ErrorCodes.PROTOCOL_ERROR, asked
    assert user.get().status == 200


def test_streams_beyond_the_limit_end_the_connection(lab):
    user = Http2User(lab.connect(ScriptedSite(lab).port), HOST)
    assert user.h2.remote_settings.max_concurrent_streams == 128
    user.h2.remote_settings[SettingCodes.MAX_CONCURRENT_STREAMS] = 1000
    user.h2.remote_settings.acknowledge()
    for _ in range(129):
        user.open()
    user.wait(lambda: user.goaway == ErrorCodes.PROTOCOL_ERROR)


@pytest.mark.parametrize("by", ["user", "server"])
def test_some_resets_are_fine_and_a_flood_ends_the_connection(user, by):
    def cancel_some():
        for _ in range(100):
            if by == "user":
                user.h2.reset_stream(user.open(host="other.test"))
            else:
                user.open(headers=[("connection", "close")])
        probe = user.replies[user.open()]
        user.wait(lambda: probe.ended or user.goaway is not None)

    for _ in range(4):
        cancel_some()
    assert user.goaway is None
    for _ in range(6):
        if user.goaway is None:
            cancel_some()
    assert user.goaway == ErrorCodes.ENHANCE_YOUR_CALM


@pytest.mark.parametrize(
    "flood",
    [
        (b"\0\0\x08\x06\0\0\0\0\0" + bytes(8)) * 20_000,
        b"\0\0\x01\x01\0\0\0\0\x01\x82" + b"\0\0\0\x09\0\0\0\0\x01" * 20_000,
    ],
    ids=["pings", "continuations"],
)
def test_a_flood_of_frames_ends_the_connection(user, flood):
    with suppress(ConnectionError):
        user.connection.sendall(flood)
    assert_ends(user.connection)


def test_a_wrong_preface_ends_the_connection(site):
    user = site.user()
    user.send("PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n")
    assert_ends(user.socket)
