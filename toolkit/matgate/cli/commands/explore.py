from __future__ import annotations

import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from matgate.cli.options import (
    iree_options,
    no_expectations_option,
    out_option,
    run_settings,
    runner_option,
    suites_option,
)
from matgate.cli.publishing import Publishing
from matgate.cli.requests import IreeRequest
from matgate.errors import decide
from matgate.settings import Settings

if TYPE_CHECKING:
    from matgate.triage.explore import Finding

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
    out: Path,
) -> None:
    """Try random cases, and print new failures as lines for a suite."""
    from matgate.cases.folder import open_suites
    from matgate.files import write
    from matgate.pipeline import Run
    from matgate.reports.terminal import as_plain_text
    from matgate.streams import tell
    from matgate.triage.explore import Exploration
    from matgate.verdicts.expectations import Expectations, read_rules

    def announce(finding: Finding) -> None:
        result = finding.failure.result
        tell(as_plain_text(f"after {time.monotonic() - started:.0f} s, {result.id}: {_headline(finding)}"))

    settings = replace(settings, compile_timeout=settings.compile_timeout or _COMPILE_SECONDS)
    folder = open_suites(source, settings.cache)
    target = folder.runner(runner)
    rules = [] if no_expectations else read_rules(folder, runner)
    toolchain = iree.resolve(settings)
    seed = random.randrange(10**6) if seed is None else seed
    subject = f"{runner}, IREE {toolchain.info.compiler}, --seed {seed}"
    tell(f"exploring {subject}")
    started = time.monotonic()
    run = Run(target, toolchain, settings, Expectations(rules, toolchain.info.compiler))
    exploration = Exploration(run, target, minutes * 60, announce)
    outcomes = exploration.outcomes
    try:
        exploration.explore(seed, exit_first)
    finally:
        tally = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        lines = [f"# {subject}: {tally or 'no case finished'} in {time.monotonic() - started:.0f} s"]
        lines += _suite(exploration.findings)
        text = as_plain_text("\n".join(lines))
        click.echo(text)
        write(out / FINDINGS_FILE, text + "\n")
    checked = outcomes["compiled" if settings.compile_only else "pass"]
    sys.exit(decide(checked=bool(checked), failed=bool(outcomes["fail"]), whole=not outcomes["error"]))


def _headline(finding: Finding) -> str:
    result = finding.failure.result
    what = f"fails at {result.stage}" if result.stage else "an error of the machine or of matgate"
    return f"{what}: {' '.join(result.message.splitlines()[:1])}"


def _suite(findings: list[Finding]) -> list[str]:
    from matgate.triage.suite_lines import suite_line

    lines = ["cases:"] if findings else ["# Nothing new was found."]
    for finding in sorted(findings, key=lambda finding: not finding.is_silent):
        failure = finding.failure
        note = f"{finding.count} like it" + ("" if finding.shrunk else ", not fully shrunk")
        lines.append(f"  # {failure.result.id} ({note}) {_headline(finding)}")
        lines.append(f"  {suite_line(failure.result.axes, failure.run.settings.flags)}")
    return lines
