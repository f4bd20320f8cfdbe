"""Timing one IREE's verified benchmarks, with the context of each figure."""

import itertools
import math
import statistics
from pathlib import Path

from msgspec.structs import replace

from matgate.bench.exports import write_benchmarks
from matgate.bench.neighbours import warn_of_cliffs
from matgate.bench.rounds import Series
from matgate.bench.subject import Subject, time_benchmarks
from matgate.bench.yardstick import yardstick_for
from matgate.families.table import load_case
from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.records.results import CaseResult, Results
from matgate.settings import Progress


def measure(
    subject: Subject,
    verified: Results,
    samples: int,
    out: Path,
    progress: Progress,
    against: Subject | None = None,
) -> Benchmarks:
    """Writes the file after each benchmark, marked incomplete until the last."""
    cases = {case.id: case for case in verified.cases}
    measured = {case.id: _untimed(subject, case) for case in verified.cases if case.observed != "pass"}

    def save() -> Benchmarks:
        run = Benchmarks(
            runner=verified.runner,
            complete=len(measured) == verified.selection.planned,
            iree=verified.iree,
            host=verified.host,
            device=verified.device,
            selection=verified.selection,
            started=verified.started,
            against=against.run.toolchain.info.compiler if against else "",
            measured=warn_of_cliffs([measured[case_id] for case_id in cases if case_id in measured]),
        )
        write_benchmarks(out, run)
        return run

    run = save()
    right = [case_id for case_id in cases if case_id not in measured]
    paired = _right_with(against, [cases[case_id] for case_id in right]) if against else []
    alone = [case_id for case_id in right if case_id not in paired]
    progress.begin("timing", len(right))

    def wants_more(series: Series) -> bool:
        return len(series.rounds) < samples

    timings = itertools.chain(
        time_benchmarks([against, subject], paired, wants_more) if against else (),
        time_benchmarks([subject], alone, wants_more),
    )
    with yardstick_for(subject.driver, subject.on_cpu) as library_seconds:
        for case_id, series in timings:
            benchmark = _untimed(subject, cases[case_id])
            if series.problem:
                measured[case_id] = replace(benchmark, outcome="error", message=series.problem)
            else:
                ratios = [each[-1].seconds / each[0].seconds for each in series.rounds]
                measured[case_id] = replace(
                    benchmark,
                    samples=tuple(each[-1] for each in series.rounds),
                    blas_seconds=library_seconds(subject.products(case_id)),
                    ratio=statistics.median(ratios) if case_id in paired else None,
                )
            run = save()
            progress.advance()
    return run


def _right_with(other: Subject, cases: list[CaseResult]) -> list[str]:
    common = [load_case(case.axes) for case in cases if case.id in other.built.timed]
    return [result.id for result in other.verifier.check(common) if result.observed == "pass"]


def _untimed(subject: Subject, case: CaseResult) -> Benchmark:
    return Benchmark(
        id=case.id,
        axes=case.axes,
        operations=2 * sum(math.prod(product.sizes) for product in subject.products(case.id)),
        outcome=case.outcome,
        message=case.message,
        compiled=subject.built.record.compiled.get(case.id),
    )
