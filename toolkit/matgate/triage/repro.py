"""A folder that shows a failure to someone who has IREE and not matgate."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from matgate.errors import NoVerdict, UsageError
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.host import missing_features
from matgate.oracle.inputs import Inputs
from matgate.pipeline.compiling import CompilingRun
from matgate.records.observation import COMPILE_STAGES
from matgate.triage.bug_report import bug_report
from matgate.triage.failure import Failure
from matgate.triage.needless_flags import needed_flags
from matgate.triage.plain_inputs import failing_inputs, with_ones
from matgate.triage.trial import Trial, try_script

REPORT = "report.md"
_MOST_ARGUMENTS_TRIED = 4


def find_failure(run: CompilingRun, cases: list[Case]) -> Failure:
    """The smallest of the cases that fail, in a module of its own, as the script will compile it."""
    results = run.check(cases) if cases[1:] else []
    failed = [load_case(result.axes) for result in results if result.observed == "fail"]
    if results and not failed:
        raise NoVerdict(f"there is nothing to reproduce: none of the {len(cases)} cases fails")
    alone = run.with_settings(alone=True)
    (result,) = alone.check([min(failed or cases, key=lambda case: case.tensor_bytes)])
    if result.observed != "fail":
        raise NoVerdict(
            f"there is nothing to reproduce: alone in its module, {result.id} gives '{result.observed}' "
            f"with IREE {run.toolchain.info.compiler}. {result.message}".strip()
        )
    return Failure(alone, result)


def write_repro(failure: Failure, original: Case, out: Path, *, shrinking: bool = False) -> Trial:
    if failure.recipe.without_compiling:
        raise NoVerdict(f"there is no MLIR to write a report with. {failure.result.message}")
    flags = needed_flags(failure) if shrinking else failure.recipe.flags
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        trial = _plainest_trial(failure, partial(try_script, failure, Path(name), flags))
        (trial.folder / REPORT).write_text(bug_report(failure, original, trial))
        for file in filter(Path.is_file, trial.folder.rglob("*")):
            old = out / file.relative_to(trial.folder)
            if os.path.lexists(old) and not (old.is_file() and old.read_bytes() == file.read_bytes()):
                raise UsageError(f"{old} is in the way. Remove it, or choose another folder with --out")
        for file in filter(Path.is_file, trial.folder.rglob("*")):
            copy = out / file.relative_to(trial.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    return trial


def unused_folder(parent: Path, name: str) -> Path:
    names = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
    return next(parent / each for each in names if not os.path.lexists(parent / each))


def _plainest_trial(failure: Failure, attempt: Callable[[Inputs | None, bool], Trial]) -> Trial:
    """All ones if those show the fault. Else as many ones as do, and the other values in the command."""
    recipe = failure.recipe
    can_run = not failure.run.settings.compile_only and not missing_features(recipe.variant.cpu_features)
    inputs = failing_inputs(failure) if can_run else None
    if not inputs or failure.result.stage in COMPILE_STAGES or "timed out" in failure.result.cause:
        return attempt(inputs, True)
    arguments = inputs.graph.arguments
    all_ones = with_ones(inputs, arguments, recipe.allowance)
    if all_ones and not (trial := attempt(all_ones, True)).doubt:
        return trial
    best = attempt(inputs, True)
    if best.doubt:
        return attempt(inputs, False)
    for argument in arguments[:_MOST_ARGUMENTS_TRIED] if arguments[1:] else []:
        plainer = with_ones(inputs, [argument], recipe.allowance)
        if plainer and not (trial := attempt(plainer, True)).doubt:
            inputs, best = plainer, trial
    return best
