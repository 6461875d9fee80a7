"""Runs every stack through every benchmark in interleaved rounds, and saves as it goes."""

import os
import secrets
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from . import benchmarks, launch, osu, verify
from .benchmarks import Benchmark
from .common import say, size_text
from .results import Results, Run
from .stacks import Stack
from .summary import summarise

PASSED_ON = ("UCX_", "OMPI_MCA_", "MPIR_CVAR_", "MVP_")
TRIES = 2  # for a launch that has never worked


@dataclass(frozen=True)
class Job:
    benchmark: Benchmark
    stack: Stack
    sizes: list[int]
    iterations: int


def plan(
    names: list[str], stacks: list[Stack], sizes: list[int], iterations: int | None
) -> list[list[Job]]:
    """The jobs of one group differ only in their stack."""
    groups = [
        [
            Job(benchmark, stack, span, iterations or usual)
            for stack in stacks
            if benchmark.name in stack.commands
        ]
        for benchmark in (benchmarks.BENCHMARKS[name] for name in names)
        for span, usual in benchmark.spans(sizes)
    ]
    return [group for group in groups if group]


def schedule(groups: list[list[Job]], rounds: int) -> list[tuple[int, Job]]:
    """Each round starts a group with another stack, so that none always follows the same one."""
    return [
        (turn + 1, group[(turn + index) % len(group)])
        for turn in range(rounds)
        for group in groups
        for index in range(len(group))
    ]


def command(job: Job, results: Results) -> list[str]:
    setup, stack = results.setup, job.stack
    settings = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
    settings.pop("UCX_PLUGIN_PATH", None)  # a peer's UCX may be too old to know it
    settings |= {"UCX_NET_DEVICES": setup.device, "UCX_LOG_LEVEL": "info", "UCX_LOG_FILE": "stderr"}
    settings |= stack.settings

    program, *options = stack.commands[job.benchmark.name]
    words = [*(f"{name}={value}" for name, value in settings.items()), program, *options]
    words += benchmarks.arguments(Path(program).name, job.sizes, job.iterations)
    places = setup.places(results.ranks_in(job.benchmark.name))
    if job.benchmark.is_osu:
        roles = [("rank", str(stack.library), words)] * len(places)
    else:
        words += ["-p", str(20000 + secrets.randbelow(10000))]
        server = "127.0.0.1" if places[0][0] == places[1][0] else places[0][0]
        roles = [("server", "-", words), ("client", "-", [*words, server])]
    script = ["/bin/sh", str(launch.SCRIPTS / "rank.sh")]
    return stack.launcher.command(
        [
            (host, [*script, role, str(cpu), library, *rest])
            for (host, cpu), (role, library, rest) in zip(places, roles, strict=True)
        ]
    )


def attempt(job: Job, turn: int, results: Results, timeout: float) -> Run:
    name, stack = job.benchmark.name, job.stack
    if job.benchmark.is_one_sided:
        stack = replace(stack, used=())  # it may send too few messages to get a ring
    words = command(job, results)
    outcome = launch.run(words, timeout)
    values = benchmarks.figures(job.benchmark, Path(stack.commands[name][0]).name, outcome.output)
    values = {size: values[size] for size in job.sizes if size in values}
    route = verify.read_route(outcome.log)

    ranks = results.ranks_in(name) if job.benchmark.is_osu else 0
    missing = [size_text(size) for size in job.sizes if size not in values]
    error = (
        outcome.error
        or (f"it printed no figure for {missing[0]}" if missing else None)
        or verify.objection(route, stack, results.setup.device, ranks)
    )
    log = (outcome.output + outcome.log)[-8000:] if error else ""
    version = osu.version(outcome.output)
    return Run(name, stack.name, turn, words, version, values, route, error, log)


def measure(
    groups: list[list[Job]], rounds: int, results: Results, output: Path, timeout: float
) -> None:
    """An interrupt ends the measurement, and leaves the results incomplete."""

    def save(summary: bool) -> None:
        results.save(output, [asdict(row) for row in summarise(results)] if summary else None)

    jobs = schedule(groups, rounds)
    history: dict[int, list[bool]] = {id(job): [] for _, job in jobs}
    started = time.monotonic()
    save(False)
    try:
        for done, (turn, job) in enumerate(jobs):
            if history[id(job)] == [False] * TRIES:
                continue
            sizes = " to ".join(dict.fromkeys(map(size_text, (job.sizes[0], job.sizes[-1]))))
            left = (time.monotonic() - started) * (len(jobs) - done) / max(done, 1)
            say(
                f"[{done + 1}/{len(jobs)}] round {turn}: {job.benchmark.name}, {sizes}, "
                + job.stack.name
                + (f"; {left / 60:.1f} min left" if turn > 1 else "")
            )
            run = attempt(job, turn, results, timeout)
            results.runs.append(run)
            history[id(job)].append(not run.error)
            save(False)
            if run.error:
                lines = [line for line in run.log.splitlines() if "UCX  INFO" not in line]
                say("\n    ".join([f"that run does not count: {run.error}", *lines[-12:]]))
        results.complete = True
    except KeyboardInterrupt:
        say("interrupted")
    save(True)
    say(f"the results are in {output}")
