"""One rule for a known failure."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from matgate.expectations.matching import Match, as_sets, matches
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.host import missing_features
from matgate.records.observation import COMPILE_STAGES
from matgate.records.results import CaseResult
from matgate.versions import VersionRange

ANY_ANSWER = "any"


@dataclass(frozen=True)
class Rule:
    path: Path
    line: int
    match: Match
    unless: list[Match]
    stage: str
    message: re.Pattern[str]
    iree: VersionRange
    cpu_features: list[str]  # For faults on some CPUs only. Each is a feature, or `not` and a feature.
    reason: str
    # By case id, the digests of the wrong answers that were seen. Only these are excused.
    answers: dict[str, list[str]] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return f"{self.path.name}:{self.line}"

    @property
    def fault(self) -> Hashable:
        """What stays when its versions, its exceptions or its answers change."""
        return (
            frozenset(self._sets[0].items()),
            self.stage,
            self.message,
        )

    def describes(self, case: Case) -> bool:
        """Whether the case is of the kind that has the fault."""
        match, *exceptions = self._sets
        return matches(match, case) and not any(matches(other, case) for other in exceptions)

    @cached_property
    def _sets(self) -> list[dict[str, frozenset[str]]]:
        return list(map(as_sets, [self.match, *self.unless]))

    def covers(self, case: Case) -> bool:
        """Whether the rule says that this very case fails."""
        return (not self.answers or case.id in self.answers) and self.describes(case)

    def resembles(self, result: CaseResult) -> bool:
        alike = result.observed == "fail" and result.stage == self.stage
        return alike and bool(self.message.search(result.message)) and self.describes(load_case(result.axes))

    def excuses(self, result: CaseResult) -> bool:
        known = self.answers.get(result.id, []) if self.answers else [ANY_ANSWER]
        answer = result.mismatch.digest if result.mismatch else None
        return (ANY_ANSWER in known or answer in known) and self.resembles(result)

    def is_disproved_by(self, result: CaseResult) -> bool:
        return result.observed == "pass" or (result.observed == "compiled" and self.stage in COMPILE_STAGES)

    def holds_on(self, target: list[str] | None) -> bool:
        """`target` has the features of the CPU that the code is for. Without any, this machine's count."""
        for condition in self.cpu_features:
            feature = condition.removeprefix("not ")
            is_missing = bool(missing_features([feature], target or None))
            if is_missing != condition.startswith("not "):
                return False
        return True
