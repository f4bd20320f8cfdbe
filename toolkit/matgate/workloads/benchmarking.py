"""Verifying one IREE's benchmarks, and then timing them."""

import tempfile
from pathlib import Path

from matgate.bench.measure import measure
from matgate.bench.subject import Subject
from matgate.records.benchmarks import Benchmarks
from matgate.records.results import Results
from matgate.settings import Progress
from matgate.workloads.sources import Order, open_workload


def run_benchmarks(
    order: Order, samples: int, out: Path, progress: Progress, against: Order | None = None
) -> tuple[Results, Benchmarks]:
    """The caller holds `out`."""
    workload = open_workload(order, ["benchmarks"])
    other = open_workload(against, ["benchmarks"]) if against else None
    cases, selection = workload.sections["benchmarks"]
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        subject = Subject(workload.run, workload.built_benchmarks(Path(name, "tested"), 1, progress))
        opening = subject.verifier.opening(cases, selection, expectations=order.judging)
        results = subject.verifier.record(cases, out, opening, progress)
        partner = (
            Subject(other.run, other.built_benchmarks(Path(name, "other"), 0, progress)) if other else None
        )
        return results, measure(subject, results, samples, out, progress, partner)
