"""A run's benchmarks, beside those of earlier runs and of the package that they were paired with."""

from dataclasses import dataclass

from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.records.history import History
from matgate.reports.plots import Line, duration, line_of, point_name
from matgate.reports.sections import CauseGroup, ReportSection
from matgate.reports.trends import machine_of

# Times of separate runs are noisy on a shared machine, and a ratio within pairs is not.
_SLOWER_THAN_LAST_RUN = 1.5
_SLOWER_IN_PAIRS = 1.1


@dataclass(frozen=True, kw_only=True)
class SpeedRow:
    benchmark: Benchmark
    share: float | None  # Of its model's time.
    change: float | None  # Its time over that of the last run on this kind of machine.
    trend: Line | None  # Of its ratio within pairs. Without one, of its time.


@dataclass(frozen=True, kw_only=True)
class SpeedTable:
    runner: str
    machine: str
    against: str  # The version that it was paired with, if any.
    fastest: float  # FLOP/s.
    rows: list[SpeedRow]


def speed_table(run: Benchmarks, earlier: History) -> SpeedTable:
    machine, shares = machine_of(run), run.shares
    past = [(point, each) for point in earlier.points for each in point.timings if each.runner == run.runner]
    now = f"{run.started[:10]}, IREE {run.iree.compiler}"
    rows = []
    for benchmark in (each for each in run.ranked if each.samples):
        # A time from another kind of machine would draw a step that IREE did not cause.
        times = [
            (timings.seconds[benchmark.id], point_name(point))
            for point, timings in past
            if timings.machine == machine and benchmark.id in timings.seconds
        ]
        trend = line_of([*times, (benchmark.seconds, now)], duration)
        if benchmark.ratio:
            ratios = [
                (timings.ratios[benchmark.id], f"{point_name(point)} against {timings.against}")
                for point, timings in past
                if benchmark.id in timings.ratios
            ]
            trend = line_of([*ratios, (benchmark.ratio, f"{now} against {run.against}")], as_factor)
        change = benchmark.seconds / times[-1][0] if times else None
        rows.append(SpeedRow(benchmark=benchmark, share=shares.get(benchmark.id), change=change, trend=trend))
    fastest = max((benchmark.flops for benchmark in run.timed), default=0)
    return SpeedTable(
        runner=run.runner, machine=machine, against=run.against, fastest=fastest or 1, rows=rows
    )


def as_factor(ratio: float) -> str:
    return f"{ratio:.2f}x"


def slower_sections(tables: list[SpeedTable]) -> list[ReportSection]:
    groups = []
    for table, row in ((each, row) for each in tables for row in each.rows):
        case_id, ratio = row.benchmark.id, row.benchmark.ratio
        if ratio and ratio >= _SLOWER_IN_PAIRS:
            words = f"{ratio:.2f} times as long as with IREE {table.against}, timed in pairs"
        elif not ratio and row.change and row.change >= _SLOWER_THAN_LAST_RUN:
            words = f"{row.change:.2f} times as long as in the last run"
        else:
            continue
        cause = f"{case_id} takes {duration(row.benchmark.seconds)}, {words}"
        groups.append(CauseGroup(runner=table.runner, cause=cause, ids=[case_id]))
    advice = "This does not fail the run. matgate gate confirms it, and matgate bisect finds where it began."
    return [ReportSection("Slower benchmarks", "warning", advice, groups)] if groups else []
