"""Reduces samples to medians, holds them against the goals, and prints Markdown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from .measures import Sample
from .rows import Delay, Limit, Ratios, Row, Unit
from .tunnels import PEERS, Pairing

Figure = Callable[[Sample], float]

RATE_TITLES = ["Rate", "CPU", "Goal: rate, CPU", "Met"]
LIMIT_TITLES = ["Goal", "Met"]
LEGEND = (
    "In brackets: work per CPU-second of the tunnel's processes (in stock-* rows, of the end\n"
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
    text += f", link {sample.link_fill:.0%} full" if sample.link_fill else ""
    cores = ", ".join(f"{name} {used:.2f}" for name, used in sample.cores.items())
    return f"{text}  cores: {cores}" if cores else text


def markdown(results: list[Result]) -> str:
    rates, delays, memory = [], [], []
    for result in results:
        if isinstance(goal := result.row.goal, Ratios):
            rates.append(_figures(result) + _against_ratios(result, goal))
        elif isinstance(goal, Delay):
            delays.append(_figures(result) + _against_delay(result, goal))
        else:
            memory.append(_figures(result) + _against_limit(result, goal))
    contenders = ["Unit", "Culvert", *PEERS]
    parts = []
    if rates:
        parts += [table(["Work", *contenders, *RATE_TITLES], rates), LEGEND]
    if delays:
        parts += [table(["An echo beside a transfer", *contenders, *LIMIT_TITLES], delays)]
    if memory:
        parts += [table(["Resident memory", *contenders, *LIMIT_TITLES], memory)]
    return "\n\n".join(parts)


def _figures(result: Result) -> list[str]:
    row = result.row
    peers = [[each for each in row.peers if each.server == name] for name in PEERS]
    cells = ["; ".join(_cell(result, each) for each in column) for column in peers]
    return [row.name, row.unit.name, _cell(result, row.subject), *cells]


def _cell(result: Result, pairing: Pairing) -> str:
    if pairing in result.failed:
        return "FAILED"
    text = _number(result.median(pairing, result.value))
    if not text:
        return ""
    if result.row.settings.link:
        text += f" ({result.median(pairing, _link_fill):.0%} full)"
    elif isinstance(result.row.goal, Ratios):
        text += f" ({_number(result.median(pairing, result.efficiency))})"
    return (
        text if pairing.protocol == result.row.subject.protocol else f"{text} on {pairing.protocol}"
    )


def _link_fill(sample: Sample) -> float:
    return sample.link_fill


def _against_ratios(result: Result, goal: Ratios) -> list[str]:
    wanted = f"{goal.rate:g}x" + (f", {goal.cpu:g}x" if goal.cpu else "")
    rate, cpu = result.ratio(result.value), result.ratio(result.efficiency)
    if rate is None or cpu is None:
        return ["", "", wanted, ""]
    verdict = "yes" if rate >= goal.rate and cpu >= goal.cpu else "NO"
    absent = [str(peer) for peer in result.row.peers if result.median(peer, result.value) is None]
    if absent:
        verdict += f" (without {', '.join(absent)})"
    return [f"{rate:.2f}x", f"{cpu:.2f}x", wanted, verdict]


def _against_delay(result: Result, goal: Delay) -> list[str]:
    delay, fill = (result.median(result.row.subject, each) for each in (result.value, _link_fill))
    wanted = f"at most {goal.longest:g}, {goal.link_fill:.0%} full"
    if delay is None or fill is None:
        return [wanted, ""]
    return [wanted, "yes" if delay <= goal.longest and fill >= goal.link_fill else "NO"]


def _against_limit(result: Result, goal: Limit) -> list[str]:
    used = result.median(result.row.subject, result.value)
    verdict = "" if used is None else "yes" if used <= goal.amount else "NO"
    return [f"at most {goal.amount:g}", verdict]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(titles: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(titles, *body, strict=True)]
    lines = [titles, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
