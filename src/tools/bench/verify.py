"""Reads from a run's log which path it took, and holds that against what its stack stands for."""

import os
import re
from collections import Counter

from .results import Route
from .stacks import Stack


def read_route(log: str) -> Route:
    endpoints = "\n".join(re.findall(r" cfg#\d+ (.*)", log))
    lanes = re.findall(r"\b(?:tag|am|rma|amo)(?:_am)?\(([^)]*)\)", endpoints)
    counters: Counter[str] = Counter()
    for line in re.findall(r"\bskiff(?:/\S+|_rc/\S+|_mpi): (.*)", log):
        counters.update({name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", line)})
    return Route(
        libraries=re.findall(r"skiff-bench: MPI_Init is in (.*)", log),
        ucx=sorted(set(re.findall(r"Version (\S+) \(loaded from", log))),
        lanes=sorted({lane for group in lanes for lane in group.split()}),
        counters=dict(counters),
    )


def objection(route: Route, stack: Stack, device: str, mpi_ranks: int) -> str | None:
    """Says why the run does not count, if it does not. mpi_ranks is 0 without MPI."""
    if mpi_ranks and stack.library:
        if len(route.libraries) != mpi_ranks:
            return f"{len(route.libraries)} of {mpi_ranks} ranks named their MPI library"
        for library in route.libraries:
            if os.path.realpath(library) != os.path.realpath(stack.library):
                return f"MPI_Init is in {library}, not in {stack.library}"
    if stack.transport:
        if not route.lanes:
            return "UCP named no transport, so the library may not be built on UCX"
        if route.lanes != [f"{stack.transport}/{device}"]:
            return f"UCP chose {' '.join(route.lanes)}, not {stack.transport}/{device}"
    for names in stack.used + stack.unused:
        if not all(name in route.counters for name in names.split("+")):
            return f"Skiff did not print the counter {names}"
        total = sum(route.counters[name] for name in names.split("+"))
        if names in stack.unused and total:
            return f"{names} is {total}, so a path that was turned off was used"
        if names in stack.used and not total:
            return f"{names} is 0, so the path was not used; too few --iterations can cause that"
    return None
