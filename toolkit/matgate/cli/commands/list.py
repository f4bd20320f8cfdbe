from pathlib import Path

import click

from matgate.cli.options import cache_option, iree_options, selection_options
from matgate.requests import IreeRequest, SelectionRequest


@click.command("list")
@selection_options
@iree_options
@cache_option
@click.option("--benchmarks", is_flag=True, help="List the benchmarks, not the cases.")
def command(selection: SelectionRequest, iree: IreeRequest, cache: Path | None, benchmarks: bool) -> None:
    """Print the selected cases, one id a line.

    They are the same for every IREE: one that a version cannot take is a skip when it is run.
    """
    from matgate.cases.choosing import choose_cases
    from matgate.cases.folder import open_suites

    sections = choose_cases(
        selection, open_suites(selection.source, cache), ["benchmarks" if benchmarks else "cases"]
    )
    [(cases, _)] = sections.values()
    click.echo("\n".join(case.id for case in cases))
