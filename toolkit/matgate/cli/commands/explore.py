from __future__ import annotations

import random
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from matgate.cli.options import (
    FOLDER,
    iree_options,
    no_expectations_option,
    out_option,
    run_settings,
    runner_option,
    suites_option,
)
from matgate.cli.publishing import Publishing
from matgate.errors import decide
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import SILENT, Settings

if TYPE_CHECKING:
    from matgate.triage.explore import Discovery

FINDINGS_FILE = "explore.yaml"
_COMPILE_SECONDS = 20  # Its functions are small, and one that hangs must not use up the whole time.


@contextmanager
def _hold(out: Path, given: dict[str, Any]) -> Iterator[None]:
    from matgate.files import require_free, set_aside

    set_aside(out / FINDINGS_FILE)
    require_free(out / FINDINGS_FILE)
    yield


@click.command("explore", cls=Publishing, hold=_hold)
@runner_option
@suites_option
@iree_options
@run_settings
@click.option(
    "--minutes",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=5,
    show_default=True,
    help="For how long.",
)
@click.option("--seed", type=int, help="The same seed gives the same cases. Default: a new one.")
@no_expectations_option
@click.option("-x", "--exit-first", is_flag=True, help="Stop at the first finding.")
@click.option(
    "--bundle", type=FOLDER, help="Only compile, and write the cases as a bundle for another machine."
)
@out_option(purpose=f"Where to write {FINDINGS_FILE}, a suite of the findings.")
def command(
    runner: str,
    source: str | None,
    iree: IreeRequest,
    settings: Settings,
    minutes: float,
    seed: int | None,
    no_expectations: bool,
    exit_first: bool,
    bundle: Path | None,
    out: Path,
) -> None:
    """Try random cases, and print new failures as lines for a suite."""
    from matgate.bench.bundle import require_room_for_bundle
    from matgate.cases.folder import open_suites
    from matgate.files import write
    from matgate.reports.terminal import as_plain_text
    from matgate.streams import tell
    from matgate.triage.explore import Exploration
    from matgate.triage.suite_lines import discovery_headline, suite_of
    from matgate.workloads.assembling import assemble_bundle
    from matgate.workloads.sources import Order, compiling_run

    def announce(discovery: Discovery) -> None:
        result = discovery.failure.result
        tell(
            as_plain_text(
                f"after {time.monotonic() - started:.0f} s, {result.id}: {discovery_headline(discovery)}"
            )
        )

    settings = replace(settings, compile_timeout=settings.compile_timeout or _COMPILE_SECONDS)
    if bundle:
        require_room_for_bundle(bundle)
        settings = replace(settings, compile_only=True)
    order = Order(SelectionRequest(runner=runner), iree, settings, judging=not no_expectations)
    run = compiling_run(order, open_suites(source, settings.cache))
    seed = random.randrange(10**6) if seed is None else seed
    subject = f"{runner}, IREE {run.toolchain.info.compiler}, --seed {seed}"
    tell(f"exploring {subject}")
    started = time.monotonic()
    exploration = Exploration(run, minutes * 60, announce)
    outcomes = exploration.outcomes
    try:
        exploration.explore(seed, exit_first)
    finally:
        tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        lines = [f"# {subject}: {tally or 'no case finished'} in {time.monotonic() - started:.0f} s"]
        lines += suite_of(exploration.discoveries)
        text = as_plain_text("\n".join(lines))
        click.echo(text)
        write(out / FINDINGS_FILE, text + "\n")
    if bundle and exploration.runnable:
        ids = tuple(case.id for case in exploration.runnable)
        selection = SelectionRequest(targets=ids, runner=runner, source=source)
        assemble_bundle(Order(selection, iree, settings), bundle, SILENT)
        tell(f"{bundle}: {len(ids)} cases. Run them with: matgate run --bundle {shlex.quote(str(bundle))}")
    checked = outcomes["compiled" if settings.compile_only else "pass"]
    sys.exit(decide(checked=bool(checked), failed=bool(outcomes["fail"]), whole=not outcomes["error"]))
