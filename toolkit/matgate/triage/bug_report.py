"""The text of a bug report."""

import shlex
import shutil
from pathlib import Path

from matgate.families.case import Case
from matgate.families.files import FILE, LISTS, FileCase, external_weights, named_path
from matgate.host import describe_host
from matgate.reports.summary import fence
from matgate.triage.failure import Failure
from matgate.triage.script import SCRIPT
from matgate.triage.suite_lines import suite_line
from matgate.triage.trial import Trial

_LONGEST_LINE = 300  # Of the MLIR in the report. A baked constant is one line.
_MOST_LINES = 200


def bug_report(failure: Failure, original: Case, trial: Trial) -> str:
    """A file's case may add to the trial's folder what its line of a suite names."""
    result, iree, host = failure.result, failure.run.toolchain.info, describe_host()
    facts = {
        "Compiler": f"{iree.compiler} at commit {iree.commit or 'unknown'}",
        "Runtime": iree.runtime,
        "Target": failure.run.runner.label,
        "Host": f"{host.system}, {host.cpu}",
        "Shrunk from": original.id if original != failure.case else None,
    }
    case = (
        _beside_the_report(failure.case, trial.folder) if isinstance(failure.case, FileCase) else failure.case
    )
    needs_files = any("=@" in command for command in trial.commands if "--input" in command)
    parts = [
        f"# `{result.id}` fails at `{result.stage}`",
        _block("\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact)),
        "## Steps to reproduce",
        *_listing(trial.folder / "case.mlir"),
        *(
            _listing(trial.folder / "caller.mlir")
            if any("caller.mlir" in each for each in trial.commands)
            else []
        ),
        _block("\n".join(trial.commands), "sh"),
        "The `.bin` files hold raw elements, row by row." if needs_files else None,
        "## What happened",
        trial.finding or _block(result.message),
        next(
            (
                line
                for line in result.message.splitlines()
                if trial.finding and line.startswith("The reference is")
            ),
            None,
        ),
        trial.doubt,
        f"`sh {SCRIPT}` runs these commands and checks the outcome. It exits 0 once the fault is fixed.",
        "As a line of a matgate suite:",
        _block(suite_line(case, failure.run.settings.flags), "yaml"),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _beside_the_report(case: FileCase, folder: Path) -> FileCase:
    name = "case.onnx" if case.is_onnx else "case.mlir"
    if case.is_onnx:
        shutil.copy(case.path, folder / name)
    for weights in external_weights(case.path):
        beside = folder / weights.relative_to(case.path.parent)
        beside.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(weights, beside)
    changes = {FILE: name}
    for key in filter(case.axes.__contains__, LISTS):
        specs = case.listed(key)
        for number, spec in enumerate(specs):
            if named := named_path(spec):
                copy = f"{key}-{number + 1}{Path(named).suffix}"
                shutil.copy(named, folder / copy)
                specs[number] = spec.removesuffix(named) + copy
        changes[key] = shlex.join(specs)
    return case.with_axes(**changes)


def _listing(path: Path) -> list[str]:
    content = path.read_bytes()
    if b"\0" in content:
        return [f"`{path.name}` is MLIR bytecode."]
    lines = content.decode(errors="replace").splitlines()
    whole = f"... (whole in {path.name})"
    shown = [
        line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + whole for line in lines[:_MOST_LINES]
    ]
    return [f"`{path.name}`:", _block("\n".join(shown + [whole] * (len(lines) > _MOST_LINES)), "mlir")]


def _block(text: str, language: str = "text") -> str:
    return f"{fence(text, 3)}{language}\n{text}\n{fence(text, 3)}"
