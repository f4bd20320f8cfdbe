"""A shell script, and its files, that checks one case with IREE's tools and without matgate."""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from matgate.bundles.evidence import DUMP_FLAGS, DUMPS, NOT_CODE
from matgate.cases.flags import flag_name, paths_named_by
from matgate.devices.tools import tool_type, write_tool_inputs
from matgate.execute.buffers import GUARD_FILLING, GUARDED, argument_buffers
from matgate.graphs.dialects import LINALG
from matgate.graphs.elements import Element
from matgate.graphs.graph import GUARD_BYTES, Graph
from matgate.graphs.tensor import Tensor
from matgate.oracle.compare import may_be_zero
from matgate.oracle.inputs import Inputs
from matgate.oracle.layout import blocks, take
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.reference import Reference, reference_for
from matgate.oracle.window import as_text
from matgate.triage.failure import Failure
from matgate.triage.float_check import RANGES, check_module, right_ranges

SCRIPT = "repro.sh"
_VIEW = "!hal.buffer_view"
_SHOWN = 64  # Elements of a result.
_OPENING = """\
#!/bin/sh
# Exits 0 if IREE gets this case right. It needs iree-compile and iree-run-module on the PATH.
set -eu
stage=setup
trap 'if [ $? -eq 0 ]; then echo PASSED; else echo "FAILED at $stage"; fi' EXIT
# It works in a new folder, so that it overwrites nothing.
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d "$here/run.XXXXXX")"
echo "Its files are in $PWD"
"""
# The helper modules hold no matmul, so they are built for the plainest target, whatever the runner.
_PLAIN_TARGET = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
)


class Script:
    """Writes the files into `folder`. Without `inputs` it only compiles."""

    def __init__(
        self, failure: Failure, folder: Path, flags: tuple[str, ...], inputs: Inputs | None, *, inline: bool
    ) -> None:
        self._recipe = recipe = failure.recipe
        self._folder = folder
        self._lines: list[str] = []
        settings, result = failure.run.settings, failure.result
        seconds = failure.run.builder.time_limit if result.stage == "compile" else settings.timeout
        limit = ["timeout", f"{seconds:g}"] if "timed out" in result.cause else []

        (folder / "case.mlir").write_bytes(recipe.unit.function.content)
        self._compiling = [*limit, "iree-compile", "case.mlir", "-o", "case.vmfb", *map(self._carried, flags)]
        self.commands = [shlex.join(self._compiling)]  # Those that show the fault to a reader.
        # The script stops at its first failure, and missing evidence must not stand before a graver one.
        self._compile(recipe.case.evidence if result.stage == "evidence" else ())
        if inputs:
            device = f"--device={settings.device or failure.run.runner.driver}"
            self._tool = [*limit, "iree-run-module", *settings.run_flags, device, "--module=case.vmfb"]
            if "crashed" in result.cause:  # As matgate loads it. A write to one of its constants then shows.
                self._tool.append("--module_mode=mmap")
            self._buffers = argument_buffers(inputs)
            self._arguments = write_tool_inputs(self._buffers, folder, inline=inline)
            self._running = [*self._tool, f"--function={recipe.unit.function.name}", *self._arguments]
            if written := recipe.program.written:
                self.commands.append(
                    shlex.join(self._compile_caller("all", with_results=True, arguments=written))
                )
                self._running = [*self._tool, "--module=caller.vmfb", "--function=all", *self._arguments]
            self._check_results(inputs)
            showing = [shlex.join(self._running)] if result.stage != "compile" else []
            if recipe.program.must_keep_arguments:
                checking = self._check_arguments()
                showing = checking if result.stage == "inputs" else showing
            if inputs.graph.is_guarded:
                checking = self._check_guards()
                showing = checking if result.stage == "inputs" else showing
            self.commands += showing
        links = [f'ln -s "$here"/{shlex.quote(file.name)} .' for file in sorted(folder.iterdir())]
        (folder / SCRIPT).write_text("\n".join([_OPENING, *links, *self._lines]) + "\n")
        (folder / SCRIPT).chmod(0o755)

    def _stage(self, name: str) -> None:
        self._lines += ["", f"stage={name}"]

    def _command(self, *words: str, then: str = "") -> None:
        self._lines.append(shlex.join(words) + then)

    def _carried(self, flag: str) -> str:
        """A flag that names a file, such as a tuning spec, names a copy in the folder instead."""
        name, equals, value = flag.partition("=")
        for number, named in enumerate(sorted(paths_named_by(flag), key=len, reverse=True), 1):
            source = Path(named)
            copy = f"{flag_name(flag)}-{number}{source.suffix}"
            if source.is_file() and named in value:
                shutil.copy(source, self._folder / copy)
                value = value.replace(named, copy)
        return name + equals + value

    def _compile(self, evidence: tuple[str, ...]) -> None:
        self._lines.append("command -v iree-compile")
        if evidence:
            self._lines.append("dumps=$(mktemp -d)")
        self._stage("compile")
        self._command(*self._compiling, then="".join(f' {flag}="$dumps"' for flag in DUMP_FLAGS if evidence))
        if not evidence:
            return
        self._stage("evidence")
        names = " -o ".join(f"-name {shlex.quote(pattern)}" for pattern in DUMPS)
        strip = shlex.quote("s@" + NOT_CODE.pattern.replace(r"\s", "[[:space:]]") + "@@; s@ = @=@g")
        self._lines += [
            rf'find "$dumps" \( {names} \) -exec sed -E {strip} {{}} + > code.txt',
            'rm -r "$dumps"',
        ]
        for kind, _, word in (item.partition("_") for item in evidence):
            self._command("grep", "-qF", word, "code.txt", then="" if kind == "with" else " && exit 1")
        self._lines.append("test -s code.txt")

    def _check_results(self, inputs: Inputs) -> None:
        tensors = inputs.graph.results
        prefixes = result_prefixes(inputs.graph)
        self._stage("setup")
        self._lines.append("command -v iree-run-module")
        self._stage("run")
        # The tool either prints results, with their shapes and types, or saves their bytes.
        self._command(*self._running, f"--output_max_element_count={_SHOWN}", then=" > result.txt")
        outputs = [f"{prefix}result.bin" for prefix in prefixes]
        if inputs.graph.is_guarded:
            outputs.append(f"{GUARDED}.after.bin")
        self._saving = shlex.join([*self._running, *(f"--output=@{output}" for output in outputs)])
        self._lines.append(self._saving)
        self._lines.append("cat result.txt")
        reference = reference_for(inputs)
        while reference.look_closer():  # The script cannot, when it meets a narrow margin.
            pass
        for tensor, prefix in zip(tensors, prefixes, strict=True):
            self._check_result(reference, tensor, prefix)

    def _check_result(self, reference: Reference, tensor: Tensor, prefix: str) -> None:
        """`prefix` starts the names of this result's files."""
        values, tolerance, flushable = _right_values(reference, tensor)
        with np.errstate(all="ignore"):
            expected = values.astype(dtype(tensor.element))
        (self._folder / f"{prefix}expected.bin").write_bytes(expected.tobytes())
        self._stage("compare")
        shown = " ".join(map(as_text, expected[:_SHOWN])) + (" ..." if expected.size > _SHOWN else "")
        self._command("echo", f"expected: {tool_type(tensor.shape, tensor.element.carrier)}={shown}")
        header = tool_type(tensor.shape, tensor.element.carrier)
        if self._recipe.program.dialect != LINALG or self._recipe.program.is_from_file:
            # Its integers may say whether they are signed.
            header = re.sub(r"i(\d+)$", r"[su]*i\1", header)
        self._command("grep", "-q", f"^{header}=", "result.txt")
        if tensor.element.is_integer and not tolerance.any():
            self._command("cmp", f"{prefix}expected.bin", f"{prefix}result.bin")
        elif values.size:
            self._check_ranges(tensor.element, prefix, values, tolerance, flushable)

    def _check_ranges(
        self, element: Element, prefix: str, values: Array, tolerance: Array, flushable: Array
    ) -> None:
        kind = dtype(element)
        if element.kind == "complex":
            kind = np.dtype(np.float32)
            values, tolerance, flushable = values.view(float), tolerance.repeat(2), flushable.repeat(2)
        bits = 8 * kind.itemsize
        (self._folder / f"{prefix}check.mlir").write_text(check_module(values.size, bits))
        for name, ends in zip(RANGES, right_ranges(values, tolerance, flushable, kind), strict=True):
            (self._folder / f"{prefix}{name}.bin").write_bytes(ends.tobytes())
        self._stage("setup")
        self._command("iree-compile", f"{prefix}check.mlir", "-o", "check.vmfb", *_PLAIN_TARGET)
        self._stage("compare")
        self._command(
            *("iree-run-module", "--device=local-sync", "--module=check.vmfb", "--function=wrong_elements"),
            *(f"--input={values.size}xi{bits}=@{prefix}{name}.bin" for name in ("result", *RANGES)),
            "--output=@wrong.bin",
            then=" > /dev/null",
        )
        self._lines += [
            f"test $(wc -c < wrong.bin) -eq {values.size}",
            "wrong=$(tr -d '\\000' < wrong.bin | wc -c)",
            f'echo "$((wrong)) of {values.size} elements are wrong"',
            'test "$wrong" -eq 0',
        ]

    def _check_guards(self) -> list[str]:
        (self._folder / "guard.bin").write_bytes(bytes([GUARD_FILLING]) * GUARD_BYTES)
        self._stage("inputs")
        for end in "head", "tail":
            self._command(end, "-c", str(GUARD_BYTES), f"{GUARDED}.after.bin", then=" | cmp guard.bin -")
        # It prints one line for bytes that are all the same.
        dumping = [f"{end} -c {GUARD_BYTES} {GUARDED}.after.bin | od -Ad -tx1" for end in ("head", "tail")]
        return [self._saving, *dumping]

    def _compile_caller(self, function: str, with_results: bool, arguments: Sequence[int]) -> list[str]:
        """Builds a module that calls the case and gives back these arguments, which the tool cannot show."""
        program, case = self._recipe.program, self._recipe.unit.function
        graph = program.graph
        types = {
            f"%{tensor.name}": tensor.element.mlir if tensor.name in graph.scalars else _VIEW
            for tensor in graph.arguments
        }
        results = [f"%result{number}" for number in range(len(graph.results) - len(program.written))]
        returned = [*(results if with_results else []), *(list(types)[number] for number in arguments)]
        callee = "@" + json.dumps(f"{case.module}.{case.name}", ensure_ascii=False)
        signature = f"({', '.join(types.values())}) -> ({', '.join([_VIEW] * len(results))})"
        parameters = ", ".join(f"{name}: {kind}" for name, kind in types.items())
        views = ", ".join([_VIEW] * len(returned))
        (self._folder / "caller.mlir").write_text(f"""\
// Calls the case, and gives back its arguments as they are afterwards.
module @caller {{
  func.func private {callee}{signature}
  func.func @{function}({parameters}) -> ({views}) {{
    {", ".join(results) + " = " if results else ""}func.call {callee}({", ".join(types)}) : {signature}
    return {", ".join(returned)} : {views}
  }}
}}
""")
        self._stage("setup")
        compiling = ["iree-compile", "caller.mlir", "-o", "caller.vmfb", *_PLAIN_TARGET]
        self._command(*compiling)
        return compiling

    def _check_arguments(self) -> list[str]:
        names = [tensor.name for tensor in self._recipe.program.graph.arguments]
        compiling = self._compile_caller("arguments_after", with_results=False, arguments=range(len(names)))
        calling = [*self._tool, "--module=caller.vmfb", "--function=arguments_after", *self._arguments]
        self._command(*calling, *(f"--output=@{name}.after.bin" for name in names))
        self._stage("inputs")
        for name in names:
            (self._folder / f"{name}.bin").write_bytes(self._buffers[name].octets.data)
            self._command("cmp", f"{name}.bin", f"{name}.after.bin")
        return [shlex.join(compiling), shlex.join(calling)]


def result_prefixes(graph: Graph) -> list[str]:
    """What starts the names of each result's files."""
    return [f"{number}." for number in range(1, len(graph.results) + 1)] if graph.results[1:] else [""]


def _right_values(reference: Reference, tensor: Tensor) -> tuple[Array, Array, Array]:
    """The right values, their tolerances, and where zero is right too. Flat, in the result's own order."""
    wide = {"float": float, "complex": complex}.get(tensor.element.kind, dtype(tensor.element))
    values = np.zeros(tensor.shape, wide)
    tolerance = np.zeros(tensor.shape)
    flushable = np.zeros(tensor.shape, bool)
    for region in blocks(tensor):
        expected, error = reference.estimate(tensor, region)
        take(values, tensor.dims, region)[...] = expected
        take(tolerance, tensor.dims, region)[...] = 0 if error is None else error
        take(flushable, tensor.dims, region)[...] = may_be_zero(reference, tensor, region, expected)
    return values.reshape(-1), tolerance.reshape(-1), flushable.reshape(-1)
