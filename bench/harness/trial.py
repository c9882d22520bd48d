"""Sets up one trial: a backend and a tunnel's two ends, ready for users."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, namespace
from .configs import (
    BACKEND_PORT,
    CONTROL_PORT,
    ECHO_PORT,
    PUBLIC_ECHO_PORT,
    PUBLIC_PORT,
    End,
    Settings,
)
from .internet import COTURN_PORT, coturn_command
from .link import Emulator
from .load import Load
from .process import Crew, Process
from .tunnels import Pairing, Programs
from .workloads import Workload

WAIT_SECONDS = 15


@dataclass(frozen=True)
class Plan:
    """All that a trial is made from."""

    programs: Programs
    folder: Path
    pairing: Pairing
    settings: Settings
    workload: Workload


def wait_until(crew: Crew, condition: Callable[[], bool], expectation: str) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        crew.check_alive()
        if time.monotonic() > deadline:
            raise BenchError(f"waited {WAIT_SECONDS} s for {expectation}")
        time.sleep(0.01)


class Trial:
    def __init__(self, plan: Plan, crew: Crew) -> None:
        self.workload = plan.workload
        self.folder = plan.folder
        self._plan = plan
        self._crew = crew
        self.link = plan.settings.link
        self._far_end: Callable[[], AbstractContextManager[None]] = nullcontext
        if self.link:
            emulator = crew.add(Emulator(plan.programs.link, self.link, plan.folder))
            emulator.wait_until_ready()
            self._far_end = emulator.far_end
        self.server = self._start_end("server", plan.pairing.server)
        self._wait_for_port(CONTROL_PORT, "the server")
        with self._far_end():
            self.backend = self._start_load("backend", self.workload.backend, BACKEND_PORT)
            self.client = self._start_end("client", plan.pairing.client)
        self.ends = [self.server, self.client]
        if not plan.settings.port_shows_readiness:
            self.wait_until(self._all_proxies_are_open, "the proxies to start")
        if plan.settings.proxy_type == "xtcp":
            command = coturn_command(plan.folder, "127.0.0.1", "127.0.0.2")
            crew.add(Process("coturn", command, plan.folder))
            self._wait_for_port(COTURN_PORT, "coturn")
        if plan.settings.has_visitor:
            self.ends.append(self._start_end("visitor", plan.pairing.client))
        self._wait_for_port(PUBLIC_PORT, "the client")

    def start_users(self) -> Load:
        """Returns once every user has got through."""
        load, hosts = self.workload, self._plan.settings.proxy_count
        return self._start_load(
            "load", load.users, PUBLIC_PORT, load.connections, load.message_size, hosts
        )

    def start_echoes(self) -> Load:
        """One user of the second proxy, who sends a message as soon as the last has returned."""
        with self._far_end():
            self._start_load("echo", "echo", ECHO_PORT)
        self._wait_for_port(PUBLIC_ECHO_PORT, "the second proxy")
        return self._start_load("caller", "round-trips", PUBLIC_ECHO_PORT, 1, 64)

    def wait_until(self, condition: Callable[[], bool], expectation: str) -> None:
        wait_until(self._crew, condition, expectation)

    def _all_proxies_are_open(self) -> bool:
        return self.client.log().count("start proxy success") >= self._plan.settings.proxy_count

    def _start_load(self, name: str, role: str, *numbers: int) -> Load:
        command = [str(self._plan.programs.load), role, *map(str, numbers)]
        load = self._crew.add(Load(name, command, self._plan.folder))
        load.wait_until_ready()
        return load

    def _start_end(self, end: End, tunnel: str) -> Process:
        plan = self._plan
        command = plan.programs.command(tunnel, end, plan.settings, plan.folder)
        return self._crew.add(Process(end, command, plan.folder))

    def _wait_for_port(self, port: int, opener: str) -> None:
        self.wait_until(lambda: namespace.is_listening(port), f"{opener} to start")


@contextmanager
def running(plan: Plan) -> Iterator[Trial]:
    """Ends every process on the way out. A failure carries the last lines of their logs."""
    namespace.enter_new_network()
    with Crew() as crew:
        try:
            yield Trial(plan, crew)
            crew.check_alive()
        except (BenchError, OSError) as error:
            raise BenchError("\n    ".join([str(error), *crew.log_tails()])) from error
