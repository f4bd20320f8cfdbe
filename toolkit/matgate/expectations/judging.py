"""The one place where rules are applied."""

from msgspec import structs

from matgate.expectations.rules import Rule
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.records.results import CaseResult, Outcome


class Expectations:
    """The rules of one runner, for one IREE version."""

    def __init__(self, rules: list[Rule], version: str) -> None:
        self._rules = [rule for rule in rules if version in rule.iree]
        self._for_other_versions = [rule for rule in rules if version not in rule.iree]

    def may_fail_to_compile(self, case: Case) -> bool:
        """On some CPU at least: the target's features are known only after compiling."""
        return any(rule.stage == "compile" and rule.covers(case) for rule in self._rules)

    def has_known_wrong_answer(self, result: CaseResult) -> bool:
        """Whether it may well show a known fault, though nobody has recorded this answer."""
        return any(rule.answers and rule.resembles(result) for rule in self._rules)

    def judge(self, result: CaseResult, target: list[str] | None = None) -> CaseResult:
        case = load_case(result.axes)
        for rule in self._rules:
            outcome = self._outcome(rule, case, result)
            if outcome and rule.holds_on(target):
                return structs.replace(result, outcome=outcome, expectation=f"{rule.place}: {rule.reason}")
        hint = self._near_miss(result, target) if result.observed == "fail" else ""
        return structs.replace(result, outcome=result.observed, expectation=hint)

    @staticmethod
    def _outcome(rule: Rule, case: Case, result: CaseResult) -> Outcome | None:
        if result.observed == "fail":
            return "xfail" if rule.excuses(result) else None
        return "xpass" if rule.is_disproved_by(result) and rule.covers(case) else None

    def _near_miss(self, result: CaseResult, target: list[str] | None) -> str:
        for rule in self._rules:
            if rule.resembles(result) and rule.holds_on(target):
                return f"{rule.place} excuses other wrong answers, and not this one: {rule.reason}"
        for rule in self._for_other_versions:
            if rule.resembles(result):
                return f"{rule.place} matches but for its version, {rule.iree}: {rule.reason}"
        for rule in self._rules:
            if rule.resembles(result):
                return f"{rule.place} matches but for its CPU, {', '.join(rule.cpu_features)}: {rule.reason}"
        return ""
