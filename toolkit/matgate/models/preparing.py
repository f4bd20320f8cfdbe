"""What the reference of a user's file is made of."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import structs

from matgate.families.files import FileCase
from matgate.graphs.graph import Program
from matgate.models.carried import DataFolder, without_steps
from matgate.models.lowering import NotLowered, entry_of, needs_frontend
from matgate.models.opened_file import OpenedFile, compilable, open_file, scratch_folder
from matgate.models.reading.arguments import load_results, signless
from matgate.models.reading.attributes import Unreadable, ValueType
from matgate.models.reading.reader import Argument, Reader, Reading
from matgate.models.reading.syntax import parse_module
from matgate.models.reading.tracer import Misfit
from matgate.oracle.numbers import Array, dtype
from matgate.oracle.plans.for_files import ordinary_calls
from matgate.packages.resolve import resolve
from matgate.packages.toolchain import Compiler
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
    carried: CarriedFile
    data: DataFolder


@cache
def prepare(case: FileCase, compiler: Compiler, cache_folder: Path) -> PreparedFile:
    """Raises `InvalidFile`."""
    opened, data = open_file(case, compiler), DataFolder(scratch_folder())
    if problem := compilable(case, compiler).problem:
        return PreparedFile(CarriedFile(problem=problem), data)
    try:
        return PreparedFile(_Reference(opened, data, cache_folder).carried(), data)
    except Unreadable as unreadable:
        return PreparedFile(CarriedFile(problem=_described(unreadable, opened)), data)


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
        if opened.lacks_sizes:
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
        from matgate.models.owners.onnx.loading import NotEvaluated, evaluate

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
