"""Bringing a runner's rules into line with what runs observed."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from matgate.cases.case import Case
from matgate.host import describe_host, missing_features
from matgate.learning import rule_ranges
from matgate.learning.generalise import cover, describe
from matgate.verdicts.expectations import Rule
from matgate.verdicts.results import CaseResult, Results
from matgate.versions import VersionRange, parse_version

_PATTERN_LENGTH = 100


@dataclass(frozen=True)
class Evidence:
    """All that the runs of one IREE version observed."""

    version: str
    runs: list[Results]

    @property
    def cases(self) -> list[CaseResult]:
        return [case for run in self.runs for case in run.cases]

    def holds(self, rule: Rule) -> bool:
        return self.version in rule.iree and any(_had_features(rule, run) for run in self.runs)

    def confirming(self, rule: Rule) -> list[Case]:
        return [case.axes for case in self.cases if _excuses(rule, case)]

    def disproving(self, rule: Rule) -> list[Case]:
        return [
            case.axes
            for run in self.runs
            if _had_features(rule, run)
            for case in run.cases
            if rule.is_disproved_by(case) and rule.covers(case.axes)
        ]

    def unexplained(self, rules: list[Rule]) -> list[CaseResult]:
        active = [rule for rule in rules if self.holds(rule)]
        failures = [case for case in self.cases if case.observed == "fail"]
        return [case for case in failures if not any(_excuses(rule, case) for rule in active)]


def by_version(runs: list[Results]) -> list[Evidence]:
    """The oldest first."""
    grouped = defaultdict(list)
    for run in sorted(runs, key=lambda run: parse_version(run.iree.compiler)):
        grouped[rule_ranges.bound(run.iree.compiler)].append(run)
    return [Evidence(same[0].iree.compiler, same) for same in grouped.values()]


def revise(rules: list[Rule], history: list[Evidence], in_suites: Callable[[], list[Case]]) -> list[Rule]:
    """The old rules keep their places, and new ones follow. `in_suites` gives the runner's other cases."""
    rules = list(rules)
    for position, evidence in enumerate(history):
        for index, rule in enumerate(list(rules)):
            if evidence.holds(rule) and evidence.disproving(rule):
                rules[index], *successors = _retreat(rule, evidence, history[position + 1 :], in_suites)
                rules += successors
        for index, rule in enumerate(rules):
            if _began_earlier(rule, evidence, rules):
                rules[index] = replace(rule, iree=rule_ranges.starting_at(rule.iree, evidence.version))
        rules += _new_rules(evidence, evidence.unexplained(rules))
    return rules


def _retreat(
    rule: Rule, evidence: Evidence, later: list[Evidence], in_suites: Callable[[], list[Case]]
) -> list[Rule]:
    """What becomes of a rule that covers a case which passed."""
    version, passed = evidence.version, set(evidence.disproving(rule))
    failing = evidence.confirming(rule)
    has_past = rule_ranges.starts_before(rule.iree, version)
    if not failing and any(other.holds(rule) and other.confirming(rule) for other in later):
        return [replace(rule, iree=rule_ranges.leaving_out(rule.iree, version))]
    if not failing and not has_past:
        # It was written for this very version, so perhaps for cases that these runs did not have.
        seen = {case.axes for case in evidence.cases}
        failing = [case for case in in_suites() if rule.covers(case) and case not in seen]
    closed = replace(rule, iree=rule_ranges.ending_before(rule.iree, version))
    if not (failing := [case for case in failing if case not in passed]):
        return [closed]
    narrowed = replace(rule, unless=rule.unless + cover(sorted(passed, key=lambda case: case.id), failing))
    if not has_past:
        return [narrowed]
    return [closed, replace(narrowed, iree=rule_ranges.starting_at(rule.iree, version))]


def _began_earlier(rule: Rule, evidence: Evidence, rules: list[Rule]) -> bool:
    return (
        rule_ranges.starts_after(rule.iree, evidence.version)
        and any(_excuses(rule, case) for case in evidence.unexplained(rules))
        and not evidence.disproving(rule)
    )


def _new_rules(evidence: Evidence, failures: list[CaseResult]) -> list[Rule]:
    by_cause = defaultdict(list)
    for failure in failures:
        # With a rule such a function is compiled alone, and then passes.
        if not failure.message.startswith("only in a batch"):
            by_cause[str(failure.stage), _pattern(failure)].append(failure)
    rules = []
    for (stage, pattern), alike in by_cause.items():
        blank = Rule(
            path=Path(),
            line=0,
            match={},
            unless=[],
            stage=stage,
            message=re.compile(pattern),
            iree=rule_ranges.starting_at(VersionRange(), evidence.version),
            cpu_features=[],
            reason="",
        )
        passed = dict.fromkeys(case.axes for case in evidence.cases if _got_past(blank, case))
        failed = list(dict.fromkeys(case.axes for case in alike if case.axes not in passed))
        for match, unless in describe(failed, list(passed)) if failed else []:
            rule = replace(blank, match=match, unless=unless)
            example = min(filter(rule.covers, failed), key=lambda case: sum(case.tensor_bytes))
            rules.append(replace(rule, reason=f"Not yet examined. An example is {example.id}."))
    return rules


def _got_past(rule: Rule, result: CaseResult) -> bool:
    return rule.is_disproved_by(result) or (rule.stage == "compile" and result.stage not in (None, "compile"))


def _excuses(rule: Rule, result: CaseResult) -> bool:
    return result.observed == "fail" and rule.explains(result) and rule.covers(result.axes)


def _had_features(rule: Rule, run: Results) -> bool:
    """Results do not list their CPU's features. Those from another CPU tell whether the rule was applied."""
    if not rule.cpu_features:
        return True
    if run.host.cpu == describe_host().cpu:
        return not missing_features(rule.cpu_features)
    return any(case.expectation.endswith(f": {rule.reason}") for case in run.cases)


def _pattern(failure: CaseResult) -> str:
    """The words of its cause, with `.*` for what differs from case to case."""
    parts = re.split(r"<\.\.\.>|(?<![A-Za-z_\d])N", failure.cause[:_PATTERN_LENGTH])
    if len(failure.cause) > _PATTERN_LENGTH:
        parts[-1] = parts[-1].rpartition(" ")[0]
    words = [part.strip() for part in parts if re.search("[A-Za-z]", part)]
    return ".*".join(re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", word) for word in words) or ".*"
