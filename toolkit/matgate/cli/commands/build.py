from collections import Counter
from pathlib import Path

import click

from matgate.cli.options import build_settings, iree_options, out_option, selection_options
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("build")
@selection_options
@iree_options
@build_settings
@out_option(None, "The bundle's folder.")
def command(selection: SelectionRequest, iree: IreeRequest, settings: Settings, out: Path) -> None:
    """Compile into a bundle, to run on another machine.

    A function that fails to compile is recorded in the bundle, and judged when the bundle is run.
    """
    from matgate.bundles.build import build_bundle, clear_bundle
    from matgate.errors import NoVerdict
    from matgate.files import locked
    from matgate.reports.terminal import show_progress
    from matgate.verdicts.expectations import Expectations, read_rules

    with locked(out), show_progress() as progress:
        clear_bundle(out)
        selected = selection.select(settings.cache)
        toolchain = iree.resolve(settings, runtime=False)
        expectations = Expectations(
            read_rules(selected.folder, selected.runner.label), toolchain.info.compiler
        )
        entries = build_bundle(
            selected.cases,
            selected.runner,
            toolchain,
            settings,
            out,
            selection=selected.record,
            progress=progress,
            likely_to_fail=expectations.fails_to_compile,
        ).manifest.entries
    counts = Counter(entry.observed for entry in entries)
    click.echo(f"{out}: " + ", ".join(f"{count} {observed}" for observed, count in counts.items()))
    if error := next((entry for entry in entries if entry.observed == "error"), None):
        raise NoVerdict(f"{error.case.id}: {error.message}")
