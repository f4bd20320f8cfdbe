"""What one IREE is asked to do: a selection's cases, its benchmarks, or both."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from matgate.bench.bundle import BenchmarkBundle, build_benchmarks
from matgate.bench.compile_stats import measure_compiling
from matgate.cases.choosing import Sections
from matgate.cases.folder import SuitesFolder
from matgate.families.case import Case
from matgate.pipeline.compiling import CompilingRun
from matgate.pipeline.runs import Run
from matgate.records.benchmarks import CompileStats
from matgate.settings import Progress


@dataclass(frozen=True)
class Workload(ABC):
    run: Run
    sections: Sections
    judging: bool  # Whether expectations apply to its results files.

    @abstractmethod
    def built_benchmarks(self, folder: Path, compile_samples: int, progress: Progress) -> BenchmarkBundle: ...

    @abstractmethod
    def measure_compiling(self, case: Case, earlier: CompileStats | None) -> CompileStats | None:
        """Adds one more sample to the earlier ones, where it can."""


@dataclass(frozen=True)
class SuiteWorkload(Workload):
    run: CompilingRun
    suites: SuitesFolder

    def built_benchmarks(self, folder: Path, compile_samples: int, progress: Progress) -> BenchmarkBundle:
        cases, selection = self.sections["benchmarks"]
        return build_benchmarks(
            self.run, cases, folder, selection=selection, compile_samples=compile_samples, progress=progress
        )

    def measure_compiling(self, case: Case, earlier: CompileStats | None) -> CompileStats | None:
        return measure_compiling(self.run.builder, case, earlier)


@dataclass(frozen=True)
class BundleWorkload(Workload):
    benchmarks: BenchmarkBundle | None

    def built_benchmarks(self, folder: Path, compile_samples: int, progress: Progress) -> BenchmarkBundle:
        assert self.benchmarks
        return self.benchmarks

    def measure_compiling(self, case: Case, earlier: CompileStats | None) -> CompileStats | None:
        assert self.benchmarks
        return self.benchmarks.record.compiled.get(case.id)
