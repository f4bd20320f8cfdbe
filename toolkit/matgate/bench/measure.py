"""Timing one IREE's verified benchmarks, with the context of each figure."""

from pathlib import Path

from msgspec.structs import replace

from matgate.bench.blas import time_blas
from matgate.bench.exports import write_benchmarks
from matgate.bench.neighbours import warn_of_cliffs
from matgate.bench.subject import Subject
from matgate.bench.timer import TimingFailed, time_alone
from matgate.records.benchmarks import Benchmark, Benchmarks
from matgate.records.results import CaseResult, Results
from matgate.settings import Progress


def measure(subject: Subject, verified: Results, samples: int, out: Path, progress: Progress) -> Benchmarks:
    """Writes the file after each benchmark, marked incomplete until the last."""
    measured: list[Benchmark] = []

    def save() -> Benchmarks:
        run = Benchmarks(
            runner=verified.runner,
            complete=len(measured) == verified.selection.planned,
            iree=verified.iree,
            host=verified.host,
            device=verified.device,
            selection=verified.selection,
            started=verified.started,
            measured=warn_of_cliffs(measured),
        )
        write_benchmarks(out, run)
        return run

    run = save()
    progress.begin("timing", len(verified.cases))
    for case in verified.cases:
        measured.append(_measure_one(subject, case, samples))
        run = save()
        progress.advance()
    return run


def _measure_one(subject: Subject, case: CaseResult, count: int) -> Benchmark:
    graph = subject.graph(case.id)
    benchmark = Benchmark(
        id=case.id,
        axes=case.axes,
        operations=2 * graph.terms if graph else 0,
        outcome=case.outcome,
        message=case.message,
        compiled=subject.built.record.compiled.get(case.id),
    )
    if case.observed != "pass":
        return benchmark
    try:
        with subject.device_lock(), subject.timer(case.id) as timer:
            samples = time_alone(timer, count)
            blas_seconds = time_blas(graph) if graph and subject.on_cpu else None
            return replace(benchmark, samples=samples, blas_seconds=blas_seconds)
    except TimingFailed as error:
        return replace(benchmark, outcome="error", message=str(error))
