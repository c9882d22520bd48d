"""Waiting for conditions, and holding the program to the times that it promises."""

import time
from contextlib import contextmanager

# Only a failing test waits this long, so it can allow for a busy machine and a sanitizer.
PATIENCE = 20


def wait_until(condition, what, patience=PATIENCE):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {patience} s for {what}"
        time.sleep(0.01)
    return result


@contextmanager
def takes(at_least=0, at_most=PATIENCE):
    began = time.monotonic()
    yield
    seconds = time.monotonic() - began
    assert at_least <= seconds <= at_most
