"""What needs a reader's attention: cases sorted by what changed, and grouped by cause."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from matgate.families.table import load_case
from matgate.records.history import Key, State
from matgate.records.iree import UNKNOWN
from matgate.records.rerun import bisect_command, rerun_command
from matgate.reports.causes import name_causes
from matgate.reports.merge import MergedRun, Row
from matgate.reports.trends import next_state

Level = Literal["error", "warning", "good", "note"]


@dataclass(frozen=True, kw_only=True)
class CauseGroup:
    runner: str
    cause: str
    ids: list[str]  # The example comes first.
    message: str = ""  # The example's.
    remark: str = ""
    commands: tuple[str, ...] = ()
    notes: Mapping[str, str] = field(default_factory=dict)  # By id: how each fared, before and now.
    waiver: str = ""  # One that would lift the example.


@dataclass(frozen=True)
class ReportSection:
    title: str
    level: Level
    advice: str
    groups: list[CauseGroup]

    @property
    def size(self) -> int:
        return sum(max(len(group.ids), 1) for group in self.groups)


_FIX_OR_EXPECT = (
    "Report each cause to IREE, then record it with matgate expect so that the run is green again."
)
_DROP_RULE = "They pass although an expectation says that they fail. Update it with matgate expect."
# In the order of the reports.
_CHANGES: dict[str, tuple[Level, str]] = {
    "New failures": ("error", _FIX_OR_EXPECT),
    "Failures": ("error", _FIX_OR_EXPECT),
    "Unexpected passes": ("error", _DROP_RULE),
    "Failing in another way": (
        "error",
        f"They failed before too, so they did not just break. {_FIX_OR_EXPECT}",
    ),
    "Still failing": ("error", _FIX_OR_EXPECT),
    "Errors": ("warning", "The machine or matgate failed, so nothing is known about IREE. Run them again."),
    "Newly failing, as expected": (
        "warning",
        "They passed before. A rule expects their failure, so the run stays green.",
    ),
    "No longer run": ("warning", "They passed before. Check the runner's machine and the suites."),
    "Fixed": ("good", ""),
    "Removed from the suites": ("note", ""),
}


def run_sections(run: MergedRun, before: dict[Key, State]) -> list[ReportSection]:
    groups: dict[str, list[CauseGroup]] = defaultdict(list)
    for runner in run.runners:
        changed = defaultdict(list)
        for row in runner.rows:
            if title := _change(row, before.get((runner.label, row.case.id)), compared=bool(before)):
                changed[title].append(row)
        for title, rows in changed.items():
            causes = name_causes((row.case for row in rows), [row.case for row in runner.rows])
            alike = defaultdict(list)
            for row in rows:
                state = before.get((runner.label, row.case.id))
                since = state.since if state and title == "Still failing" else ""
                alike[_cause(row, state, causes[row.case.id]), since].append(row)
            groups[title] += [_case_group(cause, members, before) for (cause, _), members in alike.items()]
    if not run.problems:
        groups["Removed from the suites"] = _removed(run, before)
    return [
        ReportSection(title, level, advice, largest_first(groups[title]))
        for title, (level, advice) in _CHANGES.items()
        if groups[title]
    ]


def _change(row: Row, before: State | None, compared: bool) -> str | None:
    case = row.case
    if case.outcome == "fail":
        if not compared:
            return "Failures"
        if before and before.is_same_failure(case):
            return "Still failing"
        return "Failing in another way" if before and before.failed else "New failures"
    if case.outcome == "xfail":
        return "Newly failing, as expected" if before and before.rules_out(case.stage) else None
    if case.outcome == "xpass":
        return "Unexpected passes" if row.unexpected else "Fixed"
    if case.outcome == "error":
        return "Errors"
    if before and before.is_fixed_by(case):
        return "Fixed"
    if before and before.outcome == "pass" and case.outcome in ("skip", "compiled"):
        return "No longer run"
    return None


def _cause(row: Row, before: State | None, name: str) -> str:
    case = row.case
    if case.outcome == "xpass":
        return case.expectation
    if before and before.is_fixed_by(case):
        return _former_cause(before)
    return f"{case.stage or case.outcome}: {name}".removesuffix(": ")


def _former_cause(state: State) -> str:
    """The history keeps no numbers."""
    return f"{state.stage}: {state.cause.removesuffix(': N of N elements')}"


def _case_group(cause: str, rows: list[Row], before: dict[Key, State]) -> CauseGroup:
    # The smallest case is the quickest to run again, and the easiest to read.
    example = min(rows, key=lambda row: load_case(row.case.axes).tensor_bytes)
    case, runner = example.case, example.source.runner
    earlier = before.get((runner, case.id))
    commands, remarks = [rerun_command(example.source, case)], []
    if case.outcome == "xfail":
        remarks.append(f"The rule is {case.expectation}")
    if case.observed == "fail" and earlier:
        state = next_state(earlier, example)
        if earlier.is_same_failure(case):
            remarks.append(f"Failing since {state.since}.")
        elif earlier.failed:
            remarks.append(f"With {earlier.version} it failed at {_former_cause(earlier)}.")
        if state.good == state.bad and not example.source.iree.development:
            remarks.append("It passed with this very version, so suspect the machine, the suites or a race.")
        elif state.good not in ("", UNKNOWN, state.bad) and state.bad != UNKNOWN:
            remarks.append(f"It passed with {state.good}, and the next that was run, {state.bad}, failed.")
            commands.append(bisect_command(example.source, case, state.good, state.bad))
    return CauseGroup(
        runner=runner,
        cause=cause,
        ids=[case.id, *(row.case.id for row in rows if row is not example)],
        message=case.message,
        remark=" ".join(remarks),
        commands=tuple(commands),
    )


def _removed(run: MergedRun, before: dict[Key, State]) -> list[CauseGroup]:
    ids = defaultdict(list)
    for runner, case_id in sorted(before.keys() - {(row.source.runner, row.case.id) for row in run.rows}):
        ids[runner].append(case_id)
    return [CauseGroup(runner=runner, cause="not in this run", ids=gone) for runner, gone in ids.items()]


def largest_first(groups: list[CauseGroup]) -> list[CauseGroup]:
    return sorted(groups, key=lambda group: -len(group.ids))
