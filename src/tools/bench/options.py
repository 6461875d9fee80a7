"""The command line."""

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path

from . import stats, tune
from .benchmarks import ANY, BENCHMARKS
from .cluster import cpu_list
from .common import parse_size
from .stacks import PEERS


def _typed(convert: Callable[[str], object], form: str) -> Callable[[str], object]:
    def checked(text: str) -> object:
        try:
            return convert(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"'{text}' is not {form}") from None

    return checked


def _count(least: int, most: int) -> Callable[[str], object]:
    def convert(text: str) -> int:
        if not least <= int(text) <= most:
            raise ValueError(text)
        return int(text)

    return _typed(convert, f"a whole number from {least} to {most}")


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _sizes(text: str) -> list[int]:
    first, _, last = text.partition(":")
    low, high = parse_size(first), parse_size(last or first)
    sizes = [1 << shift for shift in range(high.bit_length()) if 1 << shift >= low]
    if not sizes or high > ANY:
        raise ValueError(text)
    return sizes


def _names(text: str) -> list[str]:
    if not re.fullmatch(r"\w[\w.-]*(,\w[\w.-]*)*", text):
        raise ValueError(text)
    return text.split(",")


NAMES = _typed(_names, "a list of names with commas between them")
POSITIVE = _typed(_positive, "a number above 0")


def _measuring(
    parser: argparse.ArgumentParser, names: list[str], sizes: str, fewest_rounds: int
) -> None:
    add = parser.add_argument
    add("--benchmarks", type=NAMES, metavar="A,B,...", help=f"only these of {', '.join(names)}")
    add(
        "--hosts",
        type=NAMES,
        default=["localhost"],
        metavar="A,B,...",
        help="ranks go round these; the first two run the two-rank tests (default: this host)",
    )
    add("--device", metavar="NAME:PORT", help="as in mlx5_0:1 (default: the first usable)")
    add(
        "--cpus",
        type=_typed(cpu_list, "a list of CPUs such as 2,4-7"),
        metavar="LIST",
        help="for the ranks of each host, in order (default: cores near the device)",
    )
    add(
        "--ranks",
        type=_count(2, 4096),
        metavar="N",
        help="of a collective (default: one to a host, at least 2)",
    )
    add(
        "--sizes",
        type=_typed(_sizes, "a range such as 8:64k, with a power of two, up to 1024m"),
        default=sizes,
        metavar="MIN:MAX",
        help="OSU's message sizes (default: %(default)s)",
    )
    add(
        "--rounds",
        type=_count(fewest_rounds, stats.MOST_ROUNDS),
        default=7,
        metavar="N",
        help=f"it takes {stats.FEWEST_ROUNDS} to tell a difference from noise (default: 7)",
    )
    add(
        "--iterations",
        type=_count(1, 10**9),
        metavar="N",
        help="at each size (default: by benchmark and size)",
    )
    add(
        "--timeout",
        type=POSITIVE,
        default=300,
        metavar="SECONDS",
        help="for one launch (default: %(default)s)",
    )
    add(
        "--osu",
        type=Path,
        metavar="DIR",
        help="holds OSU built for Skiff, MPICH or MVAPICH (default: look on PATH)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a new file for the JSON (default: skiff-bench-DATE-TIME.json)",
    )


def parser(version: str) -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="skiff-bench",
        description="Measures Skiff beside other stacks, with OSU and ucx_perftest.",
        epilog="Each command takes --help. Without an adapter: skiff-sim skiff-bench compare",
    )
    top.add_argument("--version", action="version", version=f"skiff-bench (Skiff) {version}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")

    compare = command("compare", "run Skiff, stock UCX and other MPI libraries side by side")
    _measuring(compare, list(BENCHMARKS), "1:4m", 1)
    add = compare.add_argument
    add("--stacks", type=NAMES, metavar="A,B,...", help="only these, as the tables name them")
    for peer in PEERS:
        add(f"--{peer}", type=Path, metavar="PREFIX", help="also run the library installed there")
        add(f"--{peer}-osu", type=Path, metavar="DIR", help="holds OSU built for it")

    tuning = command("tune", "measure the cut-offs of rendezvous and multicast, for ucx.conf")
    _measuring(tuning, tune.BENCHMARKS, "8:1m", stats.FEWEST_ROUNDS)

    add = command("plot", "draw JSON from compare or tune, and OSU's own output").add_argument
    add("files", type=Path, nargs="+", metavar="FILE")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="gets a picture for each benchmark (default: the current folder)",
    )
    add("--format", choices=("png", "svg", "pdf"), default="png", help="(default: png)")
    add("--link", metavar="NAME", help="show the ceiling of this link, such as QDR")
    add("--ceiling", type=POSITIVE, metavar="MB/S", help="show this ceiling")

    add = command("report", "print the tables of a JSON file again").add_argument
    add("file", type=Path, metavar="FILE")
    return top
