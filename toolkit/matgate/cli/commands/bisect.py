from pathlib import Path

import click

from matgate.cli.options import results_option, run_settings, selection_options
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import UsageError
from matgate.settings import Settings


@click.command("bisect")
@selection_options
@click.option("--good", required=True, metavar="SPEC", help="An IREE with which the case is right.")
@click.option("--bad", required=True, metavar="SPEC", help="An IREE with which it fails, or is slow.")
@click.option(
    "--to",
    "finest",
    type=click.Choice(["release", "night", "commit"]),
    default="commit",
    show_default=True,
    help="How far to narrow it.",
)
@run_settings
@results_option
def command(
    selection: SelectionRequest, good: str, bad: str, finest: str, settings: Settings, results: Path
) -> None:
    """Find the release, the night and the commit that broke a case or slowed it down.

    If --good is the newer of the two, find the one that fixed it.
    """
    from matgate.cli.named_cases import select_named
    from matgate.gate.policy import read_policy
    from matgate.packages.toolchain import Toolchain
    from matgate.pipeline import Run
    from matgate.reports.terminal import as_plain_text
    from matgate.triage.bisect import Bisection
    from matgate.triage.probes import choose_probe

    def resolve(spec: str) -> Toolchain:
        return IreeRequest(spec).resolve(settings)

    def say(line: str) -> None:
        click.echo(as_plain_text(line))

    selected = select_named(selection, settings.cache, results)
    case, *others = selected.cases
    if others:
        raise UsageError(
            f"bisect takes one case, not {len(selected.cases)}. Choose with --id, as in --id {case.id}"
        )
    at_good, at_bad = (Run(selected.runner, resolve(spec), settings) for spec in (good, bad))
    probe = choose_probe(case, at_good, at_bad, read_policy(selected.folder).slowdown, say)
    say(Bisection(at_good, at_bad, probe, resolve, say).narrow(finest))
