import sys

import click

from matgate.cli.options import iree_options, run_settings, suites_option
from matgate.errors import decide
from matgate.requests import IreeRequest
from matgate.settings import Settings


@click.command("doctor")
@click.option(
    "--runner", "labels", multiple=True, help="A runner that must work. Default: try all, need cpu."
)
@suites_option
@iree_options
@run_settings
def command(labels: tuple[str, ...], source: str | None, iree: IreeRequest, settings: Settings) -> None:
    """Check the toolchain and the devices, with a tiny matmul on each."""
    from matgate.cases.folder import open_suites
    from matgate.packages.resolve import resolve_request
    from matgate.reports.terminal import as_plain_text
    from matgate.triage.doctor import examine

    folder = open_suites(source, settings.cache)
    needed = list(labels or ["cpu"])
    runners = [
        folder.runner(label) for label in (needed if labels or settings.device else folder.runner_labels)
    ]
    problems = 0
    for check in examine(lambda: resolve_request(iree, settings), runners, needed, settings):
        mark = "ok" if not check.advice else "PROBLEM" if check.needed else "note"
        problems += mark == "PROBLEM"
        click.echo(as_plain_text(f"{mark:8}{check.subject}: {check.found}"))
        if check.advice:
            click.echo(f"{'':8}{check.advice}.")
    click.echo(f"{'NOT READY' if problems else 'Ready'} for {', '.join(needed)}")
    sys.exit(decide(checked=bool(runners), failed=False, whole=not problems))
