"""Finds where rendezvous starts to pay and where multicast stops, as lines for ucx.conf."""

import math
from collections import defaultdict
from dataclasses import replace

from . import stacks, stats
from .common import size_text
from .results import Results, Setup
from .stacks import Stack
from .summary import Row, summarise

POINT_TO_POINT = ("osu_latency", "osu_bw")
BENCHMARKS = [*POINT_TO_POINT, "osu_bcast"]


def candidates(base: Stack, setup: Setup) -> list[Stack]:
    eager = base.variant("eager", {"UCX_RNDV_THRESH": "inf"}, *POINT_TO_POINT)
    rendezvous = base.variant("rendezvous", {"UCX_RNDV_THRESH": "1"}, *POINT_TO_POINT)
    found = [replace(rendezvous, used=("gets+puts",)), replace(eager, unused=("gets+puts",))]
    if "skiff_mc" in setup.transports:
        tree = base.variant("tree", {"UCX_SKIFF_BCAST": "tree"}, "osu_bcast")
        found += [stacks.multicast(base, "multicast"), replace(tree, unused=("mcast_bcasts",))]
    return found


def gains(rows: list[Row], subject: str) -> dict[int, float]:
    """For each size, the logarithm of the subject's advantage. Noise counts for nothing."""
    found: dict[int, float] = defaultdict(float)
    for row in (row for row in rows if row.subject == subject):
        for ratio in row.ratios.values():
            if ratio.pairwise and ratio.verdict != "unknown":
                sign = {"better": 1, "worse": -1, "noise": 0}[ratio.verdict]
                found[row.size] += sign * abs(math.log(ratio.pairwise))
    return found


def reach(gain: dict[int, float], sizes: list[int]) -> int | None:
    """The last size of the leading run that gains most, so that one odd size does not decide."""
    best, last, total = 0.0, None, 0.0
    for size in sizes:
        total += gain[size]
        if total > best:
            best, last = total, size
    return last


def _undecided(gain: dict[int, float], contest: str) -> list[str]:
    if not gain:
        return [f"# {contest}: not measured in {stats.FEWEST_ROUNDS} rounds. Keep the default."]
    if not any(gain.values()):
        return [f"# {contest}: within the noise at every size. Keep the default."]
    return []


def rendezvous_lines(gain: dict[int, float], across_hosts: bool) -> list[str]:
    if lines := _undecided(gain, "Rendezvous against eager"):
        return lines
    first = reach(gain, sorted(gain, reverse=True))
    if first is None:
        return [f"# Rendezvous does not pay up to {size_text(max(gain))}; try larger --sizes."]
    edge = ", the smallest size tried" if first == min(gain) else ""
    return [
        f"# Rendezvous pays from {size_text(first)}{edge}.",
        f"UCX_RNDV_THRESH={'intra:auto,inter:' if across_hosts else ''}{first}",
    ]


def broadcast_lines(gain: dict[int, float], nodes: int) -> list[str]:
    if lines := _undecided(gain, "Multicast against the tree"):
        return lines
    last = reach(gain, sorted(gain))
    if last is None:
        return [
            f"# Multicast does not pay on {nodes} nodes. Leave this out if jobs have more.",
            "UCX_SKIFF_BCAST=tree",
        ]
    edge = ", the largest size tried" if last == max(gain) else ""
    return [
        f"# Multicast beats the tree up to {size_text(last)}{edge}, on {nodes} nodes; "
        "fewer were not tried.",
        f"UCX_SKIFF_BCAST_MCAST_MAX_SIZE={last}",
        f"UCX_SKIFF_BCAST_MCAST_MIN_NODES={nodes}",
    ]


def advice(results: Results) -> list[str]:
    rows = summarise(results)
    across_hosts = len(set(results.setup.hosts)) > 1
    return [
        *rendezvous_lines(gains(rows, "rendezvous"), across_hosts),
        *broadcast_lines(gains(rows, "multicast"), results.ranks),
    ]
