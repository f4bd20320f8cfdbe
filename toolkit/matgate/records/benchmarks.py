"""`benchmarks.json`: Google Benchmark's format, with matgate's own records beside its rows."""

import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from matgate.records.iree import IreeInfo
from matgate.records.results import Host, Outcome, Results, StoredCase
from matgate.records.selection import Selection
from matgate.records.stamps import read_stamped

FORMAT = 1
BENCHMARKS_FILE = "benchmarks.json"
_LONG_COMPILE_SECONDS = 10
EXPORT_FILE = "github-action-benchmark.json"


class Sample(Struct, frozen=True, array_like=True):
    """One of the quickest repetitions in one fresh process, per call."""

    seconds: float
    cpu_seconds: float  # Of all threads together.
    iterations: int  # Calls in that repetition.


class CompileStats(Struct, frozen=True, kw_only=True):
    """Of one function compiled alone, past the cache."""

    samples: tuple[float, ...]  # CPU seconds of each compilation.
    module_bytes: int
    dispatches: int | None  # None where the compiler does not tell.

    @property
    def seconds(self) -> float:
        return min(self.samples)

    @property
    def is_long(self) -> bool:
        """So long that it averages over the noise by itself, and is not worth measuring again."""
        return self.seconds > _LONG_COMPILE_SECONDS


class Benchmark(Struct, frozen=True, kw_only=True):
    """Only a benchmark that gave the right answer has samples."""

    id: str  # The case's id, which is the benchmark's stable name.
    axes: StoredCase
    operations: int = 0  # Multiplications and additions in one call.
    outcome: Outcome  # Of the verification, or `error` when the timing failed.
    message: str = ""
    samples: tuple[Sample, ...] = ()
    compiled: CompileStats | None = None
    blas_seconds: float | None = None  # On the same device: NumPy's time on a CPU, or the vendor's library's.
    ratio: float | None = None  # The median, over pairs, of its time over that with the run's `against`.
    warning: str = ""  # Set where it falls far below its aligned neighbour.

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def spread(self) -> float:
        """Half the distance between the samples' quartiles, in seconds."""
        low, _, high = statistics.quantiles((sample.seconds for sample in self.samples), method="inclusive")
        return (high - low) / 2

    @property
    def flops(self) -> float:
        """Operations a second."""
        return self.operations / self.seconds

    @property
    def blas_ratio(self) -> float | None:
        """IREE's speed as a share of the library's: above 1 is faster."""
        return self.blas_seconds / self.seconds if self.blas_seconds else None


class Benchmarks(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    runner: str
    complete: bool
    iree: IreeInfo
    host: Host
    device: str | None
    selection: Selection
    started: str  # ISO 8601, in UTC.
    measured: list[Benchmark]
    against: str = ""  # The version of the IREE that they were timed in pairs with.
    # For Google Benchmark's tools. Both are made from the fields above when the file is written.
    context: dict[str, Any] = {}
    benchmarks: list[dict[str, Any]] = []

    @property
    def timed(self) -> list[Benchmark]:
        return [benchmark for benchmark in self.measured if benchmark.samples]

    @property
    def shares(self) -> dict[str, float]:
        """By id, each piece's share of the time of all its model's timed pieces. The largest is first."""
        models: dict[tuple[object, ...], dict[str, float]] = defaultdict(dict)
        for piece in filter(lambda benchmark: "model" in benchmark.axes, self.timed):
            compiled_as = tuple(piece.axes.get(key) for key in ("model", "variants", "flags"))
            models[compiled_as][piece.id] = piece.seconds * int(str(piece.axes.get("times", 1)))
        return {
            piece: times[piece] / sum(times.values())
            for times in models.values()
            for piece in sorted(times, key=times.__getitem__, reverse=True)
        }

    @property
    def ranked(self) -> list[Benchmark]:
        """Pieces by their shares, and then the others in their order."""
        ranks = {piece: rank for rank, piece in enumerate(self.shares)}
        return sorted(self.measured, key=lambda benchmark: ranks.get(benchmark.id, len(ranks)))


def why_untimed(verified: Results, benchmarks: Benchmarks | None) -> str | None:
    """Why benchmarks give no verdict, whatever their verification says."""
    if benchmarks is None or not benchmarks.complete:
        return "not every benchmark was timed"
    if any(benchmark.outcome == "error" for benchmark in benchmarks.measured):
        return "some benchmarks could not be timed"
    return None if benchmarks.timed or verified.options.compile_only else "nothing was timed"


def read_benchmarks(path: Path) -> Benchmarks:
    """From the file or its folder."""
    stored = read_stamped(path / BENCHMARKS_FILE if path.is_dir() else path, Benchmarks, FORMAT)
    return structs.replace(stored, measured=[_with_operations(each) for each in stored.measured])


def _with_operations(benchmark: Benchmark) -> Benchmark:
    """The files of 0.1.0 do not count them. All of its benchmarks are products of batch x M x N x K."""
    if benchmark.operations or "file" in benchmark.axes:
        return benchmark
    sizes = [benchmark.axes.get("batch", "1"), *str(benchmark.axes["shapes"]).split("x")]
    return structs.replace(benchmark, operations=2 * math.prod(int(str(size)) for size in sizes))
