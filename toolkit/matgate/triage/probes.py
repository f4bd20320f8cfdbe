"""Telling whether one IREE has the fault, or the slowdown, that a bisection is after."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from matgate.errors import NoVerdict, UsageError
from matgate.families.case import Case
from matgate.pipeline.compiling import CompilingRun
from matgate.records.results import CaseResult
from matgate.triage.failure import Failure

if TYPE_CHECKING:
    from matgate.bench.sequential import SlowdownRule

Judgement = tuple[Literal["good", "bad", "skipped"], str]  # With the reason.
Probe = Callable[[CompilingRun], Judgement]


def choose_probe(
    case: Case, good: CompilingRun, bad: CompilingRun, rule: "SlowdownRule", say: Callable[[str], None]
) -> Probe:
    """Checks both ends. If both are right, the difference must be one of speed."""
    (at_good,), (at_bad,) = good.check([case]), bad.check([case])
    for name, run, result in ("--good", good, at_good), ("--bad", bad, at_bad):
        found = f"{run.toolchain.info.compiler} ({name}): {_describe(result)}"
        if result.observed != "fail" and not _is_right(result, run):
            raise NoVerdict(f"cannot test {case.id} with {found}")
        say(found)
    if at_good.observed == "fail":
        raise UsageError("the case must pass with --good. To find a fix, give the newer IREE as --good")
    if at_bad.observed == "fail":
        return _failure_probe(Failure(bad, at_bad))
    if bad.settings.compile_only:
        raise UsageError("the case must fail with --bad")
    say("it passes with both, so their speeds are compared")
    return _slowdown_probe(case, good, bad, rule, say)


def _is_right(result: CaseResult, run: CompilingRun) -> bool:
    return result.observed == ("compiled" if run.settings.compile_only else "pass")


def _describe(result: CaseResult) -> str:
    outcome = f"fails at {result.stage}" if result.stage else result.observed
    return ", ".join(filter(None, [outcome, result.headline]))


def _failure_probe(failure: Failure) -> Probe:
    def probe(run: CompilingRun) -> Judgement:
        (result,) = run.check([failure.case])
        if failure.is_like(result):
            return "bad", _describe(result)
        # Another failure may hide this one, so it counts for neither side.
        return "good" if _is_right(result, run) else "skipped", _describe(result)

    return probe


def _slowdown_probe(
    case: Case, good: CompilingRun, bad: CompilingRun, rule: "SlowdownRule", say: Callable[[str], None]
) -> Probe:
    from matgate.bench.compare import compare_benchmark

    whole = compare_benchmark(case, good, bad, rule)
    measured = f"--bad takes {whole.ratio:.2f} times as long as --good"
    if whole.answer == "open":
        raise NoVerdict(f"{measured}, which cannot be told from this machine's noise")
    if whole.answer != "slower":
        raise UsageError(f"the case neither fails with --bad nor is slower: {measured}")
    say(measured)
    # A package goes with the end that it is nearer to, so a small step elsewhere is not blamed.
    halfway = replace(rule, ignore=whole.ratio ** (1 / 3) - 1, catch=whole.ratio ** (2 / 3) - 1)

    def probe(run: CompilingRun) -> Judgement:
        timing = compare_benchmark(case, good, run, halfway)
        reason = f"{timing.ratio:.2f} times as long as --good"
        if timing.answer == "open":
            return "skipped", f"{reason}, with too much noise"
        return "bad" if timing.answer == "slower" else "good", reason

    return probe
