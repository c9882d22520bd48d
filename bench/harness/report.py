"""Reduces samples to medians, holds them against the goals, and prints Markdown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from .measures import Sample
from .rows import Limit, Ratios, Row, Unit
from .tunnels import PEERS, Pairing

Figure = Callable[[Sample], float]

RATE_TITLES = ["Rate", "CPU", "Goal: rate, CPU", "Met"]
MEMORY_TITLES = ["Goal", "Met"]
LEGEND = (
    "In brackets: work per CPU-second of the tunnel's two processes (in stock-* rows, of the end\n"
    "where Culvert runs). Rate and CPU are Culvert's ratios to the best peer in each."
)


@dataclass
class Result:
    row: Row
    samples: dict[Pairing, list[Sample]]
    failed: set[Pairing] = field(default_factory=set)

    def value(self, sample: Sample) -> float:
        return sample.value / self.row.unit.size

    def efficiency(self, sample: Sample) -> float:
        return sample.work_per_cpu_second(self.row.charged_ends) / self.row.unit.size

    def median(self, pairing: Pairing, figure: Figure) -> float | None:
        if pairing in self.failed or pairing not in self.samples:
            return None
        return median(map(figure, self.samples[pairing]))

    def ratio(self, figure: Figure) -> float | None:
        ours = self.median(self.row.subject, figure)
        peers = [value for peer in self.row.peers if (value := self.median(peer, figure))]
        return ours / max(peers) if ours and peers else None


def describe(sample: Sample, unit: Unit) -> str:
    text = f"{_number(sample.value / unit.size):>8} {unit.name}"
    cores = ", ".join(f"{name} {used:.2f}" for name, used in sample.cores.items())
    return f"{text}  cores: {cores}" if cores else text


def markdown(results: list[Result]) -> str:
    rates, memory = [], []
    for result in results:
        if isinstance(goal := result.row.goal, Ratios):
            rates.append(_figures(result) + _against_ratios(result, goal))
        else:
            memory.append(_figures(result) + _against_limit(result, goal))
    contenders = ["Unit", "Culvert", *PEERS]
    parts = []
    if rates:
        parts += [_table(["Work", *contenders, *RATE_TITLES], rates), LEGEND]
    if memory:
        parts += [_table(["Resident memory", *contenders, *MEMORY_TITLES], memory)]
    return "\n\n".join(parts)


def _figures(result: Result) -> list[str]:
    row = result.row
    pairings = [row.subject, *(Pairing(name, name) for name in PEERS)]
    return [row.name, row.unit.name, *(_cell(result, pairing) for pairing in pairings)]


def _cell(result: Result, pairing: Pairing) -> str:
    if pairing in result.failed:
        return "FAILED"
    text = _number(result.median(pairing, result.value))
    if text and isinstance(result.row.goal, Ratios):
        text += f" ({_number(result.median(pairing, result.efficiency))})"
    return text


def _against_ratios(result: Result, goal: Ratios) -> list[str]:
    wanted = f"{goal.rate:g}x, {goal.cpu:g}x"
    rate, cpu = result.ratio(result.value), result.ratio(result.efficiency)
    if rate is None or cpu is None:
        return ["", "", wanted, ""]
    verdict = "yes" if rate >= goal.rate and cpu >= goal.cpu else "NO"
    absent = [str(peer) for peer in result.row.peers if result.median(peer, result.value) is None]
    if absent:
        verdict += f" (without {', '.join(absent)})"
    return [f"{rate:.2f}x", f"{cpu:.2f}x", wanted, verdict]


def _against_limit(result: Result, goal: Limit) -> list[str]:
    used = result.median(result.row.subject, result.value)
    verdict = "" if used is None else "yes" if used <= goal.amount else "NO"
    return [f"at most {goal.amount:g}", verdict]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def _table(titles: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(titles, *body, strict=True)]
    lines = [titles, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
