"""A user's file as a compiler sees it: its MLIR, its function and its arguments."""

import atexit
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from matgate.errors import InvalidFile
from matgate.families.files import FileCase
from matgate.models.lowering import Lowering, NotLowered, needs_frontend
from matgate.models.reading.arguments import choose_function, parse_arguments, signature_of
from matgate.models.reading.attributes import Unreadable, ValueType
from matgate.models.reading.reader import Argument
from matgate.models.reading.syntax import Module, Op, parse_module
from matgate.models.reading.tracer import Misfit
from matgate.packages.toolchain import Compiler


class Compilable(NamedTuple):
    mlir: Path | None  # None if there is none, for the reason in `problem`.
    function: str
    problem: str = ""  # Why the compiler could not even read it.
    has_f64_signature: bool = False
    module: str = ""  # Its name, if it has one.


def scratch_folder() -> Path:
    """It lasts as long as the process."""
    folder = tempfile.TemporaryDirectory(prefix="matgate-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


class OpenedFile:
    """A file as one compiler sees it. Each property raises `InvalidFile`, `NotLowered` or `Unreadable`."""

    def __init__(self, case: FileCase, compiler: Compiler) -> None:
        self.case = case
        self.lowering = Lowering(compiler, scratch_folder())
        # Not `cached_property`, which before Python 3.12 lets only one thread compute at a time.
        self._imported = cache(self.lowering.imported)
        self._outlined = cache(lambda mlir: parse_module(self.lowering.outline(mlir)))

    @property
    def mlir(self) -> Path:
        return self._imported(self.case.path) if self.case.is_onnx else self.case.path

    @property
    def outline(self) -> Module:
        return self._outlined(self.mlir)

    @property
    def function(self) -> Op:
        with self.blaming_the_file():
            return choose_function(self.outline, self.case.axes.get("function"))

    @property
    def signature(self) -> tuple[list[ValueType], list[ValueType]]:
        return signature_of(self.function)

    @property
    def has_f64_signature(self) -> bool:
        return "f64" in self.function.attributes["function_type"]

    @cached_property
    def arguments(self) -> list[Argument]:
        with self.blaming_the_file():
            return parse_arguments(self.signature[0], self.case.listed("inputs"))

    @property
    def lacks_sizes(self) -> bool:
        return not self.case.listed("inputs") and any(None in kind.shape for kind in self.signature[0])

    def require_fitting_arguments(self) -> None:
        with suppress(Unreadable), self.blaming_the_file():
            if not self.lacks_sizes:
                parse_arguments(self.signature[0], self.case.listed("inputs"))

    def linalg(self) -> str:
        lowering = self.lowering
        return lowering.linalg(self.mlir) if needs_frontend(self.outline) else lowering.generic(self.mlir)

    @contextmanager
    def blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InvalidFile(f"{self.case.path}: {error}") from None
        except Misfit as misfit:
            where = f", at line {misfit.line}" if misfit.line and not self.case.is_onnx else ""
            raise InvalidFile(f"{self.case.path}: the arguments do not suit it{where}: {misfit}") from None


open_file = cache(OpenedFile)


@cache
def compilable(case: FileCase, compiler: Compiler) -> Compilable:
    """Raises `InvalidFile`, also for arguments that do not suit the function."""
    opened = open_file(case, compiler)
    mlir = None
    try:
        mlir = opened.mlir
        opened.require_fitting_arguments()
        return Compilable(
            mlir, opened.function.symbol, "", opened.has_f64_signature, opened.outline.root.symbol
        )
    except NotLowered as reason:
        return Compilable(mlir, case.axes.get("function", ""), str(reason))
