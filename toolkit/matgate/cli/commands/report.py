"""`matgate report`: one verdict, summary and page from the results of several runners and shards."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from matgate.cli.options import out_option
from matgate.cli.publishing import Publishing

_PATH = click.Path(path_type=Path)


def _hold(out: Path, given: dict[str, Any]) -> AbstractContextManager[None]:
    from matgate.reports.publish import report_folder

    return report_folder(out)


@click.command("report", cls=Publishing, hold=_hold)
@click.argument("results", nargs=-1, required=True, type=_PATH)
@out_option("matgate-out/report", "Where to write report.html, summary.md and history.json.")
@click.option("--runner", "runners", multiple=True, metavar="LABEL", help="A runner that must have results.")
@click.option("--earlier", multiple=True, type=_PATH, metavar="DIR", help="The results of an earlier run.")
@click.option("--history", type=_PATH, metavar="FILE", help="The history.json of the report before this one.")
def command(
    results: tuple[Path, ...],
    out: Path,
    runners: tuple[str, ...],
    earlier: tuple[Path, ...],
    history: Path | None,
) -> None:
    """Merge results into one verdict, a summary and a page.

    RESULTS are results files, folders to search for them, or a gate's folder.
    """
    from matgate.reports.collect import collect
    from matgate.reports.overview import make_overview, read_earlier
    from matgate.reports.publish import publish

    overview = make_overview(collect(results), read_earlier(history, earlier), runners)
    publish(overview, out)
    sys.exit(overview.exit_code)
