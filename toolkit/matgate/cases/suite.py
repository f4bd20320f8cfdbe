"""Suite files: groups of axes, expanded into cases."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from matgate.cases.axes import AXES, parse_evidence
from matgate.cases.case import Case, canonical, check_limits, why_meaningless
from matgate.cases.flags import merge_flags, parse_flag
from matgate.cases.folder import SuitesFolder
from matgate.cases.runner import Runner
from matgate.cases.yaml_file import Node, each, read_yaml
from matgate.errors import unknown_name

MAX_CASES = 1_000_000
Section = Literal["cases", "benchmarks"]
SECTIONS: tuple[Section, ...] = ("cases", "benchmarks")


@dataclass(frozen=True)
class Group:
    node: Node
    section: Section
    axes: dict[str, list[str]]
    runners: list[str] | None
    evidence: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def combinations(self) -> Iterator[Case]:
        for values in itertools.product(*self.axes.values()):
            yield Case(**dict(zip(self.axes, values, strict=True)), evidence=self.evidence, flags=self.flags)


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
        included = folder.suites.get(node.text(), path.parent / node.text())
        if not included.is_file():
            raise node.error(unknown_name("suite", node.text(), folder.suites))
        groups += read_suite(included, folder, runner, seen)
    return groups


def read_group(node: Node, section: Section, folder: SuitesFolder, runner: Runner) -> Group:
    fields = node.mapping([*AXES, "runners", "evidence", "flags"], required=["shapes", "types"])
    axes = {axis: read_axis(axis, fields[axis], folder) for axis in AXES if axis in fields}
    if ("batch_matmul" in axes.get("op", [])) != ("batch" in axes):
        raise node.error("'op: batch_matmul' and 'batch: N' go together")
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
        axes=axes,
        runners=None if "all" in labels else labels,
        evidence=tuple(sorted({item.parse(parse_evidence) for item in each(fields, "evidence")})),
        flags=merge_flags(item.parse(parse_flag) for item in each(fields, "flags")),
    )


def read_axis(axis: str, node: Node, folder: SuitesFolder) -> list[str]:
    values = []
    for item in _values(node):
        if axis == "shapes":
            values += _read_shapes(item, folder.shape_sets)
        elif axis == "data" and isinstance(item.value, dict):
            given = {side: pattern.text() for side, pattern in item.mapping(("lhs", "rhs", "acc")).items()}
            text = "_".join(given.get(side, "random") for side in ("lhs", "rhs", "acc"))
            values.append(Node(item.path, item.line, text).parse(AXES[axis]))
        else:
            values.append(item.parse(AXES[axis]))
    return list(dict.fromkeys(values))


def _values(node: Node) -> list[Node]:
    if not node.each():
        raise node.error("this list is empty, so the group has no cases")
    return node.each()


def _read_shapes(node: Node, sets: dict[str, Node]) -> list[str]:
    if isinstance(node.value, dict):
        sizes = node.mapping(("m", "n", "k"), required="mnk")
        node = Node(node.path, node.line, "x".join(sizes[index].text() for index in "mnk"))
    name = node.text().lower()
    if not name[0].isalpha():
        return [node.parse(AXES["shapes"])]
    if name not in sets:
        raise node.error(unknown_name("shape set", node.text(), sets))
    others = {other: value for other, value in sets.items() if other != name}
    return [shape for item in _values(sets[name]) for shape in _read_shapes(item, others)]


def expand(groups: list[Group], runner: Runner, section: Section) -> list[Case]:
    """A runner's cases in one section. Every group is checked, also those that are for other runners."""
    for group, total in zip(groups, itertools.accumulate(group.size for group in groups), strict=True):
        if total > MAX_CASES:
            raise group.node.error(f"with this group there are more than the limit of {MAX_CASES:,} cases")
    cases = {}
    for group in groups:
        if all(map(why_meaningless, group.combinations())):
            raise group.node.error(f"this group has no cases: {why_meaningless(next(group.combinations()))}")
        if group.section != section or (group.runners and runner.label not in group.runners):
            continue
        try:
            for combination in group.combinations():
                if combination.variants in runner.variants and not why_meaningless(combination):
                    case = check_limits(canonical(combination))
                    cases[case.id] = case
        except ValueError as error:
            raise group.node.error(str(error)) from None
    return list(cases.values())
