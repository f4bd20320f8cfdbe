"""A gate's findings as sections of a report."""

from collections import defaultdict

from matgate.families.table import load_case
from matgate.records.gate import KINDS, Finding, Gate
from matgate.records.results import CaseResult
from matgate.reports.causes import name_causes
from matgate.reports.gate_advice import waiver_for
from matgate.reports.merge import MergedRun
from matgate.reports.sections import CauseGroup, Level, ReportSection, largest_first

_EFFECTS: dict[str, tuple[str, Level, str]] = {
    "block": ("Blocks", "error", "Fix it in IREE, or waive it with a reason in the gate's policy."),
    "inconclusive": ("Inconclusive", "warning", "Remove the cause, and run the gate again."),
    "waived": ("Waived", "warning", "These do not block."),
    "good": ("Good news", "good", "These do not block."),
    "note": ("Note", "note", "These do not block."),
}


def gate_sections(gate: Gate, run: MergedRun) -> list[ReportSection]:
    cases = {runner.label: {row.case.id: row.case for row in runner.rows} for runner in run.runners}
    findings: dict[tuple[str, str], dict[str, list[Finding]]] = defaultdict(dict)
    for each in gate.findings:
        findings[each.effect, KINDS[each.kind][1]].setdefault(each.runner, []).append(each)
    sections = []
    for (effect, kind), by_runner in findings.items():
        groups = [group for runner, its in by_runner.items() for group in _groups(its, cases.get(runner, {}))]
        prefix, level, advice = _EFFECTS[effect]
        sections.append(ReportSection(f"{prefix}: {kind}", level, advice, largest_first(groups)))
    return sections


def _groups(findings: list[Finding], cases: dict[str, CaseResult]) -> list[CauseGroup]:
    """Of one runner."""
    failures = {each.id: cases[each.id] for each in findings if each.cause and each.id in cases}
    names = name_causes(failures.values(), list(cases.values()))
    alike = defaultdict(list)
    for each in findings:
        if each.id in failures:
            cause = f"{failures[each.id].stage}: {names[each.id]}"
        else:
            cause = (
                "it failed with the baseline"
                if each.kind == "fixed"
                else ": ".join(filter(None, [each.id, each.message]))
            )
        alike[cause, each.waiver].append(each)
    groups = []
    for (cause, waiver), members in alike.items():
        members.sort(key=lambda each: load_case(cases[each.id].axes).tensor_bytes if each.id in cases else 0)
        example = members[0]
        groups.append(
            CauseGroup(
                runner=example.runner,
                cause=cause,
                ids=[each.id for each in members if each.id],
                message=failures[example.id].message if example.id in failures else "",
                remark=waiver,
                commands=tuple(filter(None, [example.rerun, example.bisect])),
                notes={each.id: each.message for each in members if each.id and each.message not in cause},
                waiver=waiver_for(example) if example.effect == "block" else "",
            )
        )
    return groups
