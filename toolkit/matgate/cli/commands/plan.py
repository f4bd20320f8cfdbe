"""`matgate plan`: the jobs of a workflow. Inputs arrive as variables, so none is pasted into a script."""

import re
from pathlib import Path
from typing import Any, get_args

import click

from matgate.cli.options import Decorator, cache_option, out_option


def _input(flag: str, name: str, **details: Any) -> Decorator:
    return click.option(flag, name, envvar=f"MATGATE_PLAN_{name.upper()}", show_envvar=True, **details)


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        raise ValueError(
            f"{text!r} must be letters, digits, _, . and -, since it names artifacts and folders"
        )
    return text


@click.command("plan")
@click.argument("suites", nargs=-1, metavar="[SUITE]...", envvar="MATGATE_PLAN_SUITES")
@click.option("--iree", envvar="MATGATE_IREE", default="stable", show_default=True, metavar="SPEC")
@_input("--baseline", "baseline", metavar="SPEC", help="Plan a release gate against this package.")
@_input("--against", "against", metavar="SPEC", help="Time benchmarks in pairs with this package.")
@_input("--suites", "source", metavar="DIR|GIT_URL[@REF]", help="Another suites folder.")
@_input("--runner", "runners", multiple=True, metavar="LABEL", help="Default: every runner.")
@_input("--runs-on", "runs_on", metavar="JSON", help="From runners to their machines' labels.")
@_input("--shards", "shards", type=click.IntRange(1), help="For each runner. Default: by the suites' cost.")
@_input("--name", "name", type=_name, default="matmul", metavar="NAME", help="Of the report and its history.")
@cache_option
@out_option(purpose="Where the plan goes, and what its jobs make.")
def command(
    suites: tuple[str, ...],
    iree: str,
    baseline: str | None,
    against: str | None,
    source: str | None,
    runners: tuple[str, ...],
    runs_on: str | None,
    shards: int | None,
    name: str,
    cache: Path | None,
    out: Path,
) -> None:
    """Split suites and runners into the jobs of a workflow.

    Do each with `matgate job`, in the order shown.
    """
    import msgspec

    from matgate.caches.folder import cache_folder
    from matgate.cases.folder import open_suites
    from matgate.files import discard_below, require_free, set_aside, write_json
    from matgate.records.plan import PLAN_FILE, JobOutput, products
    from matgate.reports import actions
    from matgate.workflows.machines import hosted_only, may_be_a_forks, read_machines
    from matgate.workflows.pinning import pin_package, pin_suites
    from matgate.workflows.planner import Planner

    set_aside(out / PLAN_FILE)
    require_free(out / PLAN_FILE)
    cache = cache_folder(cache)
    folder = open_suites(pin_suites(source, cache), cache)
    machines = read_machines(runs_on, folder.runner_labels)
    if may_be_a_forks() and machines != hosted_only(machines):
        machines = hosted_only(machines)
        why = "This event may bring a fork's code, so it gets hosted machines only."
        click.echo(actions.annotation("warning", "runs-on is not used", why))
    plan = Planner(
        name=name,
        out=out,
        folder=folder,
        candidate=pin_package(iree, cache),
        baseline=pin_package(baseline, cache) if baseline else None,
        against=pin_package(against, cache) if against else None,
        machines=machines,
    ).plan(list(suites or ["smoke"]), list(dict.fromkeys(runners or folder.runner_labels)), shards)

    # What an earlier plan's jobs made must not stand in for a job of this one.
    for product in get_args(JobOutput):
        discard_below(products(out, product))
    write_json(out / PLAN_FILE, plan)
    for phase in ("compiling", "device"):
        actions.set_output(phase, msgspec.json.encode(plan.matrix(phase)).decode())
    for job in plan.jobs:
        click.echo(f"{job.name} on {job.labels}")
        for each in job.commands:
            click.echo(f"    {each}")
