"""The cases that `repro` and `bisect` are asked about."""

from dataclasses import replace
from pathlib import Path

from matgate.cases.case import Case
from matgate.cases.folder import open_suites
from matgate.cases.selection import load_cases, looks_like_id
from matgate.cases.suite import SECTIONS
from matgate.cli.requests import Selected, SelectionRequest
from matgate.errors import UsageError
from matgate.verdicts.results import RESULTS_FILE, read_results


def select_named(selection: SelectionRequest, cache: Path, results: Path) -> Selected:
    """As `run` selects, but benchmarks count too, and an id with a digest of flags is looked up."""
    if not selection.targets and not selection.axes:
        raise UsageError("name a case: by its id, by its axes, or by its suite and --id")
    target, *others = selection.targets or [""]
    if not others and looks_like_id(target) and "-flags_" in target:
        case = _look_up(target, selection, cache, results)
        bare = replace(selection, targets=(target.partition("-flags_")[0],))
        return replace(bare.select(cache), cases=[case])
    try:
        return selection.select(cache)
    except UsageError as error:
        try:
            return selection.select(cache, "benchmarks")
        except UsageError:
            raise error from None


def _look_up(case_id: str, selection: SelectionRequest, cache: Path, results: Path) -> Case:
    path = results / RESULTS_FILE if results.is_dir() else results
    known = {case.id: case.axes for case in read_results(path).cases} if path.exists() else {}
    if case_id not in known:
        folder = open_suites(selection.source, cache)
        runner = folder.runner(selection.runner)
        for section in SECTIONS:
            known |= {case.id: case for case in load_cases(list(folder.suites), folder, runner, section)}
    if case_id not in known:
        raise UsageError(
            f"{case_id} holds a digest of flags, and is neither in {results} nor in the suites. "
            "Name its results with --results, or its suite file and --id"
        )
    return known[case_id]
