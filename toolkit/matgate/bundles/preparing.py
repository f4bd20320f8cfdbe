"""From a user's file to what is compiled, and to what its reference is made of."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from msgspec import structs

from matgate.bundles.lowering import Lowering, NotLowered, entry_of, needs_frontend
from matgate.errors import InvalidFile
from matgate.families.files import FileCase
from matgate.graphs.graph import Program
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.plans.for_files import ordinary_calls
from matgate.packages.resolve import resolve
from matgate.packages.toolchain import Compiler
from matgate.reading.arguments import choose_function, load_results, parse_arguments, signature_of, signless
from matgate.reading.attributes import Unreadable, ValueType
from matgate.reading.carried import DataFolder, without_steps
from matgate.reading.reader import Argument, Reader, Reading
from matgate.reading.syntax import Module, Op, parse_module
from matgate.reading.tracer import Misfit
from matgate.records.manifest import CarriedCall, CarriedFile

_WAYS_TO_GO_ON = (
    "To go on, give each argument's values with --input and each result's with --expected, which are then"
    " compared exactly. Or check only that it compiles, with --compile-only, or check its products, with"
    " `matgate import`"
)
_DOUBT = (
    "the result agrees with this IREE's own lowering of the file, which would repeat a fault in its"
    " frontend. For a verdict, name an IREE that you trust with --reference, give --input and --expected, or"
    " give the .onnx file"
)


@dataclass(frozen=True)
class PreparedFile:
    mlir: Path | None  # What is compiled. None if there is no MLIR, for the reason in `carried.problem`.
    function: str
    carried: CarriedFile
    data: DataFolder


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the process."""
    return tempfile.TemporaryDirectory(prefix="matgate-")


def scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch().name))


class OpenedFile:
    """A file as one compiler sees it. Each property raises `InvalidFile`, `NotLowered` or `Unreadable`."""

    def __init__(self, case: FileCase, compiler: Compiler) -> None:
        self.case = case
        self.lowering = Lowering(compiler, scratch_folder())

    @cached_property
    def mlir(self) -> Path:
        return self.lowering.imported(self.case.path) if self.case.is_onnx else self.case.path

    @cached_property
    def outline(self) -> Module:
        return parse_module(self.lowering.outline(self.mlir))

    @cached_property
    def function(self) -> Op:
        with self.blaming_the_file():
            return choose_function(self.outline, self.case.axes.get("function"))

    @cached_property
    def signature(self) -> tuple[list[ValueType], list[ValueType]]:
        return signature_of(self.function)

    @cached_property
    def arguments(self) -> list[Argument]:
        with self.blaming_the_file():
            return parse_arguments(self.signature[0], self.case.listed("inputs"))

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


@cache
def prepare(case: FileCase, compiler: Compiler, cache_folder: Path) -> PreparedFile:
    """Raises `InvalidFile`."""
    opened, data = OpenedFile(case, compiler), DataFolder(scratch_folder())
    try:
        mlir = opened.mlir
    except NotLowered as reason:
        return PreparedFile(None, "", CarriedFile(problem=str(reason)), data)
    try:
        function = opened.function.symbol
    except NotLowered as reason:
        return PreparedFile(mlir, case.axes.get("function", ""), CarriedFile(problem=str(reason)), data)
    try:
        carried = _Reference(opened, data, cache_folder).carried()
    except Unreadable as problem:
        carried = CarriedFile(problem=_described(problem, opened))
    return PreparedFile(mlir, function, carried, data)


def _described(problem: Unreadable, opened: OpenedFile) -> str:
    line = f" at line {problem.line}" if problem.line and not opened.case.is_onnx else ""
    if str(problem) == "this op":
        return f"there is no reference for {problem.op}{line}. {_WAYS_TO_GO_ON}"
    where = f", in {problem.op}{line}" if problem.op else ""
    return f"there is no reference for {problem}{where}. {_WAYS_TO_GO_ON}"


class _Reference:
    def __init__(self, opened: OpenedFile, data: DataFolder, cache_folder: Path) -> None:
        self._case = case = opened.case
        self._opened = self._trusted = opened
        self._data = data
        self._is_lowered = needs_frontend(opened.outline)
        if self._is_lowered and "reference" in case.axes:
            compiler = resolve(case["reference"], cache_folder, runtime=False).compiler
            assert compiler
            self._trusted = OpenedFile(case, compiler)

    def carried(self) -> CarriedFile:
        opened, data = self._opened, self._data
        if not opened.signature[1]:
            raise Unreadable("a function without results, which leaves nothing to check")
        if not self._case.listed("inputs") and any(None in kind.shape for kind in opened.signature[0]):
            return CarriedFile(
                problem="its sizes are dynamic, so give each argument with --input, as in --input 2x16"
            )
        expected = self._expected()
        carried, reading = self._read()
        carried = structs.replace(carried, arguments=list(map(data.put_tensor, opened.arguments)))
        if expected:
            return self._with_calls(carried, reading, [(opened.arguments, expected)], "the --expected values")
        if self._case.is_onnx:
            return self._with_values_of_onnx(carried, reading)
        if self._trusted is not opened:
            version = self._trusted.lowering.compiler.version
            return structs.replace(carried, source=f"the file as IREE {version} lowers it")
        return structs.replace(carried, doubt=_DOUBT if self._is_lowered else "")

    def _expected(self) -> list[Argument]:
        opened, paths = self._opened, self._case.listed("expected")
        with opened.blaming_the_file():
            if paths and any(argument.values is None for argument in opened.arguments):
                raise ValueError("with --expected, --input must give every argument's values")
            return load_results(opened.signature[1], paths) if paths else []

    def _read(self) -> tuple[CarriedFile, Reading | None]:
        opened = self._opened
        try:
            text = self._trusted.linalg()
            module = parse_module(text)
            entry = entry_of(module, opened.function.symbol)
            arguments = opened.arguments
            try:
                reading = Reader(module).read(entry, arguments)
            except Misfit:
                with opened.blaming_the_file():
                    raise
        except NotLowered as reason:
            return CarriedFile(problem=str(reason)), None
        except Unreadable as problem:
            return CarriedFile(problem=_described(problem, opened)), None
        products = len(reading.graph.contractions)
        return CarriedFile(program=self._data.put(text.encode()), entry=entry, products=products), reading

    def _with_values_of_onnx(self, carried: CarriedFile, reading: Reading | None) -> CarriedFile:
        from matgate.bundles.onnx_model import NotEvaluated, evaluate

        arguments, kinds = self._opened.arguments, self._opened.signature[1]
        drawn_for = reading or without_steps(arguments, [])
        program = Program(
            graph=drawn_for.graph, seed=self._case.seed, is_from_file=True, given=drawn_for.given
        )
        if not reading and len(program.given) < len(arguments):
            return carried
        calls = []
        for inputs in ordinary_calls(program):
            values = [inputs.values[tensor.name] for tensor in program.graph.arguments]
            try:
                results = evaluate(self._case.path, values)
            except NotEvaluated as reason:
                return structs.replace(carried, doubt=f"{reason}. So {_DOUBT}")
            given = [argument._replace(values=each) for argument, each in zip(arguments, values, strict=True)]
            calls.append((given, list(map(_as_result, kinds, results))))
        if not calls:
            return CarriedFile(
                problem="no values that were tried suit it. Give its arguments' values with --input"
            )
        return self._with_calls(carried, reading, calls, "ONNX's own evaluator")

    def _with_calls(
        self,
        carried: CarriedFile,
        reading: Reading | None,
        calls: list[tuple[list[Argument], list[Argument]]],
        source: str,
    ) -> CarriedFile:
        put = self._data.put_tensor
        recorded = [
            CarriedCall(list(map(put, arguments)), list(map(put, results))) for arguments, results in calls
        ]
        shapes = [result.shape for result in calls[0][1]]
        if reading and [tensor.shape for tensor in reading.graph.results] != shapes:
            carried = structs.replace(
                carried, program="", problem="its lowering gives results of other sizes"
            )
        return structs.replace(carried, calls=recorded, source=source)


def _as_result(kind: ValueType, values: Array) -> Argument:
    stored = np.ascontiguousarray(values.astype(dtype(kind.element))).reshape(values.shape)
    return Argument(signless(kind.element), values.shape, values=stored.view(dtype(signless(kind.element))))
