"""The stacks that are compared: each one's library, launcher, settings and expected path."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from .benchmarks import BENCHMARKS
from .cluster import Install, find_program, prterun
from .common import Failure
from .launch import Launcher
from .results import Setup

OSU = [name for name, benchmark in BENCHMARKS.items() if benchmark.is_osu]
UCP = ("tag_lat", "tag_bw")

# UCX's own transports, the best first, with the helper that each needs in order to connect.
STOCK = {"rc_mlx5": "rc_mlx5,ud_mlx5", "dc_mlx5": "dc_mlx5", "rc_verbs": "rc_verbs,ud_verbs"}

# What each peer documents for running over UCX, on any transport, and not over shared memory.
MPICH = {"MPIR_CVAR_CH4_NETMOD": "ucx", "MPIR_CVAR_NOLOCAL": "1"}
PEERS = {
    "openmpi": {
        "OMPI_MCA_pml": "ucx",
        "OMPI_MCA_osc": "ucx",
        "OMPI_MCA_btl": "self",
        "OMPI_MCA_pml_ucx_tls": "any",
        "OMPI_MCA_pml_ucx_devices": "any",
    },
    "mpich": MPICH,
    "mvapich": MPICH,
}


@dataclass(frozen=True)
class Stack:
    name: str
    launcher: Launcher
    commands: dict[str, list[str]]  # for each benchmark that it takes part in
    settings: dict[str, str] = field(default_factory=dict)
    library: Path | None = None
    transport: str | None = None  # that UCP must choose
    used: tuple[str, ...] = ()  # sums of Skiff's counters that must be above 0
    unused: tuple[str, ...] = ()  # and those that must be 0

    def variant(self, name: str, settings: dict[str, str], *only: str) -> "Stack":
        commands = {key: words for key, words in self.commands.items() if not only or key in only}
        return replace(self, name=name, commands=commands, settings=self.settings | settings)


def _beside_osu_latency(program: str) -> Path | None:
    latency = find_program("osu_latency")
    return (
        min(latency.resolve().parent.parent.glob(f"*/{program}"), default=None) if latency else None
    )


def osu_programs(folder: Path | None, wanted: list[str], option: str) -> dict[str, list[str]]:
    """Looks below the folder. With none, it looks on PATH and in OSU's folder beside that."""
    commands = {}
    for name in (name for name in OSU if name in wanted):
        program, *options = BENCHMARKS[name].words
        found = find_program(program) or _beside_osu_latency(program)
        if folder:
            found = min((path for path in folder.rglob(program) if path.is_file()), default=None)
        if not found:
            raise Failure(
                f"{program} is not {f'below {folder}' if folder else 'on PATH'}. "
                f"Name the folder of the OSU micro-benchmarks with {option}"
            )
        commands[name] = [str(found.absolute()), *options]
    return commands


def check_abi(commands: dict[str, list[str]], open_mpi: bool, option: str) -> None:
    for program, *_ in commands.values():
        if (b"ompi_mpi_comm_world" in Path(program).read_bytes()) != open_mpi:
            raise Failure(
                f"{program} was {'not ' if open_mpi else ''}built for Open MPI, whose ABI is not "
                f"that of Skiff, MPICH and MVAPICH. Name the right build with {option}"
            )


def skiff(install: Install, setup: Setup, osu: Path | None, wanted: list[str]) -> Stack:
    commands = osu_programs(osu, wanted, "--osu")
    check_abi(commands, False, "--osu")
    if perftest := find_program("ucx_perftest"):
        commands |= {test: [str(perftest), "-t", test] for test in UCP}
    transports = [name for name in ("skiff_rc", "skiff_mc") if name in setup.transports]
    settings = {"UCX_PLUGIN_PATH": str(install.plugins), "UCX_TLS": ",".join(transports)}
    library = install.libdir / "libmpi.so.12"
    return Stack("skiff", prterun(), commands, settings, library, "skiff_rc")


def multicast(base: Stack, name: str) -> Stack:
    forced = base.variant(name, {"UCX_SKIFF_BCAST": "mcast"}, "osu_bcast")
    return replace(forced, used=("mcast_bcasts",))


def on_skiffs_mpi(base: Stack, setup: Setup) -> list[Stack]:
    ring_on = base.variant("skiff", {"UCX_SKIFF_RC_FAST_PATH": "y"})
    two_sided = [name for name, benchmark in BENCHMARKS.items() if not benchmark.is_one_sided]
    ring_off = base.variant("skiff-no-ring", {"UCX_SKIFF_RC_FAST_PATH": "n"}, *two_sided)
    stacks = [replace(ring_on, used=("ring_sent",)), replace(ring_off, unused=("ring_sent",))]
    if "skiff" in setup.transports:
        hybrid = base.variant("skiff-hybrid", {"UCX_TLS": "skiff"}, *two_sided)
        stacks.append(replace(hybrid, transport="skiff"))
    if "skiff_mc" in setup.transports:
        stacks.append(multicast(base, "skiff-mcast"))
    return stacks + [
        replace(base.variant(name, {"UCX_TLS": transports}), transport=name)
        for name, transports in STOCK.items()
        if name in setup.transports
    ]


def peer(name: str, prefix: Path, osu: Path | None, base: Stack, setup: Setup) -> Stack:
    """Without a build of its own, a peer with the MPICH ABI runs the same programs as Skiff."""
    prefix = prefix.absolute()
    launcher = Launcher(prefix / "bin/mpiexec", hydra=name != "openmpi")
    library = min(prefix.glob("lib*/libmpi.so*"), default=None)
    if not library or not launcher.program.is_file():
        raise Failure(
            f"--{name} takes the prefix that holds bin/mpiexec and lib/libmpi.so; {prefix} does not"
        )
    transport = next((name for name in STOCK if name in setup.transports), None)
    if not transport:
        raise Failure(f"stock UCX has no RC transport on {setup.device}: leave --{name} out")

    commands = {test: words for test, words in base.commands.items() if test in OSU}
    bundled = prefix / "libexec/osu-micro-benchmarks"
    if osu or bundled.is_dir():
        commands = osu_programs(osu or bundled, list(commands), f"--{name}-osu")
    check_abi(commands, name == "openmpi", f"--{name}-osu")
    settings = PEERS[name] | {"UCX_TLS": STOCK[transport]}
    return Stack(name, launcher, commands, settings, library, transport)


def bare(setup: Setup) -> list[Stack]:
    """Single verbs, by perftest where it is installed, and through UCX's thinnest layer."""
    if "rc_verbs" not in setup.transports:
        return []
    device, _, port = setup.device.partition(":")
    uct = ["-x", "rc_verbs", "-d", setup.device, "-t"]
    verbs = ["-d", device, "-i", port]
    tests = (
        ("uct-write", "bare_lat", "ucx_perftest", [*uct, "put_lat"]),
        ("uct-send", "bare_lat", "ucx_perftest", [*uct, "am_lat"]),
        ("uct-write", "bare_bw", "ucx_perftest", [*uct, "put_bw", "-D", "zcopy"]),
        ("ib_write_lat", "bare_lat", "ib_write_lat", verbs),
        ("ib_send_lat", "bare_lat", "ib_send_lat", verbs),
        ("ib_write_bw", "bare_bw", "ib_write_bw", verbs),
        ("ib_read_bw", "bare_bw", "ib_read_bw", verbs),
    )
    return [
        Stack(name, prterun(), {benchmark: [str(path), *options]})
        for name, benchmark, program, options in tests
        if (path := find_program(program))
    ]
