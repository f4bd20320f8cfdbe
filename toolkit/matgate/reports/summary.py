"""The step summary and the annotations, within GitHub's limits however much has failed."""

import re
from typing import get_args

from matgate.records.results import Outcome
from matgate.reports.actions import annotation, clip
from matgate.reports.gate_summary import BENCHMARK_HEADINGS, benchmark_row
from matgate.reports.overview import Overview
from matgate.reports.plots import duration
from matgate.reports.sections import CauseGroup, ReportSection
from matgate.reports.speeds import as_factor
from matgate.reports.templating import templates

# GitHub drops a larger summary without a word, and shows no more annotations of one level for a step.
SUMMARY_BYTES = 1024 * 1024
ANNOTATIONS = 10


class _Markdown(str):
    """Needs no more escaping."""


def step_summary(overview: Overview) -> str:
    environment = templates(finalize=_escape)
    environment.filters.update(code=_code_span, block=_code_block, duration=duration, factor=as_factor)
    template = environment.get_template("summary.md")
    benchmarks = list(map(benchmark_row, overview.gate.benchmarks)) if overview.gate else []
    for shown in (15, 5, 1):
        text = template.render(
            overview=overview,
            outcomes=get_args(Outcome),
            shown=shown,
            headings=BENCHMARK_HEADINGS,
            benchmarks=benchmarks,
        )
        if len(text.encode()) <= SUMMARY_BYTES:
            break
    return text


def annotations(overview: Overview) -> list[str]:
    verdict = "\n".join([overview.headline, *overview.reasons, *overview.remarks])
    title = f"{overview.verdict}: {overview.subject}"
    lines = [annotation("notice" if overview.verdict == "pass" else "error", title, verdict)]
    for level in ("error", "warning"):
        sections = [section for section in overview.sections if section.level == level]
        groups = [(section, group) for section in sections for group in section.groups]
        lines += [annotation(level, *_describe(*each)) for each in groups[: ANNOTATIONS - 1]]
    return lines


def _describe(section: ReportSection, group: CauseGroup) -> tuple[str, str]:
    where = f" on {group.runner}" if group.runner else ""
    cases = f"Cases: {len(group.ids):,}, such as {group.ids[0]}" if group.ids else ""
    return section.title + where, "\n".join(filter(None, [group.cause, cases, group.remark, *group.commands]))


def _escape(value: object) -> str:
    if isinstance(value, _Markdown):
        return value
    return re.sub(r"[\\`*_\[\]<>&|~$#!@]|:(?=\S)", lambda found: f"&#{ord(found[0])};", _one_line(str(value)))


def _code_span(text: str) -> _Markdown:
    text = _one_line(text)
    ticks = fence(text, 1)
    return _Markdown(f"{ticks} {text} {ticks}")


def _code_block(text: str) -> _Markdown:
    text = clip(text, 3000)
    ticks = fence(text, 3)
    return _Markdown(f"{ticks}text\n{text}\n{ticks}")


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), 500)


def fence(text: str, shortest: int) -> str:
    """Longer than any run of backticks in the text, so that the text cannot close it."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
