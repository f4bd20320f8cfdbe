"""Warns where an unaligned shape is far slower than an aligned one of nearly its size."""

from msgspec.structs import replace

from matgate.bench.benchmarks_file import Benchmark

_ALIGNMENT = 16
_NEAR = 0.25  # Of each dimension.
_FAR_BELOW = 0.5  # Of the neighbour's operations a second.


def warn_of_cliffs(benchmarks: list[Benchmark]) -> list[Benchmark]:
    aligned = [benchmark for benchmark in benchmarks if benchmark.samples and _is_aligned(benchmark)]
    return [replace(benchmark, warning=_warning(benchmark, aligned)) for benchmark in benchmarks]


def _is_aligned(benchmark: Benchmark) -> bool:
    return all(size == 1 or (size and size % _ALIGNMENT == 0) for size in benchmark.axes.mnk)


def _distance(benchmark: Benchmark, other: Benchmark) -> float:
    sizes = zip(benchmark.axes.mnk, other.axes.mnk, strict=True)
    return max(abs(size - near) / near for size, near in sizes)


def _warning(benchmark: Benchmark, aligned: list[Benchmark]) -> str:
    if not benchmark.samples or _is_aligned(benchmark):
        return ""
    alike = [
        other for other in aligned if replace(other.axes, shapes=benchmark.axes.shapes) == benchmark.axes
    ]
    nearest = min(alike, key=lambda other: _distance(benchmark, other), default=None)
    if not nearest or _distance(benchmark, nearest) > _NEAR or benchmark.flops >= nearest.flops * _FAR_BELOW:
        return ""
    return f"only {benchmark.flops / nearest.flops:.0%} of the speed of the aligned {nearest.axes.shapes}"
