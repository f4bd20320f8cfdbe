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
from matgate.streams import tell
from matgate.verdicts.expectations import Expectations
from matgate.verdicts.recorder import CONTINUED_FILE, PREVIOUS_FILE
from matgate.verdicts.results import Results, read_results


def read_last_run(out: Path, names_its_cases: bool) -> tuple[Results | None, bool]:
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


def only_unsettled(previous: Results, selection: SelectionRequest) -> SelectionRequest:
    """What went wrong, and what was never run: a pass must mean that nothing is left open."""
    if len(previous.cases) + len(previous.unfinished) < previous.selection.planned:
        raise UsageError("the last run is incomplete, and does not say what it left out. Run it again whole")
    wrong = [case.id for case in previous.cases if previous.is_unexpected(case) or case.outcome == "error"]
    if not wrong and not previous.unfinished:
        raise UsageError("nothing is selected: nothing went wrong in the last run")
    if previous.unfinished:
        tell(f"also running the {len(previous.unfinished)} cases that the last run did not get to")
    return replace(selection, ids=(*wrong, *previous.unfinished), shard=(1, 1))


def differences(previous: Results, opening: Results) -> list[str]:
    """The ways in which the earlier cases were not checked as this run would check them."""
    before, now = _conditions(previous), _conditions(opening)
    return [name for name in before if before[name] != now[name]]


def resume(previous: Results, opening: Results, expectations: Expectations) -> Results:
    """Keeps the finished cases."""
    if differing := differences(previous, opening):
        raise UsageError(f"cannot resume: the last run differs in its {' and '.join(differing)}")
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
