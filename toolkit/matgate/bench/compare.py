"""Timing one benchmark with two IREEs, on this machine."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from matgate.bench.bundle import build_benchmarks
from matgate.bench.rounds import Series
from matgate.bench.sequential import SlowdownRule, judge_pairs, wants_more
from matgate.bench.subject import Subject, time_benchmarks
from matgate.errors import NoVerdict
from matgate.families.case import Case
from matgate.pipeline.compiling import CompilingRun
from matgate.records.gate import Timing
from matgate.records.parts import Pair


def time_pairs(
    ids: list[str], old: Subject, new: Subject, rule: SlowdownRule, compared: int
) -> Iterator[tuple[str, list[Pair], str]]:
    """Each benchmark's pairs, once the rule has its answer or gives up, and why its timing broke off."""

    def is_open(series: Series) -> bool:
        return wants_more(_pairs_of(series), series.seconds, rule, compared)

    for case_id, series in time_benchmarks([old, new], ids, is_open):
        yield case_id, _pairs_of(series), series.problem


def _pairs_of(series: Series) -> list[Pair]:
    return [(baseline.seconds, candidate.seconds) for baseline, candidate in series.rounds]


def compare_benchmark(
    case: Case, baseline: CompilingRun, candidate: CompilingRun, rule: SlowdownRule
) -> Timing:
    """Builds, verifies and times it. The `answer` tells whether the candidate is `slower`, or is `open`.

    Raises NoVerdict where a side cannot be timed, for instance because its answer is wrong.
    """
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
        old = _verified(case, baseline, Path(folder, "baseline"))
        new = _verified(case, candidate, Path(folder, "candidate"))
        [(_, pairs, problem)] = time_pairs([case.id], old, new, rule, compared=1)
    if problem:
        raise NoVerdict(f"cannot time {case.id}: {problem}")
    return judge_pairs(pairs, rule)


def _verified(case: Case, run: CompilingRun, folder: Path) -> Subject:
    subject = Subject(run, build_benchmarks(run, [case], folder))
    (result,) = subject.verifier.check([case])
    if result.observed != "pass":
        iree = run.toolchain.info.compiler
        raise NoVerdict(f"cannot time {case.id}: it does not pass with IREE {iree}. {result.message}".strip())
    return subject
