"""Timing one IREE's verified benchmarks, with the context of each figure."""

from pathlib import Path

from msgspec.structs import replace

from matgate.bench.exports import write_benchmarks
from matgate.bench.neighbours import warn_of_cliffs
from matgate.bench.subject import Subject, time_benchmarks
from matgate.bench.yardstick import yardstick_for
from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.records.results import CaseResult, Results
from matgate.settings import Progress


def measure(subject: Subject, verified: Results, samples: int, out: Path, progress: Progress) -> Benchmarks:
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
            measured=warn_of_cliffs([measured[case_id] for case_id in cases if case_id in measured]),
        )
        write_benchmarks(out, run)
        return run

    run = save()
    right = [case_id for case_id in cases if case_id not in measured]
    progress.begin("timing", len(right))
    with yardstick_for(subject.driver, subject.on_cpu) as library_seconds:
        for case_id, series in time_benchmarks([subject], right, lambda series: len(series.rounds) < samples):
            benchmark = _untimed(subject, cases[case_id])
            if series.problem:
                measured[case_id] = replace(benchmark, outcome="error", message=series.problem)
            else:
                graph = subject.graph(case_id)
                measured[case_id] = replace(
                    benchmark,
                    samples=tuple(sample for (sample,) in series.rounds),
                    blas_seconds=library_seconds(graph) if graph else None,
                )
            run = save()
            progress.advance()
    return run


def _untimed(subject: Subject, case: CaseResult) -> Benchmark:
    graph = subject.graph(case.id)
    return Benchmark(
        id=case.id,
        axes=case.axes,
        operations=2 * graph.terms if graph else 0,
        outcome=case.outcome,
        message=case.message,
        compiled=subject.built.record.compiled.get(case.id),
    )
