"""The command line."""

import argparse
import fnmatch
import math
import os
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .rows import DEFAULT_GROUPS, ROWS, Row
from .tunnels import TUNNELS, Programs

BUILD = Path(__file__).resolve().parents[2] / "build" / "release"

DESCRIPTION = f"""\
Measures Culvert beside frp and rathole over loopback or an emulated link, and prints the medians
of interleaved rounds as Markdown. Each trial has fresh processes in a network namespace of its
own, which takes root or user namespaces. Streams are uploads unless named downloads, and are
incompressible. A trial on a link warms up for 5 s and lasts 2.5 times as long as others.

CULVERT_PEERS names the folder that holds frps, frpc and rathole. Without it, Culvert is measured
alone. Progress goes to standard error. The exit status is 1 if a trial failed; a missed goal
shows only in the table.

With no rows named, the groups {", ".join(DEFAULT_GROUPS)} run, in about six minutes."""

EXAMPLES = """\
examples:
  bench/run one-stream --seconds 2 --rounds 3
  bench/run memory 'stock-frpc-*' --tunnels culvert,frp
  bench/run connects --tunnels culvert --rounds 1 --profile 'perf record -g -p {server},{client}'
  bench/run round-trips --tunnels culvert --rounds 1 --profile 'strace -cf -p {server}'"""


@dataclass(frozen=True)
class Options:
    rows: list[Row]
    tunnels: list[str] | None
    programs: Programs
    seconds: float
    rounds: int | None
    connections: int | None
    message_size: int | None
    profile: str | None


def parse_options() -> Options:
    args = _parser().parse_args()
    chosen = [row for rows in args.rows or map(_rows, DEFAULT_GROUPS) for row in rows]
    peers = os.environ.get("CULVERT_PEERS")
    return Options(
        rows=[row for row in ROWS if args.all or row in chosen],
        tunnels=args.tunnels,
        programs=Programs(
            args.load.absolute(), args.culvert.absolute(), Path(peers).absolute() if peers else None
        ),
        seconds=args.seconds,
        rounds=args.rounds,
        connections=args.connections,
        message_size=args.message_size,
        profile=args.profile,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=DESCRIPTION,
        epilog=f"{_row_list()}\n\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", type=_rows, metavar="ROW", help="a row, a group, or a glob of rows")
    add("--all", action="store_true", help="run every row")
    add("--tunnels", type=_tunnels, metavar="LIST", help=f"some of {','.join(TUNNELS)}")
    add("--seconds", type=_seconds, default=2.0, help="length of a rate's trial (default: 2)")
    add("--rounds", type=count, metavar="N", help="trials each (default: 5; links 3; memory 1)")
    add("--connections", type=count, metavar="N", help="instead of each row's own number")
    add("--message-size", type=count, metavar="BYTES", help="of an echo or an HTTP body")
    add(
        "--culvert",
        type=Path,
        default=BUILD / "bin/culvert",
        metavar="FILE",
        help="default: build/release/bin/culvert",
    )
    add(
        "--load",
        type=Path,
        default=BUILD / "bench/culvert-load",
        metavar="FILE",
        help="default: build/release/bench/culvert-load",
    )
    add(
        "--profile",
        type=_command,
        metavar="COMMAND",
        help="run this, without a shell, while each trial's load runs, then send it SIGINT; "
        "{server} and {client} become process ids, {row} and {tunnel} names",
    )
    return parser


def _row_list() -> str:
    lines = ["groups and their rows:"]
    for group in dict.fromkeys(row.group for row in ROWS):
        names = " ".join(row.name for row in ROWS if row.group == group)
        lines += textwrap.wrap(
            names,
            96,
            initial_indent=f"  {group:<10}",
            subsequent_indent=" " * 12,
            break_on_hyphens=False,
        )
    return "\n".join(lines)


def _rows(text: str) -> list[Row]:
    rows = [row for row in ROWS if text == row.group or fnmatch.fnmatchcase(row.name, text)]
    if not rows:
        raise argparse.ArgumentTypeError(f"no row or group is named {text}; --help lists them")
    return rows


def _tunnels(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(TUNNELS):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(TUNNELS)}")
    return names


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("expected a positive integer")
    return int(text)


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a positive number")


def _command(text: str) -> str:
    try:
        if shlex.split(text):
            return text
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    raise argparse.ArgumentTypeError("expected a command")
