"""Bringing a runner's rules into line with what runs observed."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from matgate.expectations.rules import ANY_ANSWER, Rule
from matgate.families.case import Case, Family
from matgate.families.table import load_case
from matgate.learning import rule_ranges
from matgate.learning.cpus import holds_for, telling_features
from matgate.learning.generalise import cover, describe, hull
from matgate.records.observation import WRONG_ANSWER_STAGES
from matgate.records.results import CaseResult, Results
from matgate.versions import VersionRange, parse_version

_PATTERN_LENGTH = 100


@dataclass(frozen=True)
class VersionRuns:
    """All that the runs of one IREE version observed."""

    version: str
    runs: list[Results]

    @property
    def cases(self) -> list[CaseResult]:
        return [case for run in self.runs for case in run.cases]

    def holds(self, rule: Rule) -> bool:
        return self.version in rule.iree and any(holds_for(rule, run) for run in self.runs)

    def confirming(self, rule: Rule) -> list[Case]:
        runs = [run for run in self.runs if holds_for(rule, run)]
        return [load_case(case.axes) for run in runs for case in run.cases if rule.excuses(case)]

    def disproving(self, rule: Rule) -> list[Case]:
        found = []
        for run, cases in zip(self.runs, self._cases_by_run, strict=True):
            if holds_for(rule, run):
                found += [
                    case for case, result in cases if rule.is_disproved_by(result) and rule.covers(case)
                ]
        return found

    @cached_property
    def _cases_by_run(self) -> list[list[tuple[Case, CaseResult]]]:
        return [[(load_case(result.axes), result) for result in run.cases] for run in self.runs]

    def unexplained(self, rules: list[Rule]) -> list[CaseResult]:
        return [case for _, case in self.unexplained_by_run(rules)]

    def unexplained_by_run(self, rules: list[Rule]) -> list[tuple[Results, CaseResult]]:
        found = []
        for run in self.runs:
            active = [rule for rule in rules if self.version in rule.iree and holds_for(rule, run)]
            failures = [case for case in run.cases if case.observed == "fail"]
            found += [(run, case) for case in failures if not any(rule.excuses(case) for rule in active)]
        return found

    def cpus_of(self, rule: Rule, failing: list[Results], cases: set[Case]) -> list[str] | None:
        """What tells the failing runs from those in which one of the same cases got past the rule."""
        passing = [
            run
            for run in self.runs
            if any(load_case(case.axes) in cases and _got_past(rule, case) for case in run.cases)
        ]
        return telling_features(failing, passing) if passing else []


def by_version(runs: list[Results]) -> list[VersionRuns]:
    """The oldest first."""
    grouped = defaultdict(list)
    for run in sorted(runs, key=lambda run: parse_version(run.iree.compiler)):
        grouped[rule_ranges.bound(run.iree.compiler)].append(run)
    return [VersionRuns(same[0].iree.compiler, same) for same in grouped.values()]


def revise(rules: list[Rule], history: list[VersionRuns], in_suites: Callable[[], list[Case]]) -> list[Rule]:
    """The old rules keep their places, and new ones follow. `in_suites` gives the runner's other cases."""
    rules = list(rules)
    for position, observed in enumerate(history):
        for index, rule in enumerate(list(rules)):
            if observed.holds(rule):
                rules[index] = rule = _confine_to_cpus(rule, observed)
            if observed.holds(rule) and observed.disproving(rule):
                rules[index], *successors = _retreat(rule, observed, history[position + 1 :], in_suites)
                rules += successors
        for index, rule in enumerate(rules):
            if _began_earlier(rule, observed, rules):
                rules[index] = replace(rule, iree=rule_ranges.starting_at(rule.iree, observed.version))
        rules += _new_rules(observed, rules)
    return rules


def _confine_to_cpus(rule: Rule, observed: VersionRuns) -> Rule:
    """Where its cases fail on some CPUs and pass on others."""
    confirming = set(observed.confirming(rule))
    disputed = confirming and confirming.intersection(observed.disproving(rule))
    if not disputed:
        return rule
    failing = [
        run
        for run in observed.runs
        if any(load_case(case.axes) in disputed and rule.excuses(case) for case in run.cases)
    ]
    conditions = observed.cpus_of(rule, failing, disputed) or []
    return replace(rule, cpu_features=list(dict.fromkeys(rule.cpu_features + conditions)))


def _retreat(
    rule: Rule, observed: VersionRuns, later: list[VersionRuns], in_suites: Callable[[], list[Case]]
) -> list[Rule]:
    """What becomes of a rule that covers a case which passed."""
    version, passed = observed.version, set(observed.disproving(rule))
    failing = observed.confirming(rule)
    has_past = rule_ranges.starts_before(rule.iree, version)
    if not failing and any(other.holds(rule) and other.confirming(rule) for other in later):
        return [replace(rule, iree=rule_ranges.leaving_out(rule.iree, version))]
    if not failing and not has_past:
        # It was written for this very version, so perhaps for cases that these runs did not have.
        seen = {load_case(case.axes) for case in observed.cases}
        failing = [case for case in in_suites() if rule.covers(case) and case not in seen]
    closed = replace(rule, iree=rule_ranges.ending_before(rule.iree, version))
    if not (failing := [case for case in failing if case not in passed]):
        return [closed]
    narrowed = replace(rule, unless=rule.unless + cover(sorted(passed, key=lambda case: case.id), failing))
    if not has_past:
        return [narrowed]
    return [closed, replace(narrowed, iree=rule_ranges.starting_at(rule.iree, version))]


def _began_earlier(rule: Rule, observed: VersionRuns, rules: list[Rule]) -> bool:
    return (
        rule_ranges.starts_after(rule.iree, observed.version)
        and any(rule.excuses(case) for case in observed.unexplained(rules))
        and not observed.disproving(rule)
    )


def _new_rules(observed: VersionRuns, rules: list[Rule]) -> list[Rule]:
    failures: dict[tuple[str, str, Case], list[tuple[Results, CaseResult]]] = defaultdict(list)
    for run, failure in observed.unexplained_by_run(rules):
        # With a rule such a function is compiled alone, and then passes.
        if not failure.message.startswith("only in a batch"):
            failures[str(failure.stage), _pattern(failure), load_case(failure.axes)].append((run, failure))

    by_run = [(run, {load_case(case.axes): case for case in run.cases}) for run in observed.runs]
    by_cause: dict[tuple[Family, str, str, tuple[str, ...]], list[CaseResult]] = defaultdict(list)
    for (stage, pattern, case), seen in failures.items():
        blank = _blank_rule(observed, stage, pattern, ())
        passing = [run for run, results in by_run if case in results and _got_past(blank, results[case])]
        cpus = telling_features([run for run, _ in seen], passing) if passing else []
        if cpus is not None:  # Else it both fails and passes on one kind of CPU.
            by_cause[case.family, stage, pattern, tuple(cpus)] += [failure for _, failure in seen]

    new = []
    for (_, stage, pattern, features), alike in by_cause.items():
        blank = _blank_rule(observed, stage, pattern, features)
        for rule in _rules_for(blank, alike, observed):
            covered = [load_case(failure.axes) for failure in alike if rule.covers(load_case(failure.axes))]
            example = min(covered, key=lambda case: case.tensor_bytes)
            new.append(replace(rule, reason=f"Not yet examined. An example is {example.id}."))
    return new


def _blank_rule(observed: VersionRuns, stage: str, pattern: str, cpus: tuple[str, ...]) -> Rule:
    return Rule(
        path=Path(),
        line=0,
        match={},
        unless=[],
        stage=stage,
        message=re.compile(pattern),
        iree=rule_ranges.starting_at(VersionRange(), observed.version),
        cpu_features=list(cpus),
        reason="",
    )


def _rules_for(blank: Rule, failures: list[CaseResult], observed: VersionRuns) -> list[Rule]:
    failed = list(dict.fromkeys(load_case(failure.axes) for failure in failures))
    if blank.stage in WRONG_ANSWER_STAGES:
        answers: dict[str, list[str]] = defaultdict(list)
        for case_id, answer in dict.fromkeys((each.id, _digest(each) or ANY_ANSWER) for each in failures):
            answers[case_id].append(answer)
        return [replace(blank, match=hull(failed), answers=dict(answers))]
    runs = [run for run in observed.runs if holds_for(blank, run)]
    got_past = (load_case(case.axes) for run in runs for case in run.cases if _got_past(blank, case))
    passed = [case for case in dict.fromkeys(got_past) if case.family is failed[0].family]
    return [replace(blank, match=match, unless=unless) for match, unless in describe(failed, passed)]


def _digest(failure: CaseResult) -> str:
    return failure.mismatch.digest if failure.mismatch else ""


def _got_past(rule: Rule, result: CaseResult) -> bool:
    return rule.is_disproved_by(result) or (rule.stage == "compile" and result.stage not in (None, "compile"))


def _pattern(failure: CaseResult) -> str:
    """The words of its cause, with `.*` for what differs from case to case."""
    if failure.stage in WRONG_ANSWER_STAGES and not _digest(failure):
        return f"(?m)^{_escape(failure.headline)}$"  # Nothing else tells this answer from another.
    parts = re.split(r"<\.\.\.>|(?<![A-Za-z_\d])N", failure.cause[:_PATTERN_LENGTH])
    if len(failure.cause) > _PATTERN_LENGTH:
        parts[-1] = parts[-1].rpartition(" ")[0]
    words = [part.strip() for part in parts if re.search("[A-Za-z]", part)]
    return ".*".join(map(_escape, words)) or ".*"


def _escape(text: str) -> str:
    """Less than `re.escape` does, so that people can read it."""
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text)
