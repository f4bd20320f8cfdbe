from collections import Counter
from pathlib import Path

import click

from matgate.cli.options import bundle_settings, iree_options, out_option, selection_options
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("build")
@selection_options
@iree_options
@bundle_settings
@out_option(None, "The bundle's folder.")
def command(selection: SelectionRequest, iree: IreeRequest, settings: Settings, out: Path) -> None:
    """Compile cases and benchmarks into a bundle, to run on another machine.

    A function that fails to compile is recorded in the bundle, and judged when the bundle is run.
    """
    from matgate.errors import NoVerdict
    from matgate.reports.terminal import show_progress
    from matgate.workloads.assembling import assemble_bundle
    from matgate.workloads.sources import Order

    with show_progress() as progress:
        built = assemble_bundle(Order(selection, iree, settings), out, progress)
    for section, bundle in built.items():
        counts = Counter(entry.compiling.observed for entry in bundle.manifest.entries)
        tally = ", ".join(f"{count} {observed}" for observed, count in counts.items()) or "none in this shard"
        click.echo(f"{out}: {tally}" if section == "cases" else f"{out}: benchmarks: {tally}")
    for entry in (entry for bundle in built.values() for entry in bundle.manifest.entries):
        if entry.compiling.observed == "error":
            raise NoVerdict(f"{entry.id}: {entry.compiling.message}")
