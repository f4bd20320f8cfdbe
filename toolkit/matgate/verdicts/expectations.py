"""Rules for known failures, and the one place where they are applied."""

import operator
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import get_args

from msgspec import structs

from matgate.cases.axes import AXES, choose, parse_evidence
from matgate.cases.case import DEFAULTS, Case, flags_digest
from matgate.cases.elements import ELEMENTS
from matgate.cases.folder import SHAPES_FILE, SuitesFolder
from matgate.cases.runner import read_versions
from matgate.cases.suite import read_axis
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import unknown_name
from matgate.host import missing_features
from matgate.verdicts.results import COMPILE_STAGES, CaseResult, Outcome, Stage
from matgate.versions import VersionRange

SIZES = ("m", "n", "k")
_SIDES = ("lhs", "rhs", "acc")
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
    "%": lambda size, divisor: divisor > 0 and size % divisor == 0,
}
TRAITS = (*AXES, *_SIDES, *SIZES, "evidence", "flags")
# In a match, `others: default` says that every trait which it does not name is at its default.
OTHERS = "others"
PLAIN_TRAITS = DEFAULTS | {"evidence": "none", "flags": "none"}
ANY_ANSWER = "any"

Match = dict[str, list[str]]  # Every trait must have one of its values.


def trait(case: Case, name: str) -> str:
    """What a rule can match: an axis, one of the types, one of the sizes, the evidence or the flags."""
    if name in _SIDES:
        return case.elements[_SIDES.index(name)].name
    if name in SIZES:
        return str(case.mnk[SIZES.index(name)])
    if name == "flags":
        return flags_digest(case.flags) if case.flags else "none"
    if name == "evidence":
        return (
            " and ".join(item.replace("without_", "not ", 1).removeprefix("with_") for item in case.evidence)
            or "none"
        )
    value: str = getattr(case, name)
    return value


def matches(match: Match, case: Case) -> bool:
    for name, values in match.items():
        if name == OTHERS:
            fits = all(trait(case, other) == PLAIN_TRAITS[other] for other in PLAIN_TRAITS.keys() - match)
        elif name in SIZES:
            fits = any(_size_fits(int(trait(case, name)), value) for value in values)
        else:
            fits = trait(case, name) in values
        if not fits:
            return False
    return True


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

    def describes(self, case: Case) -> bool:
        """Whether the case is of the kind that has the fault."""
        return matches(self.match, case) and not any(matches(other, case) for other in self.unless)

    def covers(self, case: Case) -> bool:
        """Whether the rule says that this very case fails."""
        return (not self.answers or case.id in self.answers) and self.describes(case)

    def resembles(self, result: CaseResult) -> bool:
        alike = result.observed == "fail" and result.stage == self.stage
        return alike and bool(self.message.search(result.message)) and self.describes(result.axes)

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
        for rule in self._rules:
            outcome = self._outcome(rule, result)
            if outcome and rule.holds_on(target):
                return structs.replace(result, outcome=outcome, expectation=f"{rule.place}: {rule.reason}")
        hint = self._near_miss(result, target) if result.observed == "fail" else ""
        return structs.replace(result, outcome=result.observed, expectation=hint)

    @staticmethod
    def _outcome(rule: Rule, result: CaseResult) -> Outcome | None:
        if result.observed == "fail":
            return "xfail" if rule.excuses(result) else None
        return "xpass" if rule.is_disproved_by(result) and rule.covers(result.axes) else None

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


def read_carried_rules(files: dict[str, bytes], label: str) -> list[Rule]:
    """From those files of a suites folder that a bundle carries."""
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        folder = SuitesFolder(Path(name))
        for path in folder.expectations_path(label), folder.root / SHAPES_FILE:
            if content := files.get(str(path.relative_to(name))):
                path.parent.mkdir()
                path.write_bytes(content)
        return read_rules(folder, label)


def read_rules(folder: SuitesFolder, label: str) -> list[Rule]:
    path = folder.expectations_path(label)
    return read_rules_file(path, folder) if path.exists() else []


def read_rules_file(path: Path, folder: SuitesFolder) -> list[Rule]:
    return [_read_rule(node, folder) for node in each(read_yaml(path, ["rules"]), "rules")]


def _read_rule(node: Node, folder: SuitesFolder) -> Rule:
    required = ("match", "stage", "message", "iree", "reason")
    fields = node.mapping([*required, "unless", "cpu_features", "answers"], required)
    return Rule(
        path=node.path,
        line=node.line,
        match=_read_match(fields["match"], folder),
        unless=[_read_match(other, folder) for other in each(fields, "unless")],
        stage=fields["stage"].parse(partial(choose, "stage", get_args(Stage))),
        message=fields["message"].parse(_parse_pattern),
        iree=read_versions(fields),
        cpu_features=[" ".join(feature.text().split()) for feature in each(fields, "cpu_features")],
        reason=" ".join(fields["reason"].text().split()),
        answers=_read_answers(fields["answers"]) if "answers" in fields else {},
    )


def _read_answers(node: Node) -> dict[str, list[str]]:
    if not node.mapping():
        raise node.error("this names no case. Write CASE_ID: DIGEST, or let `matgate expect` do it")
    return {
        case_id: [digest.parse(_parse_answer) for digest in digests.each()]
        for case_id, digests in node.mapping().items()
    }


def _parse_answer(text: str) -> str:
    if not re.fullmatch(rf"[0-9a-f]{{12}}|{ANY_ANSWER}", text.lower()):
        raise ValueError(f"{text!r} must be the digest of a mismatch in results.json, or {ANY_ANSWER!r}")
    return text.lower()


def _read_match(node: Node, folder: SuitesFolder) -> Match:
    match = {}
    for name, values in node.mapping([*TRAITS, OTHERS]).items():
        if name in AXES:
            match[name] = read_axis(name, values, folder)
        else:
            match[name] = [value.parse(partial(_parse_trait, name)) for value in values.each()]
    return match


def _parse_trait(name: str, text: str) -> str:
    if name in SIZES:
        _size_fits(0, text)
    elif name in _SIDES and text not in ELEMENTS:
        raise ValueError(unknown_name("element type", text, ELEMENTS))
    elif name == OTHERS:
        return choose("value of 'others'", ("default",), text)
    elif name == "evidence":
        for item in text.split(" and "):
            parse_evidence(item)
    return text


def _size_fits(size: int, condition: str) -> bool:
    if span := re.fullmatch(r"([0-9]+) ?\.\. ?([0-9]+)", condition):
        return int(span[1]) <= size <= int(span[2])
    found = re.fullmatch(r"(|[<>!]=|[<>%]) ?([0-9]+)", condition)
    if not found:
        raise ValueError(
            f"{condition!r} must be a size, a span (8..64), a bound ('>=64') or multiples ('%16')"
        )
    return _COMPARISONS[found[1]](size, int(found[2]))


def _parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"the message {text!r} is no regular expression: {error}") from None
