"""Writing a failure's script, and seeing whether it fails as the case does."""

import os
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matgate import processes
from matgate.graphs.tensor import Tensor
from matgate.oracle.compare import find_wrong
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import Array, dtype, rounded_to
from matgate.oracle.reference import reference_for
from matgate.oracle.window import as_text
from matgate.triage.failure import Failure
from matgate.triage.script import SCRIPT, Script, result_prefixes


@dataclass(frozen=True)
class Trial:
    folder: Path  # With the script and its files, as they were before it ran.
    commands: list[str]
    doubt: str | None  # Set unless the script was seen to fail as the case does.
    finding: str | None  # The first wrong value that it gave, and the right one.


def try_script(
    failure: Failure, scratch: Path, flags: tuple[str, ...], inputs: Inputs | None, inline: bool
) -> Trial:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    script = Script(failure, folder, flags, inputs, inline=inline)
    copy = shutil.copytree(folder, folder.with_suffix(".copy"))
    doubt = _run_script(failure, copy)
    [outputs] = copy.glob("run.*/") if not doubt else [copy]
    finding = None
    if inputs and not doubt:
        finding = (
            _wrong_result(inputs, outputs)
            if failure.result.stage == "compare"
            else _changed_argument(inputs, outputs)
        )
    return Trial(folder, script.commands, doubt, finding)


def _run_script(failure: Failure, folder: Path) -> str | None:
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


def _wrong_result(inputs: Inputs, folder: Path) -> str | None:
    reference = reference_for(inputs)
    for tensor, prefix in zip(inputs.graph.results, result_prefixes(inputs.graph), strict=True):
        actual = np.fromfile(folder / f"{prefix}result.bin", dtype(tensor.element))
        if actual.size != tensor.size:
            return None
        wrong = find_wrong(reference, tensor, actual.reshape(tensor.shape))
        if wrong is not None:
            with np.errstate(all="ignore"):
                expected = rounded_to(tensor.element, reference.estimate(tensor, {}).values).astype(
                    actual.dtype
                )
            which = f"Result {prefix[:-1]}" if prefix else "It"
            return f"{which} gives {_first_difference(tensor, wrong, actual, expected)}"
    return None


def _changed_argument(inputs: Inputs, folder: Path) -> str | None:
    for number, tensor in enumerate(inputs.graph.arguments, 1):
        if (path := folder / f"{tensor.name}.after.bin").exists() and not tensor.element.is_sub_byte:
            before, after = inputs.octets(tensor), np.fromfile(path, np.uint8)
            changed = (before != after).reshape(tensor.size, -1).any(axis=1)
            if changed.any():
                kind = dtype(tensor.element)
                difference = _first_difference(tensor, changed, after.view(kind), before.view(kind))
                return f"The call changes argument {number}, `{tensor.name}`. It then holds {difference}"
    return None


def _first_difference(tensor: Tensor, wrong: Array, actual: Array, expected: Array) -> str:
    first = int(wrong.argmax())
    values = f"{as_text(actual.flat[first])}, not {as_text(expected.flat[first])}"
    if tensor.size == 1:
        return f"{values}."
    place = [int(index) for index in np.unravel_index(first, tensor.shape)]
    return f"{values}, at {place}. {np.count_nonzero(wrong)} of its {tensor.size} elements are wrong."
