"""`gate.json`: the gate's verdict, and all that its reports show."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from matgate.errors import ExitCode, decide
from matgate.records.benchmarks import CompileStats
from matgate.records.iree import IreeInfo
from matgate.records.stamps import read_stamped

FORMAT = 1
GATE_FILE = "gate.json"

Verdict = Literal["pass", "block", "inconclusive"]
Answer = Literal["slower", "same", "faster", "open"]
Effect = Literal["block", "inconclusive", "waived", "good", "note"]
Kind = Literal[
    "new_failure",
    "wrong_answer",
    "slowdown",
    "module_size",
    "compile_time",
    "missing",
    "mismatch",
    "error",
    "not_checked",
    "noise",
    "fixed",
    "speedup",
    "shared_failure",
    "changed_failure",
    "unused_waiver",
    "same_code",
]

# What each kind does to the verdict unless it is waived, and its heading in reports.
KINDS: dict[Kind, tuple[Effect, str]] = {
    "wrong_answer": ("block", "new wrong answer"),
    "new_failure": ("block", "new failure"),
    "slowdown": ("block", "slowdown"),
    "module_size": ("block", "larger module"),
    "compile_time": ("block", "longer compile time"),
    "missing": ("inconclusive", "missing results"),
    "mismatch": ("inconclusive", "results that do not belong together"),
    "error": ("inconclusive", "error of the machine or of matgate"),
    "not_checked": ("inconclusive", "not checked"),
    "noise": ("inconclusive", "too noisy to tell"),
    "fixed": ("good", "fixed"),
    "speedup": ("good", "speed-up"),
    "shared_failure": ("note", "fails with both"),
    "changed_failure": ("note", "fails in another way than before"),
    "unused_waiver": ("note", "waiver that lifted nothing"),
    "same_code": ("note", "both sides compile to the same code"),
}


class Finding(Struct, frozen=True, kw_only=True):
    effect: Effect
    kind: Kind
    runner: str = ""  # Empty where it concerns the whole gate.
    id: str = ""  # The case or benchmark. Empty where it concerns a whole runner.
    message: str  # One line.
    cause: str = ""  # For a failure: its stage and cause, to group by.
    rerun: str = ""  # The command that shows it again.
    bisect: str = ""  # For what got worse between two packages: the command that finds where.
    waiver: str = ""  # For `waived`: the waiver's reason and place.


class Timing(Struct, frozen=True, kw_only=True):
    """Ratios are the candidate's time over the baseline's: above 1 is slower."""

    answer: Answer
    baseline_seconds: float
    candidate_seconds: float  # The baseline's, times the ratio. Two separate medians could contradict that.
    ratio: float
    low: float | None  # Bounds of the ratio, each at the risk of a wrong pass. None with too few pairs.
    high: float | None
    pairs: int

    @property
    def bounds(self) -> str:
        low, high = (f"{end:.3f}" if end else "?" for end in (self.low, self.high))
        return f"{low} to {high}"


class ComparedBenchmark(Struct, frozen=True, kw_only=True):
    runner: str
    id: str
    timing: Timing | None  # None where it was not timed.
    baseline: CompileStats | None
    candidate: CompileStats | None
    same_code: bool = False


class RunnerSummary(Struct, frozen=True, kw_only=True):
    runner: str
    compile_only: bool
    shards: int  # How many were found.
    cases: int
    benchmarks: int


class Gate(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    verdict: Verdict
    reasons: list[str]  # A line for each runner and kind of finding that kept it from passing.
    baseline: IreeInfo | None = None  # None when no results were found.
    candidate: IreeInfo | None = None
    baseline_flags: tuple[str, ...] = ()
    candidate_flags: tuple[str, ...] = ()
    runners: list[RunnerSummary] = []
    findings: list[Finding] = []  # The gravest first.
    benchmarks: list[ComparedBenchmark] = []
    parts: list[str] | None = None  # The digests of those that it was decided from, where the file has them.

    @property
    def subject(self) -> str | None:
        """What each side was. None when no results were found."""
        if not self.baseline or not self.candidate:
            return None
        candidate = _side_name(self.candidate, self.candidate_flags, self.baseline)
        baseline = _side_name(self.baseline, self.baseline_flags, self.candidate)
        unflagged = " without flags" if self.candidate_flags and not self.baseline_flags else ""
        return f"IREE {candidate} against the baseline {baseline}{unflagged}"

    @property
    def exit_code(self) -> ExitCode:
        return decide(checked=True, failed=self.verdict == "block", whole=self.verdict == "pass")


def _side_name(iree: IreeInfo, flags: tuple[str, ...], other: IreeInfo) -> str:
    needs_details = iree.compiler == other.compiler and iree.compiler_name != other.compiler_name
    name = iree.compiler_name if needs_details or iree.development else iree.compiler
    name += f" on the runtime {iree.runtime_name}" if iree.runtime and iree.runtime_spec else ""
    return f"{name} with {' '.join(flags)}" if flags else name


def finding(kind: Kind, message: str, **details: str) -> Finding:
    return Finding(effect=KINDS[kind][0], kind=kind, message=message, **details)


def read_gate(path: Path) -> Gate:
    """From the file or its folder."""
    return read_stamped(path / GATE_FILE if path.is_dir() else path, Gate, FORMAT)
