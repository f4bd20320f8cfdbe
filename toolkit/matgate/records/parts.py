"""What one run of the gate stores, for one shard of one runner. Verdicts are made from this alone."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from matgate.records.benchmarks import CompileStats
from matgate.records.results import Host, Results, read_results
from matgate.records.selection import Section
from matgate.records.stamps import read_stamped

FORMAT = 1
COMPARISON_FILE = "comparison.json"
Side = Literal["baseline", "candidate"]
SIDES: tuple[Side, Side] = ("baseline", "candidate")
Pair = tuple[float, float]  # Seconds with the baseline, and with the candidate.


class Measured(Struct, frozen=True, kw_only=True):
    """One benchmark. Times are stored only as pairs, so those of two machines can never meet."""

    baseline: CompileStats | None = None
    candidate: CompileStats | None = None
    pairs: tuple[Pair, ...] = ()
    problem: str = ""  # Why the timing broke off.
    same_code: bool = False


class Comparison(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    runner: str
    complete: bool
    problem: str = ""  # Why it is not.
    sections: tuple[Section, ...] = ()  # Those whose results lie beside this file.
    compiled_on: tuple[Host, Host] | None = None  # Where each side's compile times were measured.
    benchmarks: dict[str, Measured] = {}
    cases_have_same_code: bool = False


class Sides(NamedTuple):
    baseline: Results
    candidate: Results


@dataclass(frozen=True)
class Part:
    comparison: Comparison
    results: dict[Section, Sides]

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
        results[section] = Sides(
            baseline=read_results(results_folder(out, "baseline", section)),
            candidate=read_results(results_folder(out, "candidate", section)),
        )
    return Part(comparison, results)
