import shlex
import sys
from pathlib import Path

import click

from matgate.cli.options import FOLDER, iree_options, results_option, run_settings, selection_options
from matgate.errors import ExitCode
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("repro")
@selection_options
@iree_options
@run_settings
@results_option
@click.option("--shrink", "shrinking", is_flag=True, help="First find the simplest case that fails alike.")
@click.option(
    "--shrink-seconds", type=click.FloatRange(0), default=90, show_default=True, help="The time for that."
)
@click.option("--out", type=FOLDER, help="The folder to write. Default: matgate-out/repro/CASE_ID.")
def command(
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    results: Path,
    shrinking: bool,
    shrink_seconds: float,
    out: Path | None,
) -> None:
    """Write a bug report, and a script that shows a failure with IREE's tools alone.

    Of several cases, the smallest that fails is taken.
    """
    from matgate.cases.folder import open_suites
    from matgate.reports.terminal import as_plain_text
    from matgate.streams import tell
    from matgate.triage.repro import REPORT, find_failure, unused_folder, write_repro
    from matgate.triage.script import SCRIPT
    from matgate.triage.shrink import shrink
    from matgate.workloads.named_cases import choose_named
    from matgate.workloads.sources import Order, compiling_run

    folder = open_suites(selection.source, settings.cache)
    cases = choose_named(selection, folder, results)
    failure = find_failure(compiling_run(Order(selection, iree, settings, judging=False), folder), cases)
    original = failure.case
    if shrinking:
        tell(f"shrinking {original.id}")
        failure, finished = shrink(failure, shrink_seconds)
        if not finished:
            tell("shrinking ran out of time. --shrink-seconds gives it more")
    result = failure.result
    out = out or unused_folder(Path("matgate-out", "repro"), result.id)
    trial = write_repro(failure, original, out, shrinking=shrinking)
    click.echo(as_plain_text(f"FAIL at {result.stage}: {result.id}\n{trial.finding or result.message}\n"))
    click.echo(f"The report is {out / REPORT}\nTo see it fail: sh {shlex.quote(str(out / SCRIPT))}")
    if trial.doubt:
        click.echo(as_plain_text(trial.doubt))
        sys.exit(ExitCode.NO_VERDICT)
