"""`matgate expect` for one runner: its expectations file as it should be, and what is left to people."""

import difflib
import tempfile
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from matgate.cases.folder import SHIPPED, SuitesFolder
from matgate.cases.selection import load_cases
from matgate.errors import NoVerdict, UsageError
from matgate.expectations.reading import read_rules, read_rules_file, rule_layers
from matgate.expectations.rules import Rule
from matgate.families.case import Case
from matgate.files import edit
from matgate.learning.revise import VersionRuns, by_version, revise
from matgate.learning.rule_ranges import starts_before
from matgate.learning.rules_file import rewrite
from matgate.records.results import Results


class Edit(NamedTuple):
    path: Path
    old: str
    new: str


@dataclass(frozen=True)
class Update:
    edits: list[Edit]  # The runner's own file first, and then those that it includes.
    unused: list[Rule]  # They hold for a version that was run, and explain none of its failures.
    unpinned: list[Rule]  # They excuse any wrong values of their cases.
    unexplained: list[str]  # The ids of failures that no rule can excuse.

    @property
    def diff(self) -> str:
        lines: list[str] = []
        for path, old, new in self.edits:
            lines += difflib.unified_diff(
                old.splitlines(), new.splitlines(), str(path), str(path), lineterm=""
            )
        return "\n".join(lines)

    def write(self) -> None:
        for path, old, new in self.edits:
            if new != old:
                edit(path, new)


def folder_to_edit(given: Path | None, runs: list[Results]) -> SuitesFolder:
    """Only a folder that the user keeps: an edit to an installed package or a cached checkout is lost."""
    if given:
        return SuitesFolder(given)
    source, *others = {run.selection.source for run in runs}
    if others:
        raise UsageError("these runs used different suites folders. Name the one to edit with --suites DIR")
    if source and not Path(source).is_dir():
        raise UsageError(f"the suites came from {source}. Name your own clone of it with --suites DIR")
    if not source and SHIPPED.parent == Path(__file__).parents[1]:
        raise UsageError(
            "the shipped suites are part of the installed package. Make a folder for rules of your own, and"
            " give it as --suites to `matgate expect` and to `matgate run`"
        )
    return SuitesFolder(Path(source) if source else SHIPPED)


def plan_update(folder: SuitesFolder, label: str, runs: list[Results]) -> Update:
    @cache
    def in_suites() -> list[Case]:
        return load_cases(list(folder.suites), folder, runner, "cases")

    runner = folder.runner(label)
    paths, *_ = rule_layers(folder, label)
    history = by_version(runs)
    before = read_rules(folder, label)
    after = revise(before, history, in_suites)
    # An inherited rule that has to change is copied, with all about its fault, and is then shadowed.
    changed = {rule.fault for rule in after if rule.path not in paths and rule not in before}
    rules = [rule for rule in after if rule.path not in paths and rule.fault not in changed]
    edits = []
    for path in paths:
        old = path.read_text(encoding="utf-8") if path.exists() else ""
        own_rules = [rule for rule in after if rule.path == path]
        if path is paths[0]:
            own_rules += [rule for rule in after if rule.path not in paths and rule.fault in changed]
        edits.append(Edit(path, old, rewrite(old, [rule for rule in before if rule.path == path], own_rules)))
        rules += _as_they_will_be_read(edits[-1], folder)
    for rule in rules:
        if any(observed.holds(rule) and observed.disproving(rule) for observed in history):
            raise NoVerdict(
                f"{rule.path} is unchanged: its rules share their text through anchors, so edit it by hand"
            )
    return Update(
        edits,
        unused=[
            rule for rule in rules if rule.path in paths and _is_unused(rule, history, shadowing=changed)
        ],
        unpinned=[
            rule for rule in rules if rule.path in paths and rule.stage == "compare" and not rule.answers
        ],
        unexplained=sorted({case.id for observed in history for case in observed.unexplained(rules)}),
    )


def _as_they_will_be_read(change: Edit, folder: SuitesFolder) -> list[Rule]:
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        draft = Path(name, change.path.name)
        draft.write_text(change.new, encoding="utf-8")
        return [replace(rule, path=change.path) for rule in read_rules_file(draft, folder)]


def _is_unused(rule: Rule, history: list[VersionRuns], shadowing: set[Hashable]) -> bool:
    tested = [observed for observed in history if observed.holds(rule)]
    never_holds = not starts_before(rule.iree, "1000") and rule.fault not in shadowing
    return never_holds or (bool(tested) and not any(observed.confirming(rule) for observed in tested))
