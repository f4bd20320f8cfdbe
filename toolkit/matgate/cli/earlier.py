"""Going on from the last run: `--resume` and `--last-failed`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from matgate.cli.options import was_given
from matgate.cli.requests import IreeRequest, SelectionRequest
from matgate.errors import UsageError
from matgate.reports.rerun import pinned_spec
from matgate.settings import Settings
from matgate.verdicts.expectations import Expectations
from matgate.verdicts.results import Results, read_results


def read_previous(path: Path) -> Results | None:
    """None if there was no run, or it was stopped before it wrote anything."""
    return read_results(path) if path.exists() else None


def recall(
    previous: Results, selection: SelectionRequest, iree: IreeRequest, settings: Settings
) -> tuple[SelectionRequest, IreeRequest, Settings]:
    """What the command line does not say is as it was in the last run."""

    def unsaid(**values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if not was_given(name, environment_counts=True)}

    chosen, options = previous.selection, previous.options
    selection = replace(selection, **unsaid(runner=previous.runner, source=chosen.source))
    if not selection.targets and not selection.axes:
        narrowing = unsaid(keywords=chosen.keywords, ids=chosen.ids, shard=chosen.shard)
        selection = replace(selection, targets=tuple(chosen.suites), **narrowing)
    iree = replace(iree, **unsaid(spec=pinned_spec(previous.iree), runtime_spec=previous.iree.runtime_spec))
    names = ("flags", "run_flags", "device", "repeat", "compile_only")
    return selection, iree, replace(settings, **unsaid(**{name: getattr(options, name) for name in names}))


def only_unexpected(previous: Results, selection: SelectionRequest) -> SelectionRequest:
    ids = tuple(case.id for case in previous.cases if previous.is_unexpected(case) or case.outcome == "error")
    if not ids:
        raise UsageError("nothing is selected: nothing went wrong in the last run")
    return replace(selection, ids=ids, shard=(1, 1))


def resume(previous: Results, opening: Results, expectations: Expectations) -> Results:
    """Keeps the finished cases, if they were checked in just the way that this run would check them."""
    before, now = _conditions(previous), _conditions(opening)
    if differing := [name for name in before if before[name] != now[name]]:
        raise UsageError(f"cannot resume: the last run differs in its {' and '.join(differing)}")
    kept = [expectations.judge(case) for case in previous.cases if case.outcome != "error"]
    return structs.replace(
        opening, cases=kept, device=previous.device, started=previous.started, seconds=previous.seconds
    )


def _conditions(results: Results) -> dict[str, object]:
    iree = results.iree
    return {
        "runner": results.runner,
        "compiler or runner file": (iree.compiler, results.fingerprint),
        "runtime": (iree.runtime, iree.runtime_commit),
        "cases": (results.selection.digest, results.selection.shard),
        "options": structs.replace(results.options, expectations=True, strict=False),
        "CPU": results.host.cpu,
    }
