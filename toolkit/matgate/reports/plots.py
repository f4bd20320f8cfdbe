"""The numbers behind the page's plots."""

from dataclasses import dataclass

from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.records.history import History, Point
from matgate.reports.trends import machine_of


@dataclass(frozen=True)
class Dot:
    x: float  # From 0 to 100.
    y: float  # Likewise, from the top. The bottom is zero.
    label: str


@dataclass(frozen=True)
class Line:
    dots: list[Dot]
    highest: float


@dataclass(frozen=True)
class SpeedPlot:
    runner: str
    machine: str
    fastest: float  # FLOP/s.
    bars: list[tuple[Benchmark, Line | None]]


def outcome_trends(history: History) -> dict[str, dict[str, Line]]:
    """By runner and outcome, for the outcomes that ever occurred."""
    trends = {}
    for runner in history.points[-1].counts if history.points else ():
        points = [point for point in history.points if runner in point.counts]
        lines = {}
        for outcome in ("pass", "compiled", "xfail", "fail"):
            counts = [(point, point.counts[runner].get(outcome, 0)) for point in points]
            line = _line([(count, f"{_name(point)}: {count:,}") for point, count in counts])
            if line and line.highest:
                lines[outcome] = line
        if lines:
            trends[runner] = lines
    return trends


def speed_plot(benchmarks: Benchmarks, history: History) -> SpeedPlot:
    machine = machine_of(benchmarks)
    # A time from another kind of machine would draw a step that IREE did not cause.
    earlier = [
        (point, timings.seconds)
        for point in history.points
        for timings in point.timings
        if (timings.runner, timings.machine) == (benchmarks.runner, machine)
    ]
    bars = []
    for benchmark in benchmarks.timed:
        times = [(point, seconds[benchmark.id]) for point, seconds in earlier if benchmark.id in seconds]
        bars.append(
            (benchmark, _line([(time, f"{_name(point)}: {duration(time)}") for point, time in times]))
        )
    fastest = max((benchmark.flops for benchmark in benchmarks.timed), default=0)
    return SpeedPlot(benchmarks.runner, machine, fastest or 1, bars)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"


def _name(point: Point) -> str:
    return f"{point.started[:10]}, IREE {point.iree}{'' if point.whole else ' (incomplete)'}"


def _line(values: list[tuple[float, str]]) -> Line | None:
    if len(values) < 2:
        return None
    highest = max(value for value, _ in values)
    dots = [
        Dot(round(100 * index / (len(values) - 1), 1), round(100 - 100 * value / (highest or 1), 1), label)
        for index, (value, label) in enumerate(values)
    ]
    return Line(dots, highest)
