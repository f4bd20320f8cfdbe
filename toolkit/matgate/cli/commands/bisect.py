from pathlib import Path

import click

from matgate.cli.options import results_option, run_settings, selection_options
from matgate.errors import UsageError
from matgate.requests import IreeRequest, SelectionRequest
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

    If --good is the newer of the two, find the one that fixed it. A file in a frontend's dialect is judged
    by the lowering of --good, unless it has a --reference or --expected values.
    """
    from matgate.cases.folder import open_suites
    from matgate.families.files import FileCase
    from matgate.gate.policy import read_policy
    from matgate.packages.resolve import resolve_request
    from matgate.packages.toolchain import Toolchain
    from matgate.pipeline.compiling import CompilingRun
    from matgate.reports.terminal import as_plain_text
    from matgate.triage.bisect import Bisection
    from matgate.triage.probes import choose_probe
    from matgate.workloads.named_cases import choose_named

    def resolve(spec: str) -> Toolchain:
        return resolve_request(IreeRequest(spec), settings)

    def say(line: str) -> None:
        click.echo(as_plain_text(line))

    folder = open_suites(selection.source, settings.cache)
    case, *others = choose_named(selection, folder, results)
    if others:
        raise UsageError(
            f"bisect takes one case, not {len(others) + 1}. Choose with --id, as in --id {case.id}"
        )
    if isinstance(case, FileCase):
        case = case.trusting(good)
    runner = folder.runner(selection.runner)
    at_good, at_bad = (CompilingRun(resolve(spec), settings, runner=runner) for spec in (good, bad))
    probe = choose_probe(case, at_good, at_bad, read_policy(folder).slowdown, say)
    say(Bisection(at_good, at_bad, probe, resolve, say).narrow(finest))
