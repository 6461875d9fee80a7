"""Finds the device and the CPUs that all stacks will share."""

import json
import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from . import launch
from .common import Failure
from .results import Ceiling, Setup

Facts = dict[str, dict[str, list[str]]]  # by kind, then by subject


@dataclass(frozen=True)
class Install:
    version: str
    bindir: Path
    libdir: Path

    @property
    def plugins(self) -> Path:
        return self.libdir / "ucx"


def find_program(name: str) -> Path | None:
    found = shutil.which(name)
    return Path(found).absolute() if found else None


def need_program(name: str, source: str) -> Path:
    found = find_program(name)
    if not found:
        raise Failure(f"{name} is not on PATH. It comes with {source}")
    return found


def prterun() -> launch.Launcher:
    return launch.Launcher(need_program("prterun", "PRRTE or Open MPI 5"))


def cpu_list(text: str) -> list[int]:
    """Reads the kernel's form, such as 0-3,8."""
    cpus: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not 0 < len(span) <= 1 << 16:
            raise ValueError(text)
        cpus += span
    return cpus


def read_facts(text: str) -> Facts:
    facts: Facts = defaultdict(lambda: defaultdict(list))
    for kind, subject, value in re.findall(r"^(\w+) (\S+) (.*)$", text, re.MULTILINE):
        facts[kind][subject].append(value.strip())
    return facts


def choose_device(facts: Facts, wanted: str | None, host: str) -> str:
    usable = [device for device, names in facts["transport"].items() if "skiff_rc" in names]
    if not usable:
        raise Failure(
            f"{host} has no verbs port that skiff_rc can use; skiff-info says why. "
            "Without an adapter, put skiff-sim before this command"
        )
    for device in usable:
        if wanted in (None, device, device.partition(":")[0]):
            return device
    raise Failure(f"skiff_rc cannot use '{wanted}' on {host}. --device takes {', '.join(usable)}")


def choose_cpus(facts: Facts, device: str) -> list[int]:
    """One CPU of each core, those near the device first, and CPU 0 with its interrupts last."""
    near = {cpu for text in facts["near"][device.partition(":")[0]] for cpu in cpu_list(text)}
    by_core: dict[str, int] = {}
    allowed = cpu_list(facts["allowed"]["host"][0])
    for cpu in allowed:
        by_core.setdefault("".join(facts["core"][str(cpu)]) or f"cpu{cpu}", cpu)
    cpus = by_core.values() if len(by_core) > 1 else allowed
    return sorted(cpus, key=lambda cpu: (cpu not in near, cpu == 0, cpu))


def device_kind(facts: Facts, device: str) -> str:
    if "SKIFF_SIM_FABRIC" in os.environ:
        return "simulated"
    description = facts["description"][device.partition(":")[0]]
    if not description:
        return "unknown"
    return "software" if re.search(r"\brxe\b|Software iWARP", description[0]) else "adapter"


def ask_ceiling(install: Install, *options: str) -> Ceiling | None:
    try:
        answer = launch.run([str(install.bindir / "skiff-info"), "limit", "--json", *options], 30)
        limit = json.loads(answer.output)
        return Ceiling(float(limit["ceiling_mb_s"]), str(limit["link"]))
    except (Failure, ValueError, KeyError, TypeError):
        return None


def survey(
    install: Install, hosts: list[str], device: str | None, cpus: list[int] | None, timeout: float
) -> Setup:
    """Asks the first host, which need not be this one. The others are taken to be like it."""
    if "SKIFF_SIM_FABRIC" in os.environ and len(set(hosts)) > 1:
        raise Failure("the simulated device is on this host only: leave --hosts out")
    probe = [str(launch.SCRIPTS / "probe.sh"), str(need_program("ucx_info", "UCX"))]
    command = prterun().command([(hosts[0], ["/bin/sh", *probe, str(install.plugins)])])
    outcome = launch.run(command, timeout)
    facts = read_facts(outcome.output)
    if outcome.error or not facts["allowed"]:
        raise Failure(
            f"prterun cannot start a process on {hosts[0]}: {outcome.error or 'no answer'}\n"
            + outcome.log.strip()
        )

    device = choose_device(facts, device, hosts[0])
    allowed = facts["allowed"]["host"][0]
    if cpus and not set(cpus) <= set(cpu_list(allowed)):
        raise Failure(f"--cpus must be among those that {hosts[0]} allows: {allowed}")
    here = hosts[0].partition(".")[0] in ("localhost", os.uname().nodename.partition(".")[0])
    return Setup(
        hosts=hosts,
        cpus=cpus or choose_cpus(facts, device),
        device=device,
        kind=device_kind(facts, device),
        transports=facts["transport"][device],
        ceiling=ask_ceiling(install, "--device", device) if here else None,
    )
