"""Reduces the rounds to a row for each benchmark and size."""

import statistics
from dataclasses import dataclass

from . import stats
from .benchmarks import BENCHMARKS
from .results import Results
from .stacks import PEERS

SUBJECTS = ("skiff", "multicast", "rendezvous")  # what compare and tune hold against the others


@dataclass(frozen=True)
class Figure:
    median: float
    spread: float
    rounds: int


@dataclass(frozen=True)
class Row:
    benchmark: str
    unit: str
    size: int
    figures: dict[str, Figure]
    subject: str | None
    ratios: dict[str, stats.Ratio]  # of the subject to each other stack
    best_peer: str | None


def summarise(results: Results) -> list[Row]:
    rows = []
    found = results.samples()
    for name in (name for name in BENCHMARKS if name in found):
        for size in sorted({size for sizes in found[name].values() for size in sizes}):
            samples = {stack: sizes[size] for stack, sizes in found[name].items() if size in sizes}
            bare = found.get("bare_bw", {}) if name == "osu_bw" else {}
            yardsticks = {stack: sizes[size] for stack, sizes in bare.items() if size in sizes}
            rows.append(_row(name, size, samples, yardsticks))
    return rows


def _row(
    name: str, size: int, samples: dict[str, list[float]], yardsticks: dict[str, list[float]]
) -> Row:
    unit = BENCHMARKS[name].unit
    figures = {
        stack: Figure(statistics.median(values), stats.spread(values), len(values))
        for stack, values in samples.items()
    }
    subject = next((stack for stack in SUBJECTS if stack in samples), None)
    ratios = {
        stack: stats.judge(samples[subject], values, unit)
        for stack, values in (samples | yardsticks).items()
        if subject and stack != subject
    }
    peers = {stack: values for stack, values in samples.items() if stack in PEERS}
    return Row(name, unit, size, figures, subject, ratios, stats.best(peers, unit))
