"""Running random cases for a time, and sorting what fails into distinct faults."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from matgate.expectations.matching import value_of
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.host import missing_features
from matgate.pipeline.compiling import CompilingRun
from matgate.records.observation import WRONG_ANSWER_STAGES
from matgate.records.results import CaseResult
from matgate.triage.failure import Failure
from matgate.triage.random_cases import random_rounds
from matgate.triage.shrink import shrink

_SHRINK_SECONDS = 20
_HOPELESS_AFTER = 2  # Functions that did not compile, where none did.


@dataclass
class Discovery:
    failure: Failure
    count: int = 1
    shrunk: bool = False

    @property
    def is_silent(self) -> bool:
        """A wrong result: the gravest kind, and one whose message does not tell one fault from another."""
        return self.failure.result.stage in WRONG_ANSWER_STAGES

    def accounts_for(self, other: CaseResult) -> bool:
        failure = self.failure
        if other.outcome != failure.result.outcome or other.cause != failure.result.cause:
            return False
        if not self.is_silent:
            return True
        # A wrong answer is taken for the same fault if its case has all that is left of this one.
        mine, theirs = failure.case, load_case(other.axes)
        if mine.family is not theirs.family:
            return False
        has_its_flags = set(failure.own_flags(mine)) <= set(failure.own_flags(theirs))
        axes = mine.family.axes.items()
        return has_its_flags and all(axis.is_within(mine[name], theirs[name]) for name, axis in axes)


class Exploration:
    """`discoveries` and `outcomes` are up to date at any moment, so an interruption loses nothing."""

    def __init__(self, run: CompilingRun, seconds: float, announce: Callable[[Discovery], None]) -> None:
        self.discoveries: list[Discovery] = []
        self.outcomes: Counter[str] = Counter()
        self.runnable: list[Case] = []  # The cases that compiled.
        self._run = run
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._announce = announce
        self._compiled: set[tuple[str, str | None]] = set()
        self._refused: Counter[tuple[str, str | None]] = Counter()  # By the functions that did not compile.

    def explore(self, seed: int, exit_first: bool = False) -> None:
        for cases in random_rounds(seed, self._run.runner):
            if wanted := list(filter(self._is_worth_trying, cases)):
                self._check(wanted)
            reserve = min(_SHRINK_SECONDS * len(self._waiting()), self._seconds / 3)
            if (self.outcomes and self._seconds_left <= reserve) or self._seconds_left < -1:
                break
            if exit_first and self.discoveries:
                break
        for left, discovery in reversed(list(enumerate(self._waiting(), 1))):
            self._shrink(discovery, self._seconds_left / left)

    @property
    def _seconds_left(self) -> float:
        return self._end - time.monotonic()

    def _waiting(self) -> list[Discovery]:
        failed = [discovery for discovery in self.discoveries if discovery.failure.result.outcome == "fail"]
        return [discovery for discovery in failed if not discovery.is_silent]

    def _is_worth_trying(self, case: Case) -> bool:
        run = self._run
        needs = () if run.settings.compile_only else run.runner.variants[case.variant].cpu_features
        if missing_features(needs) or run.expectations.may_fail_to_compile(case):
            return False
        return not any(map(self._is_hopeless, _unusual_values(case)))

    def _is_hopeless(self, value: tuple[str, str | None]) -> bool:
        return self._refused[value] >= _HOPELESS_AFTER and value not in self._compiled

    def _check(self, cases: list[Case]) -> None:
        results = [self._judge(result) for result in self._run.check(cases)]
        self.outcomes.update(result.outcome for result in results)
        tried = [
            pair for pair in zip(cases, results, strict=True) if pair[1].observed not in ("skip", "error")
        ]
        self.runnable += [case for case, result in tried if result.stage != "compile"]
        for case, result in {case.function_key: (case, result) for case, result in tried}.values():
            tally = self._refused if result.stage == "compile" else self._compiled
            tally.update(_unusual_values(case))
        for result in sorted(results, key=lambda result: load_case(result.axes).tensor_bytes):
            if result.outcome in ("fail", "error"):
                self._file(result)

    def _judge(self, result: CaseResult) -> CaseResult:
        """No rule has the answer of a random case, and a known fault is no discovery."""
        known = result.outcome == "fail" and self._run.expectations.has_known_wrong_answer(result)
        return structs.replace(result, outcome="xfail") if known else result

    def _file(self, result: CaseResult) -> None:
        discovery = Discovery(Failure(self._run, result))
        known = self._known(result)
        if not known and discovery.is_silent:
            # At once, since only what is left of it tells which later failures are the same fault.
            self._shrink(discovery, self._seconds_left + self._seconds / 10)
            known = self._known(discovery.failure.result)
        if known:
            known.count += 1
        else:
            self.discoveries.append(discovery)
            self._announce(discovery)

    def _known(self, result: CaseResult) -> Discovery | None:
        return next((discovery for discovery in self.discoveries if discovery.accounts_for(result)), None)

    def _shrink(self, discovery: Discovery, seconds: float) -> None:
        failure = replace(discovery.failure, run=self._run.with_settings(alone=True))
        discovery.failure, discovery.shrunk = shrink(failure, min(seconds, _SHRINK_SECONDS))


def _unusual_values(case: Case) -> list[tuple[str, str | None]]:
    """Such as an element type, which a target may not have at all."""
    usual = case.family.may_be_unsupported
    return [(name, value_of(case, name)) for name in usual if value_of(case, name) != usual[name]]
