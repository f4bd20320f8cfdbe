import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
from matgate.errors import ExitCode, UsageError, decide
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@contextmanager
def _hold(out: Path, given: dict[str, Any]) -> Iterator[None]:
    from matgate.files import require_free
    from matgate.pipeline.recorder import output_folder
    from matgate.records.benchmarks import BENCHMARKS_FILE, EXPORT_FILE

    with output_folder(out):
        require_free(out / BENCHMARKS_FILE, out / EXPORT_FILE)
        yield


@click.command("bench", cls=Publishing, hold=_hold)
@selection_options
@iree_options
@run_settings
@click.option("--bundle", type=FOLDER, help="Time this bundle's benchmarks. No compiler is needed.")
@click.option("--against", metavar="SPEC", help="Time each in pairs with this IREE, and give their ratio.")
@click.option("--against-bundle", type=FOLDER, help="Likewise, with --bundle.")
@no_expectations_option
@click.option(
    "--samples",
    type=click.IntRange(2),
    default=9,
    show_default=True,
    help="Samples for each time, each from another process.",
)
@out_option("matgate-out/bench")
def command(
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    bundle: Path | None,
    against: str | None,
    against_bundle: Path | None,
    no_expectations: bool,
    samples: int,
    out: Path,
) -> None:
    """Verify benchmarks, and then time them.

    SUITE is a shipped suite's name or a file's path. The default is benchmarks.
    """
    from matgate.records.benchmarks import why_untimed
    from matgate.reports.benchmark_table import benchmark_table
    from matgate.reports.terminal import as_plain_text, show_progress, summary, totals
    from matgate.workloads.benchmarking import run_benchmarks
    from matgate.workloads.sources import Order

    order = Order(selection, iree, settings, not no_expectations, bundle, stated())
    if (against and bundle) or (against_bundle and not bundle):
        raise UsageError("--against-bundle goes with --bundle, and --against goes without")
    other = None
    if against or against_bundle:
        other = Order(selection, IreeRequest(against or ""), settings, judging=False, bundle=against_bundle)
    with show_progress() as progress:
        results, benchmarks = run_benchmarks(order, samples, out, progress, other)

    click.echo(benchmark_table(benchmarks))
    problem = why_untimed(results, benchmarks)
    code = decide(
        checked=True,
        failed=results.exit_code == ExitCode.FAILED,
        whole=not problem and not results.why_no_verdict,
    )
    if code == results.exit_code:
        click.echo(summary(results))
    else:
        click.echo(as_plain_text(f"{totals(results)}\nNO VERDICT: {problem}"))
    sys.exit(code)
