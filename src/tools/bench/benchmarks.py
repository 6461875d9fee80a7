"""The benchmarks: how each is started, and how its figures are read."""

import itertools
import re
from dataclasses import dataclass

from . import osu
from .common import KIB, MIB

ANY = 1 << 30
SPANS = (
    -1,
    8 * KIB,
    128 * KIB,
    ANY,
)  # the shorter a message, the more of them a steady figure takes


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    unit: str
    smallest: int
    largest: int
    iterations: tuple[int, ...]  # in each span that it reaches
    command: tuple[str, ...] = ()  # an OSU program and its options, if that is not just the name
    is_collective: bool = False
    is_one_sided: bool = False

    @property
    def is_osu(self) -> bool:
        return self.name.startswith("osu_")

    @property
    def words(self) -> tuple[str, ...]:
        return self.command or (self.name,)

    def spans(self, sizes: list[int]) -> list[tuple[list[int], int]]:
        """The sizes and the iterations of each launch. One of a single size always runs."""
        ours = [size for size in sizes if self.smallest <= size <= self.largest]
        if self.smallest == self.largest:
            ours = [self.smallest]
        parts = ([s for s in ours if low < s <= high] for low, high in itertools.pairwise(SPANS))
        return [span for span in zip(parts, self.iterations, strict=False) if span[0]]


_LATENCY = (20000, 4000, 200)
_BANDWIDTH = (1000, 200, 10)
_COLLECTIVE = (4000, 4000, 200)


def _one_sided(name: str, title: str, unit: str = "us", largest: int = ANY) -> Benchmark:
    iterations = _LATENCY if unit == "us" else _BANDWIDTH
    return Benchmark(name, title, unit, 1, largest, iterations, is_one_sided=True)


BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("osu_latency", "Latency", "us", 1, ANY, _LATENCY),
        Benchmark("osu_bw", "Bandwidth", "MB/s", 1, ANY, _BANDWIDTH),
        Benchmark("osu_bibw", "Bandwidth both ways", "MB/s", 1, ANY, _BANDWIDTH),
        Benchmark("osu_mbw_mr", "Message rate", "msg/s", 1, 256, (5000,)),
        Benchmark(
            "osu_latency_vector",
            "Latency with every other 8 bytes of the buffer",
            "us",
            16,
            ANY,
            (20000, 2000, 100),
            command=("osu_latency", "-D", "vect:16:8"),
        ),
        Benchmark("osu_bcast", "Broadcast latency", "us", 1, MIB, _COLLECTIVE, is_collective=True),
        Benchmark("osu_barrier", "Barrier latency", "us", 0, 0, (20000,), is_collective=True),
        Benchmark(
            "osu_allreduce", "Allreduce latency", "us", 4, MIB, _COLLECTIVE, is_collective=True
        ),
        _one_sided("osu_put_latency", "Latency of a put and its flush"),
        _one_sided("osu_get_latency", "Latency of a get and its flush"),
        _one_sided("osu_put_bw", "Bandwidth of puts", "MB/s"),
        _one_sided("osu_get_bw", "Bandwidth of gets", "MB/s"),
        _one_sided("osu_put_bibw", "Bandwidth of puts both ways", "MB/s"),
        _one_sided("osu_acc_latency", "Accumulate latency", largest=MIB),
        _one_sided("osu_get_acc_latency", "Get-accumulate latency", largest=MIB),
        _one_sided("osu_fop_latency", "Fetch-and-op latency", largest=1),
        _one_sided("osu_cas_latency", "Compare-and-swap latency", largest=1),
        Benchmark("tag_lat", "UCP latency, by ucx_perftest", "us", 8, 8, (100000,)),
        Benchmark("tag_bw", "UCP message rate, by ucx_perftest", "msg/s", 8, 8, (500000,)),
        Benchmark("bare_lat", "The device's bare write and send times", "us", 8, 8, (50000,)),
        Benchmark("bare_bw", "The device's bare RDMA bandwidth", "MB/s", MIB, MIB, (0, 0, 1000)),
    )
}


def arguments(program: str, sizes: list[int], iterations: int) -> list[str]:
    warm_up = str(max(iterations // 4, 1))
    if program.startswith("osu_"):
        # The sizes below those wanted warm up each stack's connection and buffers.
        span = ["-m", f"1:{sizes[-1]}"] if sizes[-1] else []
        return [*span, "-i", str(iterations), "-x", warm_up]
    if program == "ucx_perftest":
        return ["-s", str(sizes[0]), "-n", str(iterations), "-w", warm_up, "-f", "-v"]
    return ["-s", str(sizes[0]), "-n", str(max(iterations, 5)), "-F"]  # perftest's least


def figures(benchmark: Benchmark, program: str, output: str) -> dict[int, float]:
    """Times are means of half a round trip, and a megabyte is 10^6 bytes, as with OSU."""
    if benchmark.largest == 0:
        times = re.findall(r"^#[ \t]*Avg Latency.*\s+(\d+\.\d+)", output, re.MULTILINE)
        return {0: float(times[0])} if times else {}
    if benchmark.is_osu:
        tables, _ = osu.read(output)
        return tables[0].values if tables else {}

    size = benchmark.smallest
    rows = re.findall(r"^[ \t]*\d+(?:[ \t,]+\d[\d.]*){4,}[ \t]*$", output, re.MULTILINE)
    if not rows:
        return {}
    row = [float(word) for word in rows[-1].replace(",", " ").split()]
    if program == "ucx_perftest":
        latency, rate = row[3], row[-1]
        return {size: {"us": latency, "msg/s": rate, "MB/s": rate * size / 1e6}[benchmark.unit]}
    return {size: row[5] if benchmark.unit == "us" else row[3] * MIB / 1e6}
