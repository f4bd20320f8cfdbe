"""`benchmarks.json`: Google Benchmark's format, with matgate's own records beside its rows."""

import math
import statistics
from pathlib import Path
from typing import Any

from msgspec import Struct

from matgate.cases.case import Case
from matgate.files import read_stamped
from matgate.packages.toolchain import IreeInfo
from matgate.verdicts.results import Host, Outcome, Results, Selection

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
    axes: Case
    outcome: Outcome  # Of the verification, or `error` when the timing failed.
    message: str = ""
    samples: tuple[Sample, ...] = ()
    compiled: CompileStats | None = None
    blas_seconds: float | None = None  # NumPy's time on the same CPU, for the types that BLAS has.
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
    def operations(self) -> int:
        return 2 * int(self.axes.batch) * math.prod(self.axes.mnk)

    @property
    def flops(self) -> float:
        """Operations a second."""
        return self.operations / self.seconds

    @property
    def blas_ratio(self) -> float | None:
        """IREE's speed as a share of NumPy's: above 1 is faster."""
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
    # For Google Benchmark's tools. Both are made from the fields above when the file is written.
    context: dict[str, Any] = {}
    benchmarks: list[dict[str, Any]] = []

    @property
    def timed(self) -> list[Benchmark]:
        return [benchmark for benchmark in self.measured if benchmark.samples]


def why_untimed(verified: Results, benchmarks: Benchmarks | None) -> str | None:
    """Why benchmarks give no verdict, whatever their verification says."""
    if benchmarks is None or not benchmarks.complete:
        return "not every benchmark was timed"
    if any(benchmark.outcome == "error" for benchmark in benchmarks.measured):
        return "some benchmarks could not be timed"
    return None if benchmarks.timed or verified.options.compile_only else "nothing was timed"


def read_benchmarks(path: Path) -> Benchmarks:
    """From the file or its folder."""
    return read_stamped(path / BENCHMARKS_FILE if path.is_dir() else path, Benchmarks, FORMAT)
