"""A folder that shows a failure to someone who has IREE and not matgate."""

import itertools
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from matgate import processes
from matgate.errors import NoVerdict, UsageError
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.host import describe_host
from matgate.pipeline.compiling import CompilingRun
from matgate.reports.summary import fence
from matgate.triage.failure import Failure
from matgate.triage.script import SCRIPT, Script
from matgate.triage.suite_lines import suite_line

REPORT = "report.md"
_ABOUT_THE_FILES = "The `.bin` files hold raw elements, row by row. `expected.bin` is the right result."
_LONGEST_LINE = 300  # Of the MLIR in the report. A baked constant is one line.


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


def write_repro(failure: Failure, original: Case, out: Path) -> str | None:
    """Gives the doubt about it, if the script was not seen to fail as the case does."""
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        draft = Path(name, "draft")
        draft.mkdir()
        script = Script(failure, draft)
        doubt = _try_script(failure, shutil.copytree(draft, Path(name, "trial")))
        (draft / REPORT).write_text(_report(failure, original, script, doubt))
        for file in draft.iterdir():
            if os.path.lexists(old := out / file.name) and not (
                old.is_file() and old.read_bytes() == file.read_bytes()
            ):
                raise UsageError(f"{old} is in the way. Remove it, or choose another folder with --out")
        out.mkdir(parents=True, exist_ok=True)
        for file in draft.iterdir():
            shutil.copy(file, out)
    return doubt


def unused_folder(parent: Path, name: str) -> Path:
    names = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
    return next(parent / each for each in names if not os.path.lexists(parent / each))


def _try_script(failure: Failure, folder: Path) -> str | None:
    toolchain, settings = failure.run.toolchain, failure.run.settings
    assert toolchain.compiler
    tools = {"iree-compile": toolchain.compiler.executable}
    if toolchain.runtime and not settings.compile_only:
        if not toolchain.runtime.run_module:
            return "The script was not tried, because this IREE has no iree-run-module."
        tools["iree-run-module"] = toolchain.runtime.run_module
    # Not their own folders on the PATH: a build's tools/ would bring its runtime along with its compiler.
    (links := folder / "tools").mkdir()
    for name, tool in tools.items():
        (links / name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(tool))} "$@"\n')
        (links / name).chmod(0o755)
    finished = processes.run(
        ["/bin/sh", folder / SCRIPT],
        env=os.environ | {"PATH": os.pathsep.join([str(links), *os.get_exec_path()])},
        timeout=3 * (failure.run.builder.time_limit + settings.timeout),
    )
    ending = finished.stdout.strip().rpartition("\n")[2] or "no answer"
    if ending == f"FAILED at {failure.result.stage}":
        return None
    return (
        f"The script does not show this failure: it ends with '{ending}'. The fault may be a race, or a read "
        "past an operand's end, where matgate puts poison and iree-run-module does not."
    )


def _report(failure: Failure, original: Case, script: Script, doubt: str | None) -> str:
    result, iree, host = failure.result, failure.run.toolchain.info, describe_host()
    facts = {
        "Compiler": f"{iree.compiler} at commit {iree.commit or 'unknown'}",
        "Runtime": iree.runtime,
        "Target": failure.run.runner.label,
        "Host": f"{host.system}, {host.cpu}",
        "Shrunk from": original.id if original != failure.case else None,
    }
    mlir = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}... (whole in case.mlir)"
        for line in failure.recipe.unit.function.text.splitlines()
    ]
    parts = [
        f"# `{result.id}` fails at `{result.stage}`",
        _block("\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact)),
        "## What happened",
        _block(result.message),
        "## Steps to reproduce",
        f"`sh {SCRIPT}` runs these commands and checks the outcome. It exits 0 once the fault is fixed.",
        _block("\n".join(shlex.join(words) for words in (script.compiling, script.running) if words), "sh"),
        _ABOUT_THE_FILES if script.running else None,
        doubt,
        "`case.mlir`:",
        _block("\n".join(mlir), "mlir"),
        "As a line of a matgate suite:",
        _block(suite_line(failure.case, failure.run.settings.flags), "yaml"),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _block(text: str, language: str = "text") -> str:
    return f"{fence(text, 3)}{language}\n{text}\n{fence(text, 3)}"
