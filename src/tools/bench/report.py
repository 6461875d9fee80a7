"""Writes results as text."""

import itertools
import math
from collections import Counter

from . import stats
from .benchmarks import BENCHMARKS
from .common import size_text
from .results import Results
from .summary import Figure, Row, summarise

MARKS = {"better": "+", "worse": "-", "noise": "~", "unknown": "?"}
WORDS = {
    "better": "better",
    "worse": "WORSE",
    "noise": "within the noise",
    "unknown": "undecided after so few rounds",
}
KEY = (
    "A figure is the median of the rounds, ± half their interquartile range. A ratio is the",
    "median over all pairs of rounds, one of each stack, and is marked",
    "+ better, - worse, ~ within the noise (Mann-Whitney, 5%), "
    f"? fewer than {stats.FEWEST_ROUNDS} rounds.",
)


def text(results: Results) -> str:
    rows = summarise(results)
    parts = [_head(results)]
    for name, group in itertools.groupby(rows, lambda row: row.benchmark):
        parts += _tables(name, list(group), results.ranks)
    parts += [_paths(results), _headlines(rows), _failures(results), [results.setup.notice]]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _head(results: Results) -> list[str]:
    pair = " and ".join(f"CPU {cpu} of {host}" for host, cpu in results.setup.places(2))
    ceiling = results.setup.ceiling
    versions = {run.stack: run.version for run in results.runs if run.version}
    lines = [f"Skiff {results.skiff}, {results.started}: {results.command}", results.setup.notice]
    lines.append(f"Ranks 0 and 1 of every stack ran on {pair}.")
    if ceiling:
        lines.append(f"The link's nominal ceiling is {ceiling.mb_s:,.0f} MB/s: {ceiling.link}.")
    if len(set(versions.values())) > 1:
        lines.append(f"OSU's versions differ: {', '.join(map(' '.join, versions.items()))}.")
    if not results.complete:
        lines.append("The measurement was CUT SHORT; these are the runs that had ended.")
    return [*lines, *results.notes, *KEY]


def _columns(lines: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]


def _number(value: float) -> str:
    """At least three digits."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value))) if value else 0}f}"


def _figure(figure: Figure | None) -> str:
    if not figure:
        return ""
    spread = f"±{figure.spread:.0%}"
    return _number(figure.median) + (f" {spread:>4}" if figure.rounds > 1 else "")


def _times(ratio: stats.Ratio) -> str:
    times = ratio.pairwise
    return f"{times:.{2 if times >= 0.1 else 3}f}x" if times else "none"


def _ratio(ratio: stats.Ratio | None) -> str:
    return f"{_times(ratio)} {MARKS[ratio.verdict]}" if ratio else ""


def _tables(name: str, rows: list[Row], ranks: int) -> list[list[str]]:
    benchmark = BENCHMARKS[name]
    stacks = list(dict.fromkeys(stack for row in rows for stack in row.figures))
    title = f"{name}: {benchmark.title}{f' on {ranks} ranks' if benchmark.is_collective else ''}"
    figures = [[size_text(r.size), *(_figure(r.figures.get(s)) for s in stacks)] for r in rows]
    tables = [[f"{title} ({benchmark.unit})", *_columns([["Size", *stacks], *figures])]]

    if rows := [row for row in rows if row.ratios]:
        others = [stack for stack in stacks if any(stack in row.ratios for row in rows)]
        lines = [["Size", *others, "best peer" if any(row.best_peer for row in rows) else ""]]
        for row in rows:
            ratios = (_ratio(row.ratios.get(stack)) for stack in others)
            lines.append([size_text(row.size), *ratios, row.best_peer or ""])
        tables.append([f"{name}: {rows[0].subject} as a multiple of each", *_columns(lines)])
    return tables


def _paths(results: Results) -> list[str]:
    seen: dict[str, dict[str, None]] = {}
    counters: dict[str, Counter[str]] = {}
    for run in (run for run in results.runs if run.route.lanes and not run.error):
        facts = [*run.route.lanes, *(f"UCX {v}" for v in run.route.ucx), *run.route.libraries]
        seen.setdefault(run.stack, {}).update(dict.fromkeys(facts))
        counters.setdefault(run.stack, Counter()).update(run.route.counters)
    shown = ("ring_sent", "send_sent", "gets", "puts", "promotions", "mcast_bcasts")
    lines = [
        f"  {stack}: {', '.join(path)}"
        + "".join(f" {name}={counters[stack][name]}" for name in shown if counters[stack][name])
        for stack, path in seen.items()
    ]
    return ["Paths, verified in each run that counts", *lines] if lines else []


def _headlines(rows: list[Row]) -> list[str]:
    lines = []
    for row in (row for row in rows if row.subject == "skiff"):
        against = [stack for stack in row.ratios if stack not in row.figures]  # bare RDMA
        if row.size == 8 and row.benchmark in ("osu_latency", "osu_mbw_mr"):
            against = [
                s for s in row.ratios if s == row.best_peer or s.endswith(("_verbs", "_mlx5"))
            ]
        for stack in against:
            ratio = row.ratios[stack]
            lines.append(
                f"  {row.benchmark}, {size_text(row.size)}: {_times(ratio)} {stack}"
                f"{' (the best peer)' if stack == row.best_peer else ''}, {WORDS[ratio.verdict]}"
            )
    for name, group in itertools.groupby(rows, lambda row: row.benchmark):
        verdicts = {
            r.size: r.ratios[r.best_peer].verdict for r in group if r.best_peer and r.ratios
        }
        worse = [size_text(size) for size, verdict in verdicts.items() if verdict == "worse"]
        if verdicts:
            counts = ", ".join(f"{n} {WORDS[v]}" for v, n in Counter(verdicts.values()).items())
            where = f"; worse at {', '.join(worse)}" if worse else ""
            lines.append(f"  {name}, sizes against the best peer: {counts}{where}")
    return ["Skiff in short", *lines] if lines else []


def _failures(results: Results) -> list[str]:
    counts = Counter((run.stack, run.benchmark, run.error) for run in results.runs if run.error)
    lines = [f"  {n} of {stack} in {name}: {error}" for (stack, name, error), n in counts.items()]
    return ["Runs that do NOT count; the JSON has their commands and logs", *lines] if lines else []
