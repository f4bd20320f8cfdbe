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
from matgate.reports.merge import MergedRun, Row
from matgate.reports.overview import Overview
from matgate.reports.templating import templates

# Messages are most of the data. They are packed in chunks, and the page unpacks one when a case is opened.
_CHUNK = 500
_ORDER = ("fail", "xpass", "error", "xfail", "skip", "pass", "compiled")


def page(overview: Overview) -> str:
    environment = templates(autoescape=True)
    environment.filters["duration"] = plots.duration
    rows = sorted(overview.run.rows, key=lambda row: _ORDER.index(row.case.outcome))
    return environment.get_template("page.html").render(
        overview=overview,
        outcomes=get_args(Outcome),
        stages=get_args(Stage),
        matrix=_support_matrix(overview.run),
        trends=plots.outcome_trends(overview.history),
        speeds=[plots.speed_plot(each, overview.history) for each in overview.benchmarks],
        data={"cases": _cases(overview, rows), "chunk": _CHUNK, "details": _packed_details(rows)},
    )


def _support_matrix(run: MergedRun) -> dict[str, dict[str, tuple[str, str]]]:
    """By kind of case and runner: a style and a text. It shows what was observed, whatever was expected."""
    observed: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for case, source in run.rows:
        observed[load_case(case.axes).kind][source.runner][case.observed] += 1
    return {
        kind: {runner: _cell(counts) for runner, counts in observed[kind].items()}
        for kind in sorted(observed, key=lambda kind: kind.rpartition(" "))
    }


def _cell(counts: Counter[str]) -> tuple[str, str]:
    shown = [outcome for outcome in get_args(Outcome) if counts[outcome]]
    text = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in shown)
    if counts["fail"]:
        return "partly" if counts["pass"] or counts["compiled"] else "fail", text
    return "error" if counts["error"] else shown[0], text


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
            case.cause if case.message else "",
        ]
        for case, source in rows
    ]


def _packed_details(rows: list[Row]) -> list[str]:
    chunks = []
    for start in range(0, len(rows), _CHUNK):
        details = [
            [case.message, case.expectation, rerun_command(source, case), case.mismatch]
            for case, source in rows[start : start + _CHUNK]
        ]
        chunks.append(base64.b64encode(gzip.compress(msgspec.json.encode(details), 6, mtime=0)).decode())
    return chunks
