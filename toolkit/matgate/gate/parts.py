"""What one run of the gate stores, for one shard of one runner. Verdicts are made from this alone."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from matgate.bench.benchmarks_file import CompileStats
from matgate.bench.sequential import Pair
from matgate.cases.suite import Section
from matgate.files import read_stamped
from matgate.verdicts.results import Host, Results, read_results

FORMAT = 1
COMPARISON_FILE = "comparison.json"
Side = Literal["baseline", "candidate"]
SIDES: tuple[Side, Side] = ("baseline", "candidate")


class Measured(Struct, frozen=True, kw_only=True):
    """One benchmark. Times are stored only as pairs, so those of two machines can never meet."""

    baseline: CompileStats | None = None
    candidate: CompileStats | None = None
    pairs: tuple[Pair, ...] = ()
    problem: str = ""  # Why the timing broke off.


class Comparison(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    runner: str
    complete: bool
    problem: str = ""  # Why it is not.
    sections: tuple[Section, ...] = ()  # Those whose results lie beside this file.
    compiled_on: tuple[Host, Host] | None = None  # Where each side's compile times were measured.
    benchmarks: dict[str, Measured] = {}


@dataclass(frozen=True)
class Part:
    comparison: Comparison
    results: dict[Section, tuple[Results, Results]]  # The baseline's, then the candidate's.

    @property
    def digest(self) -> str:
        """Tells this run of the gate from any other, wherever its folder was copied."""
        runs = [run for pair in self.results.values() for run in pair]
        facts = [(run.runner, run.started, run.seconds, run.selection.digest) for run in runs]
        return hashlib.sha256(repr([self.comparison.runner, facts]).encode()).hexdigest()[:16]


def results_folder(out: Path, side: Side, section: Section) -> Path:
    return out / side if section == "cases" else out / side / section


def read_part(out: Path) -> Part:
    """Raises NoVerdict."""
    comparison = read_stamped(out / COMPARISON_FILE, Comparison, FORMAT)
    results = {}
    for section in comparison.sections:
        baseline, candidate = (read_results(results_folder(out, side, section)) for side in SIDES)
        results[section] = baseline, candidate
    return Part(comparison, results)
