"""Writing a report's files, and handing it to the terminal and to GitHub."""

from pathlib import Path

import click

from matgate.files import write_atomically, write_json
from matgate.reports import actions
from matgate.reports.history import HISTORY_FILE
from matgate.reports.overview import Overview
from matgate.reports.page import page
from matgate.reports.summary import annotations, step_summary
from matgate.reports.terminal import as_plain_text

PAGE_FILE = "report.html"
SUMMARY_FILE = "summary.md"
_CAUSES_SHOWN = 10


def remove_stale(out: Path) -> None:
    """So that an earlier report cannot pass for this one, should this one fail."""
    for name in (PAGE_FILE, SUMMARY_FILE):
        (out / name).unlink(missing_ok=True)


def publish(overview: Overview, out: Path) -> None:
    summary = step_summary(overview)
    write_atomically(out / SUMMARY_FILE, summary)
    write_atomically(out / PAGE_FILE, page(overview))
    write_json(out / HISTORY_FILE, overview.history)
    click.echo(as_plain_text("\n".join([*_plain_lines(overview), f"The page: {out / PAGE_FILE}"])))
    if actions.in_actions():
        click.echo("\n".join(annotations(overview)))
    actions.add_summary(summary)
    actions.set_output("verdict", overview.verdict)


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
    return lines + [f"  {reason}" for reason in overview.reasons]
