"""Runs the command given to --profile for as long as a measurement lasts."""

import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from . import BenchError
from .process import die_with_parent

EXIT_SECONDS = 60


@contextmanager
def profiling(template: str | None, values: Mapping[str, object]) -> Iterator[None]:
    if not template:
        yield
        return
    # Not str.format: a command may have braces of its own.
    for name, value in values.items():
        template = template.replace(f"{{{name}}}", str(value))
    command = shlex.split(template)
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=sys.stderr, preexec_fn=die_with_parent
    ) as child:
        try:
            yield
            if status := child.poll():
                raise BenchError(f"{command[0]} exited with status {status}")
        finally:
            _interrupt(child)


def _interrupt(child: subprocess.Popen[bytes]) -> None:
    child.send_signal(signal.SIGINT)
    try:
        child.wait(EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
