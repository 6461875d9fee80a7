"""What a measurement keeps, and its JSON file."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .benchmarks import BENCHMARKS
from .common import Failure, replace_file

FORMAT = "skiff-bench"
FORMAT_VERSION = 1

NOTICES = {
    "adapter": "Measured on the adapter {}.",
    "simulated": "Times of the SIMULATED device {}, not an adapter's; it favours writes.",
    "software": "Times of the SOFTWARE device {}, not an adapter's.",
    "unknown": "Times of {}, which the kernel does not list, and which may not be an adapter.",
}


@dataclass(frozen=True)
class Ceiling:
    mb_s: float
    link: str


@dataclass(frozen=True)
class Setup:
    hosts: list[str]
    cpus: list[int]
    device: str
    kind: str
    transports: list[str]
    ceiling: Ceiling | None

    @property
    def notice(self) -> str:
        return NOTICES[self.kind].format(self.device)

    def places(self, ranks: int) -> list[tuple[str, int]]:
        """Ranks go round the hosts, and on each host take its CPUs in order."""
        hosts = [self.hosts[rank % len(self.hosts)] for rank in range(ranks)]
        return [
            (host, self.cpus[hosts[:rank].count(host) % len(self.cpus)])
            for rank, host in enumerate(hosts)
        ]


@dataclass(frozen=True)
class Route:
    libraries: list[str]  # where each rank found MPI_Init
    ucx: list[str]  # versions
    lanes: list[str]  # that UCP chose for messages
    counters: dict[str, int]  # Skiff's, summed over the ranks


@dataclass(frozen=True)
class Run:
    benchmark: str
    stack: str
    round: int
    command: list[str]
    version: str  # of OSU
    values: dict[int, float]
    route: Route
    error: str | None  # with one, the values do not count
    log: str  # kept only with an error


@dataclass
class Results:
    skiff: str
    command: str
    started: str
    setup: Setup
    ranks: int  # of a collective
    notes: list[str] = field(default_factory=list)
    complete: bool = False
    runs: list[Run] = field(default_factory=list)

    def ranks_in(self, benchmark: str) -> int:
        return self.ranks if BENCHMARKS[benchmark].is_collective else 2

    def samples(self) -> dict[str, dict[str, dict[int, list[float]]]]:
        """The figures that count, by benchmark, stack and size."""
        found: dict[str, dict[str, dict[int, list[float]]]] = {}
        for run in self.runs:
            for size, value in {} if run.error else run.values.items():
                stacks = found.setdefault(run.benchmark, {})
                stacks.setdefault(run.stack, {}).setdefault(size, []).append(value)
        return found

    def save(self, path: Path, summary: object) -> None:
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "notice": self.setup.notice}
        text = json.dumps(head | {"summary": summary} | asdict(self), indent=1)
        replace_file(path, f"{text}\n".encode())


def load(text: str, name: Path) -> Results:
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise ValueError(f"its format is '{data['format']}'")
        if data["format_version"] != FORMAT_VERSION:
            raise Failure(
                f"{name} has format version {data['format_version']}, and this skiff-bench reads "
                f"{FORMAT_VERSION}. Use the one that wrote it"
            )
        return _results(data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise Failure(
            f"{name} is not whole JSON from skiff-bench: {cause}. Copy the original again"
        ) from error


def _results(data: Any) -> Results:
    setup = data["setup"]
    limit = setup["ceiling"]
    ceiling = Ceiling(_figure(limit["mb_s"]), str(limit["link"])) if limit else None
    results = Results(
        **{key: str(data[key]) for key in ("skiff", "command", "started")},
        setup=Setup(**setup | {"ceiling": ceiling}),
        ranks=int(data["ranks"]),
        notes=list(data["notes"]),
        complete=bool(data["complete"]),
        runs=[_run(run) for run in data["runs"]],
    )
    if not (results.setup.notice and results.setup.hosts and results.setup.cpus):
        raise ValueError("it names no host or no CPU")
    return results


def _run(run: Any) -> Run:
    values = {} if run["error"] else {int(s): _figure(v) for s, v in run["values"].items()}
    name = BENCHMARKS[run["benchmark"]].name
    return Run(**run | {"benchmark": name, "values": values, "route": Route(**run["route"])})


def _figure(value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(f"{value} is not a figure")
    return float(value)
