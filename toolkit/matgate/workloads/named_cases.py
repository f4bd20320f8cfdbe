"""The cases that `repro` and `bisect` are asked about."""

from pathlib import Path

from matgate.cases.choosing import choose_cases
from matgate.cases.folder import SuitesFolder
from matgate.cases.runner import Runner
from matgate.cases.selection import case_from_id, load_cases, looks_like_id
from matgate.errors import UsageError
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.records.results import RESULTS_FILE, read_results
from matgate.records.selection import SECTIONS
from matgate.requests import SelectionRequest


def choose_named(request: SelectionRequest, folder: SuitesFolder, results: Path) -> list[Case]:
    """As `run` selects, but benchmarks count too, and an id with a digest of flags is looked up."""
    if not request.targets and not request.axes:
        raise UsageError("name a case: by its id, by its axes, or by its suite and --id")
    target, *others = request.targets or [""]
    if not others and looks_like_id(target) and "-flags_" in target:
        runner = folder.runner(request.runner)
        case_from_id(target.partition("-flags_")[0], runner)  # So that a mistake in the rest is named.
        return [_look_up(target, folder, runner, results)]
    sections = choose_cases(request, folder, SECTIONS)
    cases, _ = sections.get("cases") or sections["benchmarks"]
    return cases


def _look_up(case_id: str, folder: SuitesFolder, runner: Runner, results: Path) -> Case:
    path = results / RESULTS_FILE if results.is_dir() else results
    for result in read_results(path).cases if path.exists() else []:
        if result.id == case_id:
            return load_case(result.axes)
    for section in SECTIONS:
        for case in load_cases(list(folder.suites), folder, runner, section):
            if case.id == case_id:
                return case
    raise UsageError(
        f"{case_id} holds a digest of flags, and is neither in {results} nor in the suites. "
        "Name its results with --results, or its suite file and --id"
    )
