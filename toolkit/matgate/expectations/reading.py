"""Reading a runner's rules from its file."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import get_args

from matgate.cases.folder import SHAPES_FILE, SuitesFolder
from matgate.cases.runner import read_versions
from matgate.cases.suite import read_axis, read_variants
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import UsageError, choose, unknown_name
from matgate.expectations.matching import OTHERS, STEPS, Match, matchable, size_fits
from matgate.expectations.rules import ANY_ANSWER, Rule
from matgate.families.case import parse_evidence
from matgate.families.links import LINKS
from matgate.families.table import FAMILIES
from matgate.records.observation import Stage

_NAME = r"(?:[\w-]+/)*[^/]+"
_CARRIED = re.compile(rf"{SHAPES_FILE}|expectations/{_NAME}\.yaml")


def expectations_to_carry(suites: SuitesFolder, label: str) -> dict[str, bytes]:
    """With the shape sets that they may name."""
    paths = [*rule_files(suites, label), suites.root / SHAPES_FILE]
    return {str(path.relative_to(suites.root)): path.read_bytes() for path in paths if path.exists()}


def read_carried_rules(files: dict[str, bytes], label: str) -> list[Rule]:
    """From those files of a suites folder that a bundle carries."""
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        for relative, content in files.items():
            if _CARRIED.fullmatch(relative):  # A bundle must not choose where else to write.
                Path(name, relative).parent.mkdir(parents=True, exist_ok=True)
                Path(name, relative).write_bytes(content)
        return read_rules(SuitesFolder(Path(name)), label)


def rule_files(folder: SuitesFolder, label: str) -> list[Path]:
    """The runner's own, whether it exists or not, and those that it includes."""
    own = folder.expectations_path(label)
    paths = [own]
    for node in each(read_yaml(own, ["include", "rules"]), "include") if own.exists() else ():
        path = own.parent / f"{node.text()}.yaml"
        if not re.fullmatch(_NAME, node.text()) or not path.is_file():
            raise node.error(f"there is no file {node.text()}.yaml under {own.parent}")
        read_yaml(path, ["rules"])  # It may include no others.
        paths.append(path)
    return list(dict.fromkeys(paths))


def read_rules(folder: SuitesFolder, label: str) -> list[Rule]:
    return [
        rule for path in rule_files(folder, label) if path.exists() for rule in read_rules_file(path, folder)
    ]


def read_rules_file(path: Path, folder: SuitesFolder) -> list[Rule]:
    return [_read_rule(node, folder) for node in each(read_yaml(path, ["include", "rules"]), "rules")]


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
    fields = node.mapping([*matchable(FAMILIES), STEPS, OTHERS])
    return {name: _read_values(name, values, folder) for name, values in fields.items()}


def _read_values(name: str, node: Node, folder: SuitesFolder) -> list[str]:
    if name == "variants":
        return read_variants(node)
    if any(name in family.axes for family in FAMILIES):
        return [value for item in node.each() or [node] for value in _read_axis_value(name, item, folder)]
    return [item.parse(partial(_parse_trait, name)) for item in node.each()]


def _read_axis_value(name: str, node: Node, folder: SuitesFolder) -> list[str]:
    """As the first family that knows the value spells it."""
    refusals = []
    for family in FAMILIES:
        if name in family.axes:
            try:
                return read_axis(family, name, node, folder)
            except UsageError as refusal:
                refusals.append(refusal)
    raise refusals[0]


def _parse_trait(name: str, text: str) -> str:
    if name == OTHERS:
        return choose("value of 'others'", ("default",), text)
    if name == STEPS:
        return choose("step", LINKS, text)
    if name == "evidence":
        for item in text.split(" and "):
            parse_evidence(item)
    for trait in (family.traits[name] for family in FAMILIES if name in family.traits):
        if trait.known is None:
            size_fits(0, text)
        elif text not in trait.known:
            raise ValueError(unknown_name(name, text, trait.known))
    return text


def _parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"the message {text!r} is no regular expression: {error}") from None
