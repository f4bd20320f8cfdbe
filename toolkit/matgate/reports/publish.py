"""Writing a report's files, and handing it to the terminal and to GitHub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from matgate.errors import NoVerdict
from matgate.files import discard, require_free, set_aside, write, write_json
from matgate.records.gate import Gate
from matgate.records.history import HISTORY_FILE, History, read_history
from matgate.reports import actions
from matgate.reports.collect import Collected, gated_results
from matgate.reports.overview import Overview, make_overview
from matgate.reports.page import page
from matgate.reports.summary import annotations, step_summary
from matgate.reports.terminal import as_plain_text

PAGE_FILE = "report.html"
SUMMARY_FILE = "summary.md"
_CAUSES_SHOWN = 10


@contextmanager
def report_folder(out: Path) -> Iterator[None]:
    """So that an earlier report cannot pass for this one, should this one fail."""
    discard(out / PAGE_FILE)
    discard(out / SUMMARY_FILE)
    require_free(out / PAGE_FILE, out / SUMMARY_FILE, out / HISTORY_FILE)
    yield


def _write_history(path: Path, history: History) -> None:
    """A history of several runs that this one does not continue cannot be made again, so it is kept."""
    try:
        points = read_history(path).points if path.exists() else []
        is_lost = len(points) > 1 and points[-1] not in history.points
    except NoVerdict:
        is_lost = True
    if is_lost:
        set_aside(path)
    write_json(path, history)


def publish(overview: Overview, out: Path) -> None:
    summary = step_summary(overview)
    write(out / SUMMARY_FILE, summary)
    write(out / PAGE_FILE, page(overview))
    _write_history(out / HISTORY_FILE, overview.history)
    click.echo(as_plain_text("\n".join([*_plain_lines(overview), f"The page: {out / PAGE_FILE}"])))
    if actions.in_actions():
        click.echo("\n".join(annotations(overview)))
    actions.add_summary(summary)
    actions.set_output("verdict", overview.verdict)


def publish_gate(gate: Gate, folders: Sequence[Path], out: Path) -> Path:
    """Gives the page. `folders` hold the parts that the gate was decided from."""
    overview = make_overview(Collected(gate=gate, gated=gated_results(folders)), History())
    summary = step_summary(overview)
    write(out / SUMMARY_FILE, summary)
    write(out / PAGE_FILE, page(overview))
    actions.add_summary(summary)
    return out / PAGE_FILE


def _plain_lines(overview: Overview) -> list[str]:
    lines = []
    for section in overview.sections:
        lines.append(f"{section.title} ({section.size})")
        for group in section.groups[:_CAUSES_SHOWN]:
            lines.append(f"  {len(group.ids) or 1} on {group.runner or 'all runners'}: {group.cause}")
            if section.level == "error":
                lines += [f"    {line}" for line in (group.remark, *group.commands) if line]
        if hidden := section.groups[_CAUSES_SHOWN:]:
            lines.append(f"  and {len(hidden)} more causes")
    lines.append(f"{overview.verdict}: {overview.subject}. {overview.headline}")
    return lines + [f"  {line}" for line in (*overview.reasons, *overview.remarks)]
