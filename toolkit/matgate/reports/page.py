"""One HTML page that needs no other file and no network."""

import base64
import gzip
from collections import Counter, defaultdict
from typing import get_args

import msgspec

from matgate.families.table import load_case
from matgate.records.observation import Stage
from matgate.records.rerun import rerun_command
from matgate.records.results import Outcome
from matgate.reports import plots
from matgate.reports.causes import short_headline
from matgate.reports.merge import MergedRun, Row
from matgate.reports.overview import Overview
from matgate.reports.speeds import as_factor
from matgate.reports.templating import templates

# Messages are most of the data. They are packed in chunks, and the page unpacks one when a case is opened.
_CHUNK = 500
_ORDER = ("fail", "xpass", "error", "xfail", "skip", "pass", "compiled")
_LEGEND = {
    "pass": "Every element is right.",
    "fail": "IREE got it wrong, and no rule expects that.",
    "xfail": "IREE got it wrong, as a rule expects.",
    "xpass": "It passed, although a rule expects it to fail.",
    "compiled": "It compiled, and was not run.",
    "skip": "It does not apply to this IREE or this target.",
    "error": "Nothing is known: the machine or matgate failed, or there is no reference.",
}


def page(overview: Overview) -> str:
    environment = templates(autoescape=True)
    environment.filters["duration"] = plots.duration
    environment.filters["factor"] = as_factor
    rows = sorted(overview.run.rows, key=lambda row: _ORDER.index(row.case.outcome))
    return environment.get_template("page.html").render(
        overview=overview,
        outcomes=get_args(Outcome),
        stages=get_args(Stage),
        matrix=_support_matrix(overview.run),
        trends=plots.outcome_trends(overview.history),
        legend=_LEGEND,
        data={"cases": _cases(overview, rows), "chunk": _CHUNK, "details": _packed_details(overview, rows)},
    )


def _support_matrix(run: MergedRun) -> dict[str, dict[str, tuple[str, str]]]:
    """By kind of case and runner: a style and a text."""
    outcomes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for case, source in run.rows:
        outcomes[load_case(case.axes).kind][source.runner][case.outcome] += 1
    return {
        kind: {runner: _cell(counts) for runner, counts in outcomes[kind].items()}
        for kind in sorted(outcomes, key=lambda kind: kind.rpartition(" "))
    }


def _cell(counts: Counter[str]) -> tuple[str, str]:
    """Its style goes by what was observed, whatever was expected."""
    shown = [outcome for outcome in get_args(Outcome) if counts[outcome]]
    text = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in shown)
    if counts["fail"] or counts["xfail"]:
        return "partly" if counts["pass"] or counts["xpass"] or counts["compiled"] else "fail", text
    return "error" if counts["error"] else shown[0].removeprefix("x"), text


def _cases(overview: Overview, rows: list[Row]) -> list[list[str]]:
    changes = {
        (group.runner, case_id): section.title
        for section in reversed(overview.sections)
        for group in section.groups
        for case_id in group.ids
    }
    return [
        [
            case.id,
            source.runner,
            load_case(case.axes).kind,
            case.outcome,
            case.stage or "",
            changes.get((source.runner, case.id), ""),
            short_headline(case),
        ]
        for case, source in rows
    ]


def _packed_details(overview: Overview, rows: list[Row]) -> list[str]:
    findings = {
        (each.runner, each.id): each.message for each in (overview.gate.findings if overview.gate else ())
    }
    chunks = []
    for start in range(0, len(rows), _CHUNK):
        details = [
            [
                case.message,
                case.expectation,
                rerun_command(source, case),
                case.mismatch,
                findings.get((source.runner, case.id)),
            ]
            for case, source in rows[start : start + _CHUNK]
        ]
        chunks.append(base64.b64encode(gzip.compress(msgspec.json.encode(details), 6, mtime=0)).decode())
    return chunks
