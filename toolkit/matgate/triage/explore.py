"""Running random cases for a time, and sorting what fails into findings."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from matgate.cases.case import Case
from matgate.cases.contraction import Contraction
from matgate.cases.runner import Runner
from matgate.host import missing_features
from matgate.pipeline import Run
from matgate.triage.random_cases import random_rounds
from matgate.triage.shrink import PLAIN, Failure, shrink
from matgate.verdicts.expectations import trait
from matgate.verdicts.results import WRONG_ANSWER_STAGES, CaseResult

_SHRINK_SECONDS = 20
_HOPELESS_AFTER = 2  # Functions that did not compile, where none did.
_DECISIVE_TRAITS = ("lhs", "rhs", "op")


@dataclass
class Finding:
    failure: Failure
    count: int = 1
    shrunk: bool = False

    @property
    def is_silent(self) -> bool:
        """A wrong result: the gravest kind, and one whose message does not tell one fault from another."""
        return self.failure.result.stage in WRONG_ANSWER_STAGES

    def accounts_for(self, other: CaseResult) -> bool:
        failure = self.failure
        mine, theirs = failure.result.axes, other.axes
        if other.outcome != failure.result.outcome or other.cause != failure.result.cause:
            return False
        return not self.is_silent or (
            all(
                getattr(mine, axis) in (plain, getattr(theirs, axis))
                for axis, plain in PLAIN.items()
                if axis != "dynamic"
            )
            and (mine.dynamic == "static" or theirs.dynamic != "static")
            and (mine.data not in ("real", "special") or mine.data == theirs.data)
            and set(failure.own_flags(mine)) <= set(failure.own_flags(theirs))
        )


class Exploration:
    """`findings` and `outcomes` are up to date at any moment, so an interruption loses nothing."""

    def __init__(self, run: Run, runner: Runner, seconds: float, announce: Callable[[Finding], None]) -> None:
        self.findings: list[Finding] = []
        self.outcomes: Counter[str] = Counter()
        self._run = run
        self._runner = runner
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._announce = announce
        self._compiled: Counter[tuple[str, str, bool]] = Counter()

    def explore(self, seed: int, exit_first: bool = False) -> None:
        for cases in random_rounds(seed, self._runner):
            if wanted := list(filter(self._is_worth_trying, cases)):
                self._check(wanted)
            reserve = min(_SHRINK_SECONDS * len(self._waiting()), self._seconds / 3)
            if (self.outcomes and self._seconds_left <= reserve) or self._seconds_left < -1:
                break
            if exit_first and self.findings:
                break
        for left, finding in reversed(list(enumerate(self._waiting(), 1))):
            self._shrink(finding, self._seconds_left / left)

    @property
    def _seconds_left(self) -> float:
        return self._end - time.monotonic()

    def _waiting(self) -> list[Finding]:
        failed = [finding for finding in self.findings if finding.failure.result.outcome == "fail"]
        return [finding for finding in failed if not finding.is_silent]

    def _is_worth_trying(self, case: Case) -> bool:
        needs = () if self._run.settings.compile_only else self._runner.variants[case.variants].cpu_features
        hopeless = any(
            self._compiled[name, trait(case, name), False] >= _HOPELESS_AFTER
            and not self._compiled[name, trait(case, name), True]
            and trait(case, name) not in ("f32", "matmul")
            for name in _DECISIVE_TRAITS
        )
        return not (hopeless or missing_features(needs) or self._run.expectations.may_fail_to_compile(case))

    def _check(self, cases: list[Case]) -> None:
        results = [self._judge(result) for result in self._run.check(cases)]
        self.outcomes.update(result.outcome for result in results)
        tried = [result for result in results if result.observed not in ("skip", "error")]
        for result in {Contraction(each.axes).function_identity: each for each in tried}.values():
            compiled = result.stage != "compile"
            self._compiled.update((name, trait(result.axes, name), compiled) for name in _DECISIVE_TRAITS)
        for result in sorted(results, key=lambda result: sum(result.axes.tensor_bytes)):
            if result.outcome in ("fail", "error"):
                self._file(result)

    def _judge(self, result: CaseResult) -> CaseResult:
        """No rule has the answer of a random case, and a known fault is no finding."""
        known = result.outcome == "fail" and self._run.expectations.has_known_wrong_answer(result)
        return structs.replace(result, outcome="xfail") if known else result

    def _file(self, result: CaseResult) -> None:
        finding = Finding(Failure(self._run, result))
        known = self._known(result)
        if not known and finding.is_silent:
            # At once, since only what is left of it tells which later failures are the same fault.
            self._shrink(finding, self._seconds_left + self._seconds / 10)
            known = self._known(finding.failure.result)
        if known:
            known.count += 1
        else:
            self.findings.append(finding)
            self._announce(finding)

    def _known(self, result: CaseResult) -> Finding | None:
        return next((finding for finding in self.findings if finding.accounts_for(result)), None)

    def _shrink(self, finding: Finding, seconds: float) -> None:
        alone = replace(self._run, settings=replace(self._run.settings, alone=True))
        failure = replace(finding.failure, run=alone)
        finding.failure, finding.shrunk = shrink(failure, min(seconds, _SHRINK_SECONDS))
