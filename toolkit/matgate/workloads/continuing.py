"""Running cases afresh, or going on from the last run: `--resume` and `--last-failed`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from matgate.errors import UsageError
from matgate.expectations.judging import Expectations
from matgate.pipeline.recorder import CONTINUED_FILE, PREVIOUS_FILE
from matgate.records.rerun import pinned_spec
from matgate.records.results import Results, read_results
from matgate.requests import SelectionRequest
from matgate.settings import Progress
from matgate.streams import tell
from matgate.workloads.first_wrong import with_first_wrong_piece
from matgate.workloads.sources import Order, open_workload


def run_cases(
    order: Order,
    out: Path,
    progress: Progress,
    *,
    strict: bool = False,
    exit_first: bool = False,
    resume: bool = False,
    last_failed: bool = False,
) -> Results:
    """The caller holds `out`."""
    previous, was_last = None, False
    if resume or last_failed:
        names_its_cases = bool(order.selection.targets or order.selection.axes or order.bundle)
        previous, was_last = _read_last_run(out, names_its_cases)
    if previous and was_last:
        order = _recall(previous, order)
        strict = strict or previous.options.strict
    if last_failed:
        if not previous:
            raise UsageError(f"--last-failed needs an earlier run, and {out} has none")
        order = replace(order, selection=_only_unsettled(previous, order.selection))

    workload = open_workload(order, ["cases"])
    cases, selection = workload.sections["cases"]
    opening = workload.run.opening(cases, selection, expectations=order.judging, strict=strict)
    if previous and not last_failed:
        differing = _differences(previous, opening)
        if differing and was_last:
            raise UsageError(f"cannot resume: the last run differs in its {' and '.join(differing)}")
        if not differing:
            opening = _with_finished_cases(opening, previous, workload.run.expectations)
    explained = partial(with_first_wrong_piece, workload.run, opening, out)
    return workload.run.record(cases, out, opening, progress, exit_first, explained)


def _read_last_run(out: Path, names_its_cases: bool) -> tuple[Results | None, bool]:
    """The results to go on from, and whether they are those of the very last run."""
    if (out / CONTINUED_FILE).exists():
        return read_results(out / CONTINUED_FILE), True
    if not names_its_cases:
        raise UsageError(
            f"there is no run to go on from in {out}: there was none, or the last one was stopped before it"
            " began. Give that run's whole command again"
        )
    older = out / PREVIOUS_FILE
    return read_results(older) if older.exists() else None, False


def _recall(previous: Results, order: Order) -> Order:
    """What the user did not say is as it was in the last run. A bundle says it all."""
    order = replace(order, judging=order.judging and previous.options.expectations)
    if order.bundle:
        return order
    stated = order.stated.on_command_line | order.stated.in_environment

    def unsaid(**values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in stated}

    chosen, options = previous.selection, previous.options
    selection = replace(order.selection, **unsaid(runner=previous.runner, source=chosen.source))
    if not selection.targets and not selection.axes:
        narrowing = unsaid(
            keywords=chosen.keywords, ids=chosen.ids, shard=chosen.shard, file_options=chosen.file_options
        )
        selection = replace(selection, targets=tuple(chosen.suites), **narrowing)
    packages = unsaid(spec=pinned_spec(previous.iree), runtime_spec=previous.iree.runtime_spec)
    settings = unsaid(
        flags=options.flags,
        run_flags=options.run_flags,
        device=options.device,
        launcher=options.launcher,
        repeat=options.repeat,
        compile_only=options.compile_only,
    )
    return replace(
        order,
        selection=selection,
        iree=replace(order.iree, **packages),
        settings=replace(order.settings, **settings),
    )


def _only_unsettled(previous: Results, selection: SelectionRequest) -> SelectionRequest:
    """What went wrong, and what was never run: a pass must mean that nothing is left open."""
    if len(previous.cases) + len(previous.unfinished) < previous.selection.planned:
        raise UsageError("the last run is incomplete, and does not say what it left out. Run it again whole")
    wrong = [case.id for case in previous.cases if previous.is_unexpected(case) or case.outcome == "error"]
    if not wrong and not previous.unfinished:
        raise UsageError("nothing is selected: nothing went wrong in the last run")
    if previous.unfinished:
        tell(f"also running the {len(previous.unfinished)} cases that the last run did not get to")
    return replace(selection, ids=(*wrong, *previous.unfinished), shard=(1, 1))


def _differences(previous: Results, opening: Results) -> list[str]:
    """The ways in which the earlier cases were not checked as this run would check them."""
    before, now = _conditions(previous), _conditions(opening)
    return [name for name in before if before[name] != now[name]]


def _with_finished_cases(opening: Results, previous: Results, expectations: Expectations) -> Results:
    finished = [case for case in previous.cases if case.outcome != "error"]
    return structs.replace(
        opening,
        cases=[expectations.judge(case, previous.cpu_features) for case in finished],
        device=previous.device,
        cpu_features=previous.cpu_features,
        started=previous.started,
        seconds=previous.seconds,
    )


def _conditions(results: Results) -> dict[str, object]:
    return {
        "runner": results.runner,
        "compiler": results.iree.compiler_name,
        "runtime": results.iree.runtime_name,
        "cases": (results.selection.digest, results.selection.shard),
        "options": structs.replace(results.options, expectations=True, strict=False),
        "setup (the runner's file, a file that a flag names, a rebuild, the CPU or matgate)": (
            results.fingerprint,
            results.setup,
        ),
    }
