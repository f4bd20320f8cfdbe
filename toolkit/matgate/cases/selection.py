"""From what the user named to the cases of one runner."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from matgate.cases.folder import SuitesFolder
from matgate.cases.keywords import parse_keywords
from matgate.cases.runner import Runner
from matgate.cases.suite import expand, read_group, read_suite
from matgate.cases.yaml_file import Node
from matgate.errors import UsageError, unknown_name
from matgate.families.case import DEFAULT_VARIANT, Case
from matgate.families.files import SUFFIXES, FileCase, file_axes, is_file_case
from matgate.families.table import BY_OP, FILES, parse_id
from matgate.records.selection import Section, Selection


def load_cases(
    targets: list[str],
    folder: SuitesFolder,
    runner: Runner,
    section: Section,
    file_options: Mapping[str, str] | None = None,
) -> list[Case]:
    """A target is a suite's name, a suite file's path, a case id, or a file that is a case."""
    groups, cases = [], []
    seen: set[Path] = set()
    for target in targets:
        path = folder.suites.get(target, Path(target))
        if is_file_case(target):
            cases += _cases_of_file(target, dict(file_options or {}), runner)
        elif path.exists() and not path.is_dir():
            groups += read_suite(path, folder, runner, seen)
        elif looks_like_id(target):
            cases.append(case_from_id(target, runner))
        elif path.suffix or len(path.parts) > 1:
            raise UsageError(f"there is no suite file {target}")
        else:
            raise UsageError(unknown_name("suite", target, folder.suites))
    return list({case.id: case for case in expand(groups, runner, section) + cases}.values())


def _cases_of_file(file: str, options: dict[str, str], runner: Runner) -> list[Case]:
    try:
        variants = [
            _known_variant(name, runner) for name in options.pop("variants", DEFAULT_VARIANT).split(",")
        ]
        return [FileCase(FILES, file_axes(file, options), variant) for variant in variants]
    except ValueError as error:
        raise UsageError(str(error)) from None


def _known_variant(name: str, runner: Runner) -> str:
    if name not in runner.variants:
        raise ValueError(unknown_name(f"{runner.label} variant", name, runner.variants))
    return name


def cases_from_axes(axes: dict[str, list[str]], folder: SuitesFolder, runner: Runner) -> list[Case]:
    """One group, given on the command line."""

    def node(value: str | list[Node] | dict[str, Node]) -> Node:
        return Node(Path("the command line"), 0, value)

    group = node({axis: node([node(value.strip()) for value in values]) for axis, values in axes.items()})
    return expand([read_group(group, "cases", folder, runner)], runner, "cases")


def looks_like_id(target: str) -> bool:
    first, dash, _ = target.partition("-")
    return (
        bool(dash)
        and (first[:1].isdigit() or first in BY_OP)
        and not target.endswith((".yaml", ".yml", *SUFFIXES))
    )


def case_from_id(case_id: str, runner: Runner) -> Case:
    try:
        case = parse_id(case_id)
        axis, _, value = case.variant.partition("_")
        if case.variant not in runner.variants and axis in case.family.axes:
            case.family.axes[axis].parse(value)  # It is more likely a mistyped value than a variant.
        _known_variant(case.variant, runner)
    except ValueError as error:
        raise UsageError(f"case id {case_id}: {error}") from None
    return case


def filter_cases(cases: list[Case], keywords: str | None, ids: tuple[str, ...] = ()) -> list[Case]:
    if ids:
        by_id = {case.id: case for case in cases}
        if absent := [case_id for case_id in ids if case_id not in by_id]:
            raise UsageError(f"the selection has no case {absent[0]}")
        cases = [by_id[case_id] for case_id in dict.fromkeys(ids)]
    if keywords:
        matches = parse_keywords(keywords)
        cases = [case for case in cases if matches(case.id)]
    return cases


def select_all(cases: list[Case]) -> Selection:
    """The record of a selection that is just these cases."""
    ids = [case.id for case in cases]
    return Selection(suites=ids, total=len(ids), digest=digest_ids(cases), planned=len(ids))


def digest_ids(cases: list[Case]) -> str:
    listed = "\n".join(sorted(case.id for case in cases))
    return hashlib.sha256(listed.encode()).hexdigest()[:16]
