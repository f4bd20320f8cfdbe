import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from matgate.cli.options import (
    FOLDER,
    iree_options,
    no_expectations_option,
    out_option,
    run_settings,
    selection_options,
)
from matgate.cli.publishing import Publishing
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import UsageError
from matgate.settings import Settings


def _hold(out: Path, given: dict[str, Any]) -> AbstractContextManager[None]:
    from matgate.verdicts.recorder import output_folder

    return output_folder(out, continuing=bool(given.get("resume") or given.get("last_failed")))


@click.command("run", cls=Publishing, hold=_hold)
@selection_options
@iree_options
@run_settings
@click.option("--bundle", type=FOLDER, help="Run this bundle. No compiler is needed.")
@no_expectations_option
@click.option("--strict", is_flag=True, help="An unexpected pass fails on a dev build or a build folder too.")
@click.option("-x", "--exit-first", is_flag=True, help="Stop at the first unexpected result.")
@click.option("--last-failed", is_flag=True, help="What went wrong, or did not run, last time.")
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

    with show_progress() as progress:
        previous, was_last = None, False
        if resume or last_failed:
            previous, was_last = earlier.read_last_run(
                out, bool(selection.targets or selection.axes or bundle)
            )
        if last_failed and not previous:
            raise UsageError(f"--last-failed needs an earlier run, and {out} has none")
        recalled = previous if was_last else None
        if recalled and not bundle:
            selection, iree, settings = earlier.recall(recalled, selection, iree, settings)
        if previous and last_failed:
            selection = earlier.only_unsettled(previous, selection)
        judging = not no_expectations and (recalled is None or recalled.options.expectations)
        if bundle:
            workload = from_bundle(bundle, selection, iree, settings, judging, ("cases",))
        else:
            workload = from_suites(selection, iree, settings, judging, ("cases",))
        run, (cases, record) = workload.run, workload.sections["cases"]
        strict = strict or bool(recalled and recalled.options.strict)
        opening = run.opening(cases, record, expectations=judging, strict=strict)
        if previous and not last_failed and (was_last or not earlier.differences(previous, opening)):
            opening = earlier.resume(previous, opening, run.expectations)
        results = run.record(cases, out, opening, progress, exit_first)
    click.echo(summary(results))
    sys.exit(results.exit_code)
