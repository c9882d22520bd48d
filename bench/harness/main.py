"""From the command line to the printed tables."""

import os
import platform
import resource
import signal
import sys
import tempfile
from pathlib import Path

from . import BenchError, h2load, internet, measures, namespace, report
from .options import Options, parse_options
from .rounds import run_row
from .tunnels import CULVERT, PEERS, TUNNELS

BUILD_HINT = "build it with `cmake --preset release && cmake --build --preset release`"


def main() -> int:
    options = parse_options()
    # Unwinding is what ends the children and removes the files.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        return _run(options)
    except BenchError as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(options: Options) -> int:
    tunnels = _available_tunnels(options)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    namespace.enter_new_network()
    print(_conditions(options), flush=True)
    results = []
    with tempfile.TemporaryDirectory(prefix="culvert-bench-") as folder:
        for row in options.rows:
            contenders = [
                each for each in [row.subject, *row.peers] if {each.server, each.client} <= tunnels
            ]
            if row.measure is measures.h2load_rate and not h2load.is_installed():
                print(f"SKIPPED {row.name}: h2load is not installed.")
            elif row.settings.proxy_type == "xtcp" and not internet.tool("turnserver"):
                print(f"SKIPPED {row.name}: coturn is not installed.")
            elif contenders:
                results.append(run_row(row, contenders, options, Path(folder)))
            else:
                print(f"SKIPPED {row.name}: the tunnels that it needs are not in this run.")
    print(f"\n{report.markdown(results)}")
    return 1 if any(result.failed for result in results) else 0


def _available_tunnels(options: Options) -> set[str]:
    """A missing peer is skipped aloud, unless it was asked for by name."""
    programs = options.programs
    wanted = set(options.tunnels or TUNNELS)
    if not programs.load.is_file():
        raise BenchError(f"{programs.load} is missing; {BUILD_HINT}")
    if CULVERT in wanted and not programs.has(CULVERT):
        raise BenchError(f"{programs.culvert} is missing; {BUILD_HINT}")
    if missing := [name for name in PEERS if name in wanted and not programs.has(name)]:
        reason = "not in CULVERT_PEERS" if programs.peers else "CULVERT_PEERS is not set"
        problem = f"{' and '.join(missing)}: {reason}"
        if options.tunnels:
            raise BenchError(f"cannot run {problem}")
        print(f"SKIPPED {problem}.")
    return wanted - set(missing)


def _conditions(options: Options) -> str:
    congestion_control = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    facts = [
        f"{len(os.sched_getaffinity(0))} cores",
        f"Linux {platform.release()}",
        f"TCP {congestion_control}",
        f"trials of {options.seconds:g} s",
    ]
    if options.connections:
        facts.append(f"{options.connections} connections")
    if options.message_size:
        facts.append(f"messages of {options.message_size} bytes")
    return f"{', '.join(facts)}."
