"""Reading a runner's rules from its file."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import get_args

from matgate.cases.folder import SHAPES_FILE, SHIPPED, SuitesFolder
from matgate.cases.runner import SCHEDULES_FILE, read_versions, runner_files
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
_CARRIED = re.compile(rf"config/\w+\.yaml|(expectations|runners)/{_NAME}\.yaml")


def expectations_to_carry(suites: SuitesFolder, label: str) -> dict[str, bytes]:
    """The folder's own files that its rules rest on: with the shape sets, and the runner's ancestry."""
    paths = [
        *(path for layer in rule_layers(suites, label) for path in layer),
        *runner_files(suites.find(f"runners/{label}.yaml"), suites.find),
        *(suites.root / name for name in (SHAPES_FILE, SCHEDULES_FILE)),
    ]
    own = [path for path in paths if path.exists() and path.is_relative_to(suites.root)]
    return {str(path.relative_to(suites.root)): path.read_bytes() for path in own}


def read_carried_rules(files: dict[str, bytes], label: str) -> list[Rule]:
    """From those files of a suites folder that a bundle carries."""
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        for relative, content in files.items():
            if _CARRIED.fullmatch(relative):  # A bundle must not choose where else to write.
                Path(name, relative).parent.mkdir(parents=True, exist_ok=True)
                Path(name, relative).write_bytes(content)
        return read_rules(SuitesFolder(Path(name)), label)


def rule_layers(folder: SuitesFolder, label: str) -> list[list[Path]]:
    """The runner's own file, whether it exists or not, with those of the folder that it includes. And then,
    a layer for each file that it inherits: the shipped ones, and those of the runners that it extends.
    """
    tops = [
        root / "expectations" / f"{each}.yaml"
        for each in folder.lineage(label)
        for root in (folder.root, SHIPPED)
    ]
    paths = [path for top in dict.fromkeys(tops) for path in (top, *_included_by(top, folder))]
    first_of_its_own = [paths[0], *_included_by(paths[0], folder)]
    own = [path for path in dict.fromkeys(first_of_its_own) if path.is_relative_to(folder.root)]
    return [own, *([path] for path in dict.fromkeys(paths) if path not in own)]


def _included_by(path: Path, folder: SuitesFolder) -> Iterator[Path]:
    for node in each(read_yaml(path, ["include", "rules"]), "include") if path.exists() else ():
        included = folder.find(f"expectations/{node.text()}.yaml")
        if not re.fullmatch(_NAME, node.text()) or not included.is_file():
            raise node.error(f"there is no file {node.text()}.yaml under {path.parent}")
        read_yaml(included, ["rules"])  # It may include no others.
        yield included


def read_rules(folder: SuitesFolder, label: str) -> list[Rule]:
    """An inherited rule gives way to a nearer one about the same fault."""
    rules: list[Rule] = []
    for layer in rule_layers(folder, label):
        taken = {rule.fault for rule in rules}
        found = (rule for path in layer if path.exists() for rule in read_rules_file(path, folder))
        rules += [rule for rule in found if rule.fault not in taken]
    return rules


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
