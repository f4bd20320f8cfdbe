from pathlib import Path

import click

from matgate.cli.options import build_settings, iree_options, out_option, selection_options
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings


@click.command("generate")
@selection_options
@iree_options
@build_settings
@out_option("matgate-out/mlir", "Where to write the MLIR.")
def command(selection: SelectionRequest, iree: IreeRequest, settings: Settings, out: Path) -> None:
    """Write each case's MLIR to a file.

    A file is named after its case, and starts with the command that compiles it.
    """
    from matgate.bundles.sources import write_sources
    from matgate.workloads.sources import Order, from_suites

    workload = from_suites(Order(selection, iree, settings, judging=False), ["cases"], runtime=False)
    cases, _ = workload.sections["cases"]
    click.echo(f"wrote {write_sources(workload.run.builder, cases, out)} files to {out}")
