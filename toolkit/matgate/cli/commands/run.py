import sys
from pathlib import Path

import click

from matgate.cli.options import (
    FOLDER,
    holding_out,
    iree_options,
    no_expectations_option,
    out_option,
    run_settings,
    selection_options,
)
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import UsageError
from matgate.settings import Settings


@click.command("run")
@holding_out
@selection_options
@iree_options
@run_settings
@click.option("--bundle", type=FOLDER, help="Run this bundle. No compiler is needed.")
@no_expectations_option
@click.option("--strict", is_flag=True, help="An unexpected pass fails on a dev build or a build folder too.")
@click.option("-x", "--exit-first", is_flag=True, help="Stop at the first unexpected result.")
@click.option("--last-failed", is_flag=True, help="Only what went wrong in the last run under --out.")
@click.option("--resume", is_flag=True, help="Finish the interrupted run under --out.")
@out_option()
def command(
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    bundle: Path | None,
    no_expectations: bool,
    strict: bool,
    exit_first: bool,
    last_failed: bool,
    resume: bool,
    out: Path,
) -> None:
    """Compile and run cases, and check every element.

    SUITE is a shipped suite's name or a file's path. The default is smoke.
    """
    from matgate.cli import earlier
    from matgate.cli.sources import from_bundle, from_suites
    from matgate.reports.terminal import show_progress, summary
    from matgate.verdicts.recorder import PREVIOUS_FILE

    with show_progress() as progress:
        previous = earlier.read_previous(out / PREVIOUS_FILE) if resume or last_failed else None
        if last_failed and not previous:
            raise UsageError(f"--last-failed needs an earlier run, and {out} has none")
        if previous and not bundle:
            selection, iree, settings = earlier.recall(previous, selection, iree, settings)
        if previous and last_failed:
            selection = earlier.only_unexpected(previous, selection)
        judging = not no_expectations and (previous is None or previous.options.expectations)
        if bundle:
            workload = from_bundle(bundle, selection, iree, settings, judging, ("cases",))
        else:
            workload = from_suites(selection, iree, settings, judging, ("cases",))
        run, (cases, record) = workload.run, workload.sections["cases"]
        opening = run.opening(
            record, expectations=judging, strict=strict or bool(previous and previous.options.strict)
        )
        if previous and not last_failed:
            opening = earlier.resume(previous, opening, run.expectations)
        results = run.record(cases, out, opening, progress, exit_first)
    click.echo(summary(results))
    sys.exit(results.exit_code)
