"""Timing one benchmark with two IREEs, on this machine."""

import tempfile
from pathlib import Path

from matgate.bench.bundle import build_benchmarks
from matgate.bench.sequential import SlowdownRule, judge_pairs
from matgate.bench.subject import Subject
from matgate.bench.timer import TimingFailed, time_in_alternation
from matgate.errors import NoVerdict
from matgate.families.case import Case
from matgate.pipeline.compiling import CompilingRun
from matgate.records.gate import Timing
from matgate.records.parts import Pair


def time_pairs(case_id: str, old: Subject, new: Subject, rule: SlowdownRule, compared: int) -> list[Pair]:
    """Both must have been verified. Raises TimingFailed."""
    with new.device_lock(), old.timer(case_id) as baseline, new.timer(case_id) as candidate:
        return time_in_alternation(baseline, candidate, rule, compared)


def compare_benchmark(
    case: Case, baseline: CompilingRun, candidate: CompilingRun, rule: SlowdownRule
) -> Timing:
    """Builds, verifies and times it. The `answer` tells whether the candidate is `slower`, or is `open`.

    Raises NoVerdict where a side cannot be timed, for instance because its answer is wrong.
    """
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
        old = _verified(case, baseline, Path(folder, "baseline"))
        new = _verified(case, candidate, Path(folder, "candidate"))
        try:
            return judge_pairs(time_pairs(case.id, old, new, rule, compared=1), rule)
        except TimingFailed as error:
            raise NoVerdict(f"cannot time {case.id}: {error}") from None


def _verified(case: Case, run: CompilingRun, folder: Path) -> Subject:
    subject = Subject(run, build_benchmarks(run, [case], folder))
    (result,) = subject.verifier.check([case])
    if result.observed != "pass":
        iree = run.toolchain.info.compiler
        raise NoVerdict(f"cannot time {case.id}: it does not pass with IREE {iree}. {result.message}".strip())
    return subject
