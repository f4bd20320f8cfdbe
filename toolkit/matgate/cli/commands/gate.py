import os
import sys
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from matgate.cli.options import FOLDER, Decorator, out_option, run_settings, selection_options, stated
from matgate.cli.publishing import Publishing
from matgate.errors import UsageError, unknown_name
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings

# With --from nothing is selected and nothing is run, so any other option would be ignored in silence.
_GO_WITH_FROM = ("stored", "targets", "must_run", "must_compile", "policy_file", "source", "cache", "out")


def _hold(out: Path, given: dict[str, Any]) -> AbstractContextManager[None]:
    from matgate.gate.running import gate_folder

    return gate_folder(out, running=not given.get("stored"))


def _side_flag_option(side: str) -> Decorator:
    from matgate.cases.flags import parse_flag

    purpose = f"A compiler flag for the {side} alone. Repeatable."
    return click.option(f"--{side}-flag", type=parse_flag, metavar="FLAG", multiple=True, help=purpose)


@click.command("gate", cls=Publishing, hold=_hold)
@click.option("--baseline", metavar="SPEC", help="The IREE to compare with, written as for --iree.")
@click.option("--candidate", metavar="SPEC", help="The IREE to decide on.")
@click.option("--baseline-bundle", type=FOLDER, help="In place of --baseline. No compiler is needed.")
@click.option("--candidate-bundle", type=FOLDER, help="In place of --candidate.")
@click.option("--baseline-runtime", metavar="SPEC", help="Pair the baseline with another runtime.")
@click.option("--candidate-runtime", metavar="SPEC", help="Pair the candidate with another runtime.")
@_side_flag_option("baseline")
@_side_flag_option("candidate")
@selection_options
@run_settings
@click.option("--no-expectations", is_flag=True, help="For the results files. The verdict never uses them.")
@click.option(
    "--policy", "policy_file", type=click.Path(path_type=Path), help="Default: the suites' config/gate.yaml."
)
@click.option(
    "--from",
    "stored",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="DIR...",
    help="Run nothing, and decide from the output of earlier gates in or below these folders.",
)
@click.option(
    "--must-run", multiple=True, metavar="LABEL", help="With --from: replaces the policy's runners."
)
@click.option("--must-compile", multiple=True, metavar="LABEL", help="Likewise. Both are repeatable.")
@out_option("matgate-out/gate")
def command(
    selection: SelectionRequest,
    settings: Settings,
    no_expectations: bool,
    policy_file: Path | None,
    stored: tuple[Path, ...],
    must_run: tuple[str, ...],
    must_compile: tuple[str, ...],
    out: Path,
    **sides: Any,
) -> None:
    """Decide whether a candidate IREE may replace a baseline.

    Both run the cases and benchmarks of each SUITE. The default is smoke.
    """
    from matgate.cases.folder import open_suites
    from matgate.files import write_json
    from matgate.gate.decision import decide_from
    from matgate.gate.policy import read_policy
    from matgate.gate.running import run_gate
    from matgate.records.gate import GATE_FILE
    from matgate.reports.gate_summary import gate_summary
    from matgate.reports.publish import publish_gate
    from matgate.reports.terminal import show_progress
    from matgate.workloads.sources import Order

    if stored:
        _refuse_options_for_running()
    elif must_run or must_compile:
        raise UsageError("--must-run and --must-compile go with --from. A gate that runs judges its --runner")
    folder = open_suites(selection.source, settings.cache)
    policy = read_policy(folder, policy_file)
    for label in must_run + must_compile:
        if label not in folder.runner_labels:
            raise UsageError(unknown_name("runner", label, folder.runner_labels))
    if must_run or must_compile:
        policy = replace(policy, must_run=must_run, must_compile=must_compile)
    folders = [*stored, *map(Path, selection.targets)] if stored else [out]
    if stored:
        gate = decide_from(folders, policy)
    else:
        _check_sides(sides)

        def order_of(side: str) -> Order:
            iree = IreeRequest(sides[side] or "", sides[f"{side}_runtime"])
            flagged = replace(settings, flags=(*settings.flags, *sides[f"{side}_flag"]))
            return Order(selection, iree, flagged, not no_expectations, sides[f"{side}_bundle"], stated())

        with show_progress() as progress:
            gate = run_gate(order_of("baseline"), order_of("candidate"), policy, out, progress)
    write_json(out / GATE_FILE, gate)
    page = publish_gate(gate, folders, out)
    click.echo(gate_summary(gate, page))
    sys.exit(gate.exit_code)


def _check_sides(sides: dict[str, Any]) -> None:
    """A gate between flags needs to name its package only once, and the installed one not at all."""
    bundles = [sides["baseline_bundle"], sides["candidate_bundle"]]
    if (sides["baseline_flag"] or sides["candidate_flag"]) and not any(bundles):
        named = sides["baseline"] or sides["candidate"] or os.environ.get("MATGATE_IREE") or "installed"
        sides.update(baseline=sides["baseline"] or named, candidate=sides["candidate"] or named)
    specs = [sides["baseline"], sides["candidate"]]
    if not ((all(specs) and not any(bundles)) or (all(bundles) and not any(specs))):
        raise UsageError(
            "give --baseline and --candidate, or --baseline-bundle and --candidate-bundle, or --from"
        )


def _refuse_options_for_running() -> None:
    for option in click.get_current_context().command.params:
        if option.name in stated().on_command_line and option.name not in _GO_WITH_FROM:
            raise UsageError(f"--from runs nothing, so {option.opts[-1]} does not go with it")
