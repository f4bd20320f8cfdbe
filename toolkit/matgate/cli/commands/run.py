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
    stated,
)
from matgate.cli.publishing import Publishing
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


def _hold(out: Path, given: dict[str, Any]) -> AbstractContextManager[None]:
    from matgate.pipeline.recorder import output_folder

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

    SUITE is a shipped suite's name or a file's path. The default is smoke. FILE is an .mlir or .onnx file.
    """
    from matgate.reports.terminal import show_progress, summary
    from matgate.workloads.continuing import run_cases
    from matgate.workloads.sources import Order

    order = Order(selection, iree, settings, not no_expectations, bundle, stated())
    with show_progress() as progress:
        results = run_cases(
            order, out, progress, strict=strict, exit_first=exit_first, resume=resume, last_failed=last_failed
        )
    click.echo(summary(results))
    sys.exit(results.exit_code)
