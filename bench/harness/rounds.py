"""Runs one row: its contenders take turns, so that a slow spell of the machine hits them alike."""

import dataclasses
import sys
from pathlib import Path

from . import BenchError, trial
from .measures import Sample, Window
from .options import Options
from .profiler import profiling
from .report import Result, describe
from .rows import Limit, Row
from .tunnels import Pairing

RATE_ROUNDS = 5
LINK_ROUNDS = 3
MEMORY_ROUNDS = 1


def run_row(row: Row, contenders: list[Pairing], options: Options, folder: Path) -> Result:
    """A contender that fails is reported at once and sits out the remaining rounds."""
    result = Result(row, {pairing: [] for pairing in contenders})
    usual = LINK_ROUNDS if row.settings.link else RATE_ROUNDS
    rounds = options.rounds or (MEMORY_ROUNDS if isinstance(row.goal, Limit) else usual)
    for index in range(rounds):
        first = index % len(contenders)
        for pairing in contenders[first:] + contenders[:first]:
            if pairing in result.failed:
                continue
            try:
                sample = _take_sample(row, pairing, options, folder)
                result.samples[pairing].append(sample)
                outcome = describe(sample, row.unit)
            except BenchError as error:
                result.failed.add(pairing)
                outcome = f"FAILED: {error}"
            print(f"{row.name} {index + 1}/{rounds} {pairing!s:<17} {outcome}", file=sys.stderr)
    return result


def _take_sample(row: Row, pairing: Pairing, options: Options, folder: Path) -> Sample:
    workload = dataclasses.replace(
        row.workload,
        connections=options.connections or row.workload.connections,
        message_size=options.message_size or row.workload.message_size,
    )
    settings = dataclasses.replace(row.settings, protocol=pairing.protocol)
    plan = trial.Plan(options.programs, folder, pairing, settings, workload)
    with trial.running(plan) as running:
        values = {
            "server": running.server.pid,
            "client": running.client.pid,
            "row": row.name,
            "tunnel": pairing,
        }
        return row.measure(running, Window(options.seconds, profiling(options.profile, values)))
