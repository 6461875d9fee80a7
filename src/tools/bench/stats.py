"""Medians, spread, and whether two sets of rounds differ by more than their noise."""

import math
import statistics
from dataclasses import dataclass
from functools import cache

CHANCE = 0.05
FEWEST_ROUNDS = 4  # with fewer, no outcome is as rare as CHANCE
MOST_ROUNDS = 50  # the exact test's cost grows with the fourth power


@dataclass(frozen=True)
class Ratio:
    ratio: float | None  # of the medians; none if one is 0
    verdict: str  # "better", "worse", "noise", or "unknown" for too few rounds
    pairwise: float | None  # the median of each of our rounds over each of theirs


def spread(samples: list[float]) -> float:
    """Half the interquartile range, as a share of the median."""
    if len(samples) < 2 or not statistics.median(samples):
        return 0
    low, median, high = statistics.quantiles(samples, n=4, method="inclusive")
    return (high - low) / 2 / median


@cache
def _orders(ours: int, theirs: int, wins: int) -> int:
    """The orders of two sets in which ours is ahead in at most so many pairs."""
    if wins < 0:
        return 0
    if ours == 0 or theirs == 0:
        return 1
    return _orders(ours - 1, theirs, wins - theirs) + _orders(ours, theirs - 1, wins)


def _wins(ours: list[float], theirs: list[float], unit: str) -> float:
    """The pairs of rounds in which ours is the better. A tie counts half for each side."""
    return sum((a < b if unit == "us" else a > b) + (a == b) / 2 for a in ours for b in theirs)


def judge(ours: list[float], theirs: list[float], unit: str) -> Ratio:
    """Mann and Whitney's exact test, two-sided.

    The pairwise ratio is Hodges and Lehmann's estimate, which goes with that test. On a host that
    has a fast and a slow state, either median may fall in either, and their ratio says little.
    """
    medians = statistics.median(ours), statistics.median(theirs)
    ratio = medians[0] / medians[1] if all(medians) else None
    pairs = [a / b for a in ours for b in theirs if a and b]
    pairwise = statistics.median(pairs) if ratio else None
    if min(len(ours), len(theirs)) < FEWEST_ROUNDS:
        return Ratio(ratio, "unknown", pairwise)

    won, lost = _wins(ours, theirs, unit), _wins(theirs, ours, unit)
    orders = math.comb(len(ours) + len(theirs), len(ours))
    if 2 * _orders(len(ours), len(theirs), math.ceil(min(won, lost))) > CHANCE * orders:
        return Ratio(ratio, "noise", pairwise)
    return Ratio(ratio, "better" if won > lost else "worse", pairwise)


def best(samples: dict[str, list[float]], unit: str) -> str | None:
    """The one whose rounds beat most of all the rounds."""
    rounds = [value for values in samples.values() for value in values]
    shares = {name: _wins(values, rounds, unit) / len(values) for name, values in samples.items()}
    return max(shares, key=shares.__getitem__) if shares else None
