"""SIGTERM stops taking users, and lets connections finish for a bounded time."""

import signal

import pytest

from support.process import PROMPT_EXIT
from support.sockets import MIB, assert_echoes, assert_reset, is_refused, payload
from support.waiting import takes, wait_until

pytestmark = pytest.mark.parametrize("side", ["server", "client"])


def busy_end(lab, side, settings):
    """The tunnel, one of its ends, and a user who is being served."""
    tunnel = lab.tunnel(settings)
    user = tunnel.connect()
    assert_echoes(user)
    return tunnel, getattr(tunnel, side), user


def test_new_users_are_refused_while_old_ones_finish(lab, mux, side):
    tunnel, end, user = busy_end(lab, side, mux | {"drainTimeout": 60})
    end.terminate()
    wait_until(lambda: is_refused(tunnel.port), "the public port to close")
    assert_echoes(user, payload(MIB))
    user.close()
    assert end.exit_status(PROMPT_EXIT) == 0


def test_connections_are_reset_after_drain_timeout(lab, mux, side):
    _, end, user = busy_end(lab, side, mux | {"drainTimeout": 1})
    with takes(at_least=1, at_most=4):
        end.terminate()
        assert_reset(user)
    assert end.exit_status() == 0


def test_a_negative_drain_timeout_does_not_wait(lab, side):
    _, end, user = busy_end(lab, side, {"drainTimeout": -1})
    end.terminate()
    assert end.exit_status(PROMPT_EXIT) == 0
    assert_reset(user)


def test_a_second_signal_ends_the_wait(lab, side):
    _, end, user = busy_end(lab, side, {"drainTimeout": 60})
    end.signal(signal.SIGINT)
    end.wait_for("shutting down")
    end.terminate()
    assert end.exit_status(PROMPT_EXIT) == 0
    assert_reset(user)


def test_an_idle_end_does_not_wait(lab, mux, side):
    end = getattr(lab.tunnel(mux | {"drainTimeout": 60}), side)
    end.terminate()
    assert end.exit_status(PROMPT_EXIT) == 0
