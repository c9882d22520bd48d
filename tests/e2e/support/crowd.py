"""Users who keep a tunnel busy in the background, and check every byte that comes back."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from support.sockets import KIB, assert_receives, connect
from support.waiting import wait_until

# Leaves the programs most of the processor.
PAUSE = 0.002


class Crowd:
    """Leaving the `with` block raises whatever went wrong for any of its users."""

    def __init__(self, staying=(), visiting=()):
        """Ports: each gets a user who keeps one connection, or one who connects over and over."""
        self._users = [*map(_stay, staying), *map(_visit, visiting)]
        self._rounds = dict.fromkeys(self._users, 0)
        self._leaving = threading.Event()
        self._threads = ThreadPoolExecutor(len(self._users))

    def __enter__(self):
        self._running = [self._threads.submit(self._run, user) for user in self._users]
        try:
            self.wait_for_progress()
        except BaseException:
            self._leave()
            raise
        return self

    def __exit__(self, error, *_):
        try:
            if not error:
                self.wait_for_progress()
        finally:
            self._leave()
        self._raise_failures()

    def wait_for_progress(self):
        """Until each user has been served once more from start to finish."""
        goals = {user: rounds + 2 for user, rounds in self._rounds.items()}

        def all_served():
            self._raise_failures()
            return all(self._rounds[user] >= goal for user, goal in goals.items())

        wait_until(all_served, "every user to be served")

    def _run(self, user):
        with closing(user):
            for connection in user:
                # In lower-case hexadecimal, which the stamp plugin leaves alone.
                data = random.Random(self._rounds[user]).randbytes(4 * KIB).hex().encode()
                connection.sendall(data)
                assert_receives(connection, data)
                self._rounds[user] += 1
                if self._leaving.wait(PAUSE):
                    return

    def _leave(self):
        self._leaving.set()
        self._threads.shutdown()

    def _raise_failures(self):
        for each in self._running:
            if each.done():
                each.result()


def _stay(port):
    with connect(port) as connection:
        while True:
            yield connection


def _visit(port):
    while True:
        with connect(port) as connection:
            yield connection
