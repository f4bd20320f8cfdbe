import sys
import tempfile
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
from matgate.errors import ExitCode
from matgate.settings import Settings


@click.command("bench")
@holding_out
@selection_options
@iree_options
@run_settings
@click.option("--bundle", type=FOLDER, help="Time this bundle's benchmarks. No compiler is needed.")
@no_expectations_option
@click.option(
    "--samples", type=click.IntRange(2), default=9, show_default=True, help="Fresh processes for each time."
)
@out_option("matgate-out/bench")
def command(
    selection: SelectionRequest,
    iree: IreeRequest,
    settings: Settings,
    bundle: Path | None,
    no_expectations: bool,
    samples: int,
    out: Path,
) -> None:
    """Verify benchmarks, and then time them.

    SUITE is a shipped suite's name or a file's path. The default is benchmarks.
    """
    from matgate.bench.measure import measure
    from matgate.bench.subject import Subject
    from matgate.cli.sources import from_bundle, from_suites
    from matgate.reports.benchmark_table import benchmark_table
    from matgate.reports.terminal import as_plain_text, show_progress, summary, totals

    judging = not no_expectations
    with show_progress() as progress, tempfile.TemporaryDirectory(prefix="matgate-") as name:
        if bundle:
            workload = from_bundle(bundle, selection, iree, settings, judging, ("benchmarks",))
        else:
            workload = from_suites(selection, iree, settings, judging, ("benchmarks",))
        subject = Subject(workload.run, workload.built_benchmarks(Path(name), 1, progress))
        cases, record = workload.sections["benchmarks"]
        opening = subject.verifier.opening(record, expectations=judging)
        results = subject.verifier.record(cases, out, opening, progress)
        benchmarks = measure(subject, results, samples, out, progress)

    click.echo(benchmark_table(benchmarks))
    unfinished = benchmarks.has_errors or not (benchmarks.timed or settings.compile_only)
    if results.exit_code == ExitCode.OK and unfinished:
        problem = "some benchmarks could not be timed" if benchmarks.has_errors else "nothing was timed"
        click.echo(as_plain_text(f"{totals(results)}\nNO VERDICT: {problem}"))
        sys.exit(ExitCode.NO_VERDICT)
    click.echo(summary(results))
    sys.exit(results.exit_code)
