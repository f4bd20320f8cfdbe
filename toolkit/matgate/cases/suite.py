"""Suite files: groups of axes, expanded into cases."""

import itertools
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matgate.cases.flags import merge_flags, parse_flag
from matgate.cases.folder import SuitesFolder
from matgate.cases.runner import Runner, parse_positive
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import unknown_name
from matgate.families.axis import Axis
from matgate.families.case import DEFAULT_OP, DEFAULT_VARIANT, Case, Family, parse_evidence
from matgate.families.files import FILE, LISTS, NOTES, OPTIONS, file_axes
from matgate.families.table import FILES, check_limits, family_of, parse_variant
from matgate.records.selection import SECTIONS, Section

MAX_CASES = 1_000_000
_OTHER_KEYS = ("variants", "runners", "evidence", "flags")

Axes = dict[str, list[str]]


@dataclass(frozen=True)
class Group:
    node: Node
    section: Section
    family: Family
    axes: Axes
    variants: list[str]
    runners: list[str] | None
    evidence: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.variants) * math.prod(map(len, self.axes.values()))

    def combinations(self) -> Iterator[Case]:
        for *values, variant in itertools.product(*self.axes.values(), self.variants):
            axes = dict(zip(self.axes, values, strict=True))
            yield self.family.case_type(self.family, axes, variant, self.evidence, self.flags)


def read_suite(path: Path, folder: SuitesFolder, runner: Runner, seen: set[Path]) -> list[Group]:
    """The groups of a file and of those it includes. A file in `seen` adds nothing."""
    if path.resolve() in seen:
        return []
    seen.add(path.resolve())
    fields = read_yaml(path, ["include", *SECTIONS])
    groups = [
        read_group(node, section, folder, runner) for section in SECTIONS for node in each(fields, section)
    ]
    if not groups and not each(fields, "include"):
        raise Node(path, 1, "").error("this suite has no 'cases' and no 'benchmarks'")
    for node in each(fields, "include"):
        included = folder.included_suite(node.text(), by=path)
        if not included.is_file():
            raise node.error(unknown_name("suite", node.text(), folder.suites))
        groups += read_suite(included, folder, runner, seen)
    return groups


def read_group(node: Node, section: Section, folder: SuitesFolder, runner: Runner) -> Group:
    family = FILES if FILE in node.mapping() else _read_family(node)
    fields, axes = _read_file(node) if FILE in node.mapping() else _read_axes(node, family, folder)
    variants = read_variants(fields["variants"]) if "variants" in fields else [DEFAULT_VARIANT]
    for item in each(fields, "variants"):
        if item.text() not in runner.variants and item.text() not in folder.variant_names:
            raise item.error(unknown_name("variant", item.text(), folder.variant_names))
    for item in each(fields, "runners"):
        if item.text() not in ("all", *folder.runner_labels):
            raise item.error(unknown_name("runner", item.text(), folder.runner_labels))
    labels = [item.text() for item in _values(fields["runners"])] if "runners" in fields else ["all"]
    return Group(
        node=node,
        section=section,
        family=family,
        axes=axes,
        variants=variants,
        runners=None if "all" in labels else labels,
        evidence=tuple(sorted({item.parse(parse_evidence) for item in each(fields, "evidence")})),
        flags=merge_flags(item.parse(parse_flag) for item in each(fields, "flags")),
    )


def _read_axes(node: Node, family: Family, folder: SuitesFolder) -> tuple[dict[str, Node], Axes]:
    required = [name for name in family.axes if name not in family.defaults]
    fields = node.mapping([*family.axes, *_OTHER_KEYS], required if family is not FILES else ())
    axes = {name: read_axis(family, name, fields[name], folder) for name in family.axes if name in fields}
    try:
        family.check_group(axes)
    except ValueError as error:
        raise node.error(str(error)) from None
    return fields, axes


def _read_file(node: Node) -> tuple[dict[str, Node], Axes]:
    fields = node.mapping([FILE, *OPTIONS, *NOTES, *_OTHER_KEYS])
    options = {
        key: shlex.join(item.text() for item in value.each()) if key in LISTS else value.text()
        for key, value in fields.items()
        if key in (*OPTIONS, *NOTES)
    }
    if "times" in fields:
        fields["times"].parse(parse_positive)
    axes = fields[FILE].parse(lambda file: file_axes(file, options, node.path.parent))
    return fields, {key: [value] for key, value in axes.items()}


def read_axis(family: Family, name: str, node: Node, folder: SuitesFolder) -> list[str]:
    items = _values(node)
    if name == "shapes":
        items = [shape for item in items for shape in _expand_shape_set(item, folder.shape_sets)]
    axis = family.axes[name]
    return list(dict.fromkeys(_as_text(item, axis).parse(axis.parse) for item in items))


def read_variants(node: Node) -> list[str]:
    return list(dict.fromkeys(item.parse(parse_variant) for item in _values(node)))


def _read_family(group: Node) -> Family:
    """That of its first op. An op of another family is then an unknown value of the axis."""
    ops = group.mapping().get("op")
    return _values(ops)[0].parse(family_of) if ops else family_of(DEFAULT_OP)


def _as_text(node: Node, axis: Axis) -> Node:
    """A value that is written as a mapping, as it is written in an id."""
    if not (isinstance(node.value, dict) and axis.parts):
        return node
    given = node.mapping(axis.parts, required=[key for key, default in axis.parts.items() if default is None])
    texts = [given[key].text() if key in given else str(default) for key, default in axis.parts.items()]
    return Node(node.path, node.line, axis.separator.join(texts))


def _values(node: Node) -> list[Node]:
    if not node.each():
        raise node.error("this list is empty, so the group has no cases")
    return node.each()


def _expand_shape_set(node: Node, sets: dict[str, Node]) -> list[Node]:
    """A name that starts with a letter is that of a set."""
    if isinstance(node.value, dict) or not node.text()[0].isalpha():
        return [node]
    name = node.text().lower()
    if name not in sets:
        raise node.error(unknown_name("shape set", node.text(), sets))
    others = {other: value for other, value in sets.items() if other != name}
    return [shape for item in _values(sets[name]) for shape in _expand_shape_set(item, others)]


def expand(groups: list[Group], runner: Runner, section: Section) -> list[Case]:
    """A runner's cases in one section. Every group is checked, also those that are for other runners."""
    for group, total in zip(groups, itertools.accumulate(group.size for group in groups), strict=True):
        if total > MAX_CASES:
            raise group.node.error(f"with this group there are more than the limit of {MAX_CASES:,} cases")
    cases = {}
    for group in groups:
        family = group.family
        if all(map(family.why_meaningless, group.combinations())):
            first = next(group.combinations())
            raise group.node.error(f"this group has no cases: {family.why_meaningless(first)}")
        if group.section != section or (group.runners and set(runner.lineage).isdisjoint(group.runners)):
            continue
        try:
            for combination in group.combinations():
                if combination.variant in runner.variants and not family.why_meaningless(combination):
                    case = check_limits(family.canonical(combination))
                    cases[case.id] = case
        except ValueError as error:
            raise group.node.error(str(error)) from None
    return list(cases.values())
