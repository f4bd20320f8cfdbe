"""What needs a reader's attention: cases sorted by what changed, and grouped by cause."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from matgate.families.table import load_case
from matgate.records.gate import KINDS, Finding, Gate
from matgate.records.history import Key, State
from matgate.records.iree import UNKNOWN
from matgate.records.rerun import bisect_command, rerun_command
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
    "Still failing": ("error", _FIX_OR_EXPECT),
    "Errors": ("warning", "The machine or matgate failed, so nothing is known about IREE. Run them again."),
    "No longer run": ("warning", "They passed before. Check the runner's machine and the suites."),
    "Fixed": ("good", ""),
    "Removed from the suites": ("note", ""),
}
_EFFECTS: dict[str, tuple[str, Level, str]] = {
    "block": ("Blocks", "error", "Fix it in IREE, or waive it with a reason in the gate's policy."),
    "inconclusive": ("Inconclusive", "warning", "Remove the cause, and run the gate again."),
    "waived": ("Waived", "warning", ""),
    "good": ("Good news", "good", ""),
    "note": ("Note", "note", ""),
}


def run_sections(run: MergedRun, before: dict[Key, State]) -> list[ReportSection]:
    rows: dict[tuple[str, str, str, str], list[Row]] = defaultdict(list)
    for row in run.rows:
        state = before.get((row.source.runner, row.case.id))
        if title := _change(row, state, compared=bool(before)):
            since = state.since if state and title == "Still failing" else ""
            rows[title, row.source.runner, _cause(row, state), since].append(row)
    groups: dict[str, list[CauseGroup]] = defaultdict(list)
    for (title, _, cause, _), members in rows.items():
        groups[title].append(_case_group(cause, members, before))
    if not run.problems:
        groups["Removed from the suites"] = _removed(run, before)
    return [
        ReportSection(title, level, advice, _largest_first(groups[title]))
        for title, (level, advice) in _CHANGES.items()
        if groups[title]
    ]


def gate_sections(gate: Gate, run: MergedRun) -> list[ReportSection]:
    messages = {(row.source.runner, row.case.id): row.case.message for row in run.rows}
    findings: dict[tuple[str, str], dict[tuple[str, ...], list[Finding]]] = defaultdict(dict)
    for each in gate.findings:
        key = each.runner, each.cause or each.message, each.waiver
        findings[each.effect, KINDS[each.kind][1]].setdefault(key, []).append(each)
    sections = []
    for (effect, kind), by_cause in findings.items():
        groups = [
            CauseGroup(
                runner=runner,
                cause=cause,
                ids=[each.id for each in members if each.id],
                message=messages.get((runner, members[0].id), "") if members[0].cause else "",
                remark=waiver,
                commands=(members[0].rerun,) if members[0].rerun else (),
            )
            for (runner, cause, waiver), members in by_cause.items()
        ]
        prefix, level, advice = _EFFECTS[effect]
        sections.append(ReportSection(f"{prefix}: {kind}", level, advice, _largest_first(groups)))
    return sections


def _change(row: Row, before: State | None, compared: bool) -> str | None:
    case = row.case
    if case.outcome == "fail":
        if not compared:
            return "Failures"
        return "Still failing" if before and before.is_same_failure(case) else "New failures"
    if case.outcome == "xpass":
        return "Unexpected passes" if row.unexpected else "Fixed"
    if case.outcome == "error":
        return "Errors"
    if before and before.is_fixed_by(case):
        return "Fixed"
    if before and before.outcome == "pass" and case.outcome in ("skip", "compiled"):
        return "No longer run"
    return None


def _cause(row: Row, before: State | None) -> str:
    case = row.case
    if case.outcome == "xpass":
        return case.expectation
    if before and before.is_fixed_by(case):
        return f"{before.stage}: {before.cause}"
    return f"{case.stage or case.outcome}: {case.cause}".removesuffix(": ")


def _case_group(cause: str, rows: list[Row], before: dict[Key, State]) -> CauseGroup:
    # The smallest case is the quickest to run again, and the easiest to read.
    example = min(rows, key=lambda row: load_case(row.case.axes).tensor_bytes)
    case, runner = example.case, example.source.runner
    earlier = before.get((runner, case.id))
    commands, remarks = [rerun_command(example.source, case)], []
    if case.outcome == "fail" and earlier:
        state = next_state(earlier, example)
        if earlier.is_same_failure(case):
            remarks.append(f"Failing since {state.since}.")
        if state.good == state.bad and not example.source.iree.development:
            remarks.append("It passed with this very version, so suspect the machine, the suites or a race.")
        elif state.good not in ("", UNKNOWN, state.bad) and state.bad != UNKNOWN:
            remarks.append(f"Last good: {state.good}. First bad: {state.bad}.")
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


def _largest_first(groups: list[CauseGroup]) -> list[CauseGroup]:
    return sorted(groups, key=lambda group: -len(group.ids))
