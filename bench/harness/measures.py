"""Takes one sample from a running trial: a rate with its CPU cost, or an amount of memory."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from .configs import End
from .h2load import H2load
from .load import Load
from .process import Process
from .trial import Trial

WARM_UP_SECONDS = 0.25
SETTLE_SECONDS = 0.5
STALL_SECONDS = 15

# On a link, windows take some twenty round trips to open, and rates swing from one to the next.
LINK_WARM_UP_SECONDS = 5
LINK_WINDOWS = 2.5


class Window(NamedTuple):
    """How long to measure a rate for, and what to have running during any measurement."""

    seconds: float
    profiler: AbstractContextManager[None]


@dataclass(frozen=True)
class Sample:
    value: float
    """Work per second, seconds of delay, or bytes of memory."""
    cores: Mapping[str, float]
    """CPU-seconds per second of each process, by name. Empty for memory."""
    link_fill: float = 0
    """The share of an emulated link's rate that arrived as payload."""

    def work_per_cpu_second(self, ends: tuple[End, ...]) -> float:
        return self.value / sum(self.cores[end] for end in ends)


Measure = Callable[[Trial, Window], Sample]


def rate(trial: Trial, window: Window) -> Sample:
    users = trial.start_users()
    counter = trial.backend if trial.workload.counted_by_backend else users
    processes = [*trial.ends, users, trial.backend]
    with window.profiler:
        time.sleep(WARM_UP_SECONDS)
        first = counter.progress()
        cores = _cores_used(processes, window.seconds)
        last = counter.progress()
    users.finish()
    total = users.progress().work
    trial.wait_until(lambda: counter.progress().work == total, "all that was sent to arrive")
    return Sample(last.rate_since(first), cores)


def link_rate(trial: Trial, window: Window) -> Sample:
    return _watch_link(trial, window, None)


def delay_beside_transfer(trial: Trial, window: Window) -> Sample:
    return _watch_link(trial, window, trial.start_echoes())


def _watch_link(trial: Trial, window: Window, caller: Load | None) -> Sample:
    """The transfer is not waited for: what is buffered on the way would take long to arrive."""
    assert trial.link
    processes = [trial.server, trial.client, trial.start_users(), trial.backend]
    counters = [trial.backend, caller or trial.backend]
    with window.profiler:
        time.sleep(LINK_WARM_UP_SECONDS)
        before = [each.progress() for each in counters]
        cores = _cores_used(processes, LINK_WINDOWS * window.seconds)
        transfer, echoes = (
            each.progress().rate_since(first) for each, first in zip(counters, before, strict=True)
        )
    return Sample(1 / echoes if caller else transfer, cores, transfer / trial.link.bytes_per_second)


def h2load_rate(trial: Trial, window: Window) -> Sample:
    with H2load(trial.workload, trial.folder, WARM_UP_SECONDS, window.seconds) as users:
        with window.profiler:
            time.sleep(WARM_UP_SECONDS)
            # A little less than h2load runs for, so that it is still there to be read.
            processes = [trial.server, trial.client, users, trial.backend]
            cores = _cores_used(processes, 0.9 * window.seconds)
        return Sample(users.requests_per_second(), cores)


def server_at_rest(trial: Trial, window: Window) -> Sample:
    with window.profiler:
        return Sample(_settled_memory(trial.server), {})


def client_at_rest(trial: Trial, window: Window) -> Sample:
    with window.profiler:
        return Sample(_settled_memory(trial.client), {})


def memory_per_connection(trial: Trial, window: Window) -> Sample:
    at_rest = _settled_memory(trial.server, trial.client)
    with window.profiler:
        trial.start_users()
        growth = _settled_memory(trial.server, trial.client) - at_rest
    return Sample(growth / trial.workload.connections, {})


def memory_once_stalled(trial: Trial, window: Window) -> Sample:
    """Waits until the backend can send no more. A tunnel that buffers without end is cut short."""
    with window.profiler:
        trial.start_users()
        deadline = time.monotonic() + STALL_SECONDS
        while True:
            sent = trial.backend.progress().work
            resident = _settled_memory(trial.server, trial.client)
            if trial.backend.progress().work == sent or time.monotonic() > deadline:
                return Sample(resident, {})


def _cores_used(processes: list[Process], seconds: float) -> dict[str, float]:
    start = time.monotonic()
    before = {process: process.cpu_seconds() for process in processes}
    time.sleep(seconds)
    elapsed = time.monotonic() - start
    return {each.name: (each.cpu_seconds() - before[each]) / elapsed for each in processes}


def _settled_memory(*processes: Process) -> int:
    time.sleep(SETTLE_SECONDS)
    return sum(process.resident_bytes() for process in processes)
