"""`matgate job`: one job of a plan, in a workflow or on a laptop."""

import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from matgate.errors import ExitCode, NoVerdict, UsageError, unknown_name


@click.command("job")
@click.argument("name")
@click.option(
    "--plan",
    type=click.Path(path_type=Path),
    default="matgate-out/plan.json",
    show_default=True,
    metavar="FILE",
)
def command(name: str, plan: Path) -> None:
    """Do one of the jobs that `matgate plan` listed."""
    from matgate.gate.decision import why_to_repeat
    from matgate.records.plan import read_plan
    from matgate.reports.actions import commands_stopped
    from matgate.reports.terminal import as_plain_text

    jobs = {job.name: job for job in read_plan(plan).jobs}
    if name not in jobs:
        raise UsageError(unknown_name("job", name, jobs))
    for each in jobs[name].commands:
        # Only the report has something to say to GitHub.
        is_report = each.arguments[0] == "report"
        environment = os.environ | ({} if is_report else {"GITHUB_STEP_SUMMARY": ""})
        with nullcontext() if is_report else commands_stopped():
            click.echo(str(each))
            # -P, because the current folder is the caller's checkout, and nothing in it is ours to import.
            code = subprocess.call([sys.executable, "-P", "-m", "matgate", *each.arguments], env=environment)
        if code not in each.accepted:
            sys.exit(code if code > 0 else ExitCode.NO_VERDICT)
        if each.part and (problem := why_to_repeat(Path(each.part))):
            raise NoVerdict(as_plain_text(f"this part of the gate needs to be run again: {problem}"))
