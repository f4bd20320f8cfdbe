"""Warns where an unaligned shape is far slower than an aligned one of nearly its size."""

from msgspec.structs import replace

from matgate.families.table import load_case
from matgate.records.benchmarks import Benchmark

_ALIGNMENT = 16
_NEAR = 0.25  # Of each dimension.
_FAR_BELOW = 0.5  # Of the neighbour's operations a second.


def warn_of_cliffs(benchmarks: list[Benchmark]) -> list[Benchmark]:
    aligned = [benchmark for benchmark in benchmarks if benchmark.samples and _is_aligned(benchmark)]
    return [replace(benchmark, warning=_warning(benchmark, aligned)) for benchmark in benchmarks]


def _sizes(benchmark: Benchmark) -> list[int]:
    case = load_case(benchmark.axes)
    return [int(trait.value(case)) for trait in case.family.traits.values() if trait.is_size]


def _is_aligned(benchmark: Benchmark) -> bool:
    return all(size == 1 or (size and size % _ALIGNMENT == 0) for size in _sizes(benchmark))


def _distance(benchmark: Benchmark, other: Benchmark) -> float:
    sizes = zip(_sizes(benchmark), _sizes(other), strict=True)
    return max(abs(size - near) / near for size, near in sizes)


def _warning(benchmark: Benchmark, aligned: list[Benchmark]) -> str:
    if not benchmark.samples or _is_aligned(benchmark):
        return ""
    shapes = {"shapes": benchmark.axes["shapes"]}
    alike = [other for other in aligned if other.axes | shapes == benchmark.axes]
    nearest = min(alike, key=lambda other: _distance(benchmark, other), default=None)
    if not nearest or _distance(benchmark, nearest) > _NEAR or benchmark.flops >= nearest.flops * _FAR_BELOW:
        return ""
    return f"only {benchmark.flops / nearest.flops:.0%} of the speed of the aligned {nearest.axes['shapes']}"
