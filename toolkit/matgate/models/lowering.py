"""Asking a compiler what a user's file says: as it is, or lowered by its frontend."""

import importlib.util
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from matgate import processes
from matgate.errors import InvalidFile, NoVerdict
from matgate.models.reading.syntax import Module
from matgate.packages.mishaps import machine_trouble
from matgate.packages.sites import Component, has_bindings
from matgate.packages.toolchain import PARSE_ONLY, Compiler
from matgate.processes import describe_exit

_GENERIC = ["--mlir-print-op-generic", "--mlir-print-debuginfo"]
_WITHOUT_WEIGHTS = ["--mlir-elide-elementsattrs-if-larger=16", "--mlir-elide-resource-strings-if-larger=16"]
_FRONTENDS = ("torch", "tm_tensor", "stablehlo", "chlo", "vhlo", "tosa")
_LEAST_OPSET = 17  # IREE's importer wants older models converted.
_NOT_THE_IMPORTERS_FAULTS = (
    "FileNotFoundError",
    "OSError",
    "MemoryError",
    "ImportError",
    "ModuleNotFoundError",
)
_SECONDS = 600
_MESSAGE_LENGTH = 400


class NotLowered(Exception):
    """The compiler crashed on a file, or its frontend did not take it."""


@dataclass(frozen=True)
class Lowering:
    compiler: Compiler
    scratch: Path

    def imported(self, model: Path) -> Path:
        """An ONNX model as MLIR."""
        from matgate.models.owners.onnx.loading import opset_of

        mlir = self.scratch / f"{model.stem}.mlir"
        command = [sys.executable, "-P", "-m", "iree.compiler.tools.import_onnx", str(model), "-o", str(mlir)]
        if opset_of(model) < _LEAST_OPSET:
            command.append(f"--opset-version={_LEAST_OPSET}")
        finished = processes.run(
            command, env=os.environ | {"PYTHONPATH": str(self._python_folder())}, timeout=_SECONDS
        )
        if trouble := machine_trouble(finished):
            raise NoVerdict(trouble)
        if finished.returncode:
            last_words = finished.stderr.strip().rpartition("\n")[2][:_MESSAGE_LENGTH]
            if last_words.startswith(_NOT_THE_IMPORTERS_FAULTS):
                raise NoVerdict(f"the ONNX importer could not do its work on {model}: {last_words}")
            raise NotLowered(
                f"IREE's ONNX importer failed: {last_words or describe_exit(finished.returncode)}"
            )
        return mlir

    def outline(self, mlir: Path) -> str:
        """In the generic syntax, without large constants. Raises `InvalidFile` if it is no valid MLIR."""
        return self._printed(mlir, [*PARSE_ONLY, *_GENERIC, *_WITHOUT_WEIGHTS], errors_are_the_files=True)

    def generic(self, mlir: Path) -> str:
        return self._printed(mlir, [*PARSE_ONLY, *_GENERIC])

    def pretty(self, mlir: Path) -> str:
        return self._printed(mlir, PARSE_ONLY, errors_are_the_files=True)

    def linalg(self, mlir: Path) -> str:
        """No flag of the user's goes into this, since it must not share their effects."""
        return self._printed(mlir, ["--compile-to=input", "--iree-input-demote-f64-to-f32=false", *_GENERIC])

    def _printed(self, mlir: Path, flags: list[str], errors_are_the_files: bool = False) -> str:
        with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
            output = Path(folder, "printed.mlir")
            command = [str(self.compiler.executable), str(mlir.absolute()), "-o", str(output), *flags]
            finished = processes.run(command, timeout=_SECONDS)
            if finished.returncode == 0:
                return output.read_text(encoding="utf-8", errors="replace")
        if trouble := machine_trouble(finished):
            raise NoVerdict(trouble)
        version = self.compiler.version
        error = re.search(r"(?::(\d+):\d+: )?error: (.*)", finished.stderr)
        if not error or finished.returncode != 1:
            raise NotLowered(f"IREE {version} ended with {describe_exit(finished.returncode)} on reading it")
        where = f"line {error[1]}: " if error[1] and error[1] != "0" else ""
        if errors_are_the_files:
            raise InvalidFile(
                f"{mlir} is no valid MLIR for IREE {version}: {where}{error[2][:_MESSAGE_LENGTH]}\n"
                "If it was written for another release, choose that with --iree"
            )
        raise NotLowered(f"IREE {version} could not lower it: {where}{error[2][:_MESSAGE_LENGTH]}")

    def _python_folder(self) -> Path:
        """Where this compiler's Python package is: in a wheel or in a build. Else the installed one."""
        parents = self.compiler.executable.resolve().parents
        for folder in (*parents[3:4], *(parent / "compiler/bindings/python" for parent in parents[1:2])):
            has_importer = (folder / "iree/compiler/tools/import_onnx").is_dir()
            if has_importer and has_bindings(folder, Component.COMPILER):
                return folder
        if not importlib.util.find_spec("iree") or not importlib.util.find_spec("iree.compiler"):
            raise NoVerdict("this IREE has no ONNX importer for this Python. Install iree-base-compiler")
        return self.scratch


def needs_frontend(module: Module) -> bool:
    return any(
        op.name.partition(".")[0] in _FRONTENDS or "!torch." in op.attributes.get("function_type", "")
        for op in module.root.walk()
    )


def entry_of(lowered: Module, function: str) -> str:
    """A frontend may move the work into a function that takes fences, and leave a wrapper in its place."""
    return f"{function}$async" if f"{function}$async" in lowered.functions else function
