"""Rules for known failures, and the one place where they are applied."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from msgspec import structs

from matgate.cases.axes import AXES, choose, parse_evidence
from matgate.cases.case import Case, flags_digest
from matgate.cases.elements import ELEMENTS
from matgate.cases.folder import SuitesFolder
from matgate.cases.runner import read_versions
from matgate.cases.suite import read_axis
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import unknown_name
from matgate.host import missing_features
from matgate.verdicts.results import COMPILE_STAGES, CaseResult, Stage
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
    return all(
        any(_size_fits(int(trait(case, name)), value) for value in values)
        if name in SIZES
        else trait(case, name) in values
        for name, values in match.items()
    )


@dataclass(frozen=True)
class Rule:
    path: Path
    line: int
    match: Match
    unless: list[Match]
    stage: str
    message: re.Pattern[str]
    iree: VersionRange
    cpu_features: list[str]  # For faults of `host` code on some CPUs only.
    reason: str

    def covers(self, case: Case) -> bool:
        return matches(self.match, case) and not any(matches(other, case) for other in self.unless)

    def explains(self, result: CaseResult) -> bool:
        return result.stage == self.stage and bool(self.message.search(result.message))

    def is_disproved_by(self, result: CaseResult) -> bool:
        return result.observed == "pass" or (result.observed == "compiled" and self.stage in COMPILE_STAGES)


class Expectations:
    """The rules that hold for one IREE version on this machine."""

    def __init__(self, rules: list[Rule], version: str) -> None:
        self.rules = [
            rule for rule in rules if version in rule.iree and not missing_features(rule.cpu_features)
        ]

    def fails_to_compile(self, case: Case) -> bool:
        return any(rule.stage == "compile" and rule.covers(case) for rule in self.rules)

    def judge(self, result: CaseResult) -> CaseResult:
        for rule in self.rules:
            expected = result.observed == "fail" and rule.explains(result)
            if (expected or rule.is_disproved_by(result)) and rule.covers(result.axes):
                note = f"{rule.path.name}:{rule.line}: {rule.reason}"
                return structs.replace(result, outcome="xfail" if expected else "xpass", expectation=note)
        return structs.replace(result, outcome=result.observed, expectation="")


def read_rules(folder: SuitesFolder, label: str) -> list[Rule]:
    path = folder.expectations_path(label)
    return read_rules_file(path, folder) if path.exists() else []


def read_rules_file(path: Path, folder: SuitesFolder) -> list[Rule]:
    return [_read_rule(node, folder) for node in each(read_yaml(path, ["rules"]), "rules")]


def _read_rule(node: Node, folder: SuitesFolder) -> Rule:
    required = ("match", "stage", "message", "iree", "reason")
    fields = node.mapping([*required, "unless", "cpu_features"], required)
    return Rule(
        path=node.path,
        line=node.line,
        match=_read_match(fields["match"], folder),
        unless=[_read_match(other, folder) for other in each(fields, "unless")],
        stage=fields["stage"].parse(partial(choose, "stage", get_args(Stage))),
        message=fields["message"].parse(_parse_pattern),
        iree=read_versions(fields),
        cpu_features=[feature.text() for feature in each(fields, "cpu_features")],
        reason=" ".join(fields["reason"].text().split()),
    )


def _read_match(node: Node, folder: SuitesFolder) -> Match:
    match = {}
    for name, values in node.mapping(TRAITS).items():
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
    elif name == "evidence":
        for item in text.split(" and "):
            parse_evidence(item)
    return text


def _size_fits(size: int, condition: str) -> bool:
    found = re.fullmatch(r"(|[<>!]=|[<>%]) ?([0-9]+)", condition)
    if not found:
        raise ValueError(f"{condition!r} must be a size, a bound such as '>=64', or '%16' for its multiples")
    return _COMPARISONS[found[1]](size, int(found[2]))


def _parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"the message {text!r} is no regular expression: {error}") from None
