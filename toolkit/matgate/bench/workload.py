"""What one IREE is asked to do: a selection's cases, its benchmarks, or both."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matgate.bench.bundle import BenchmarkBundle, build_benchmarks
from matgate.cases.case import Case
from matgate.cases.folder import SuitesFolder
from matgate.cases.suite import Section
from matgate.pipeline import Run
from matgate.settings import Progress
from matgate.verdicts.results import Selection


class Chosen(NamedTuple):
    cases: list[Case]
    record: Selection


@dataclass(frozen=True)
class Workload:
    run: Run
    sections: dict[Section, Chosen]
    benchmarks: BenchmarkBundle | None = None  # Where they came in a bundle.
    judging: bool = False  # Whether expectations apply to its results files.
    suites: SuitesFolder | None = None  # Where it did not come in a bundle.

    def built_benchmarks(self, folder: Path, compile_samples: int, progress: Progress) -> BenchmarkBundle:
        cases, record = self.sections["benchmarks"]
        return self.benchmarks or build_benchmarks(
            self.run, cases, folder, selection=record, compile_samples=compile_samples, progress=progress
        )
