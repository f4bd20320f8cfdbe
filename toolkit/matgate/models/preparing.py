"""This module decides where a file's reference comes from, and prepares the calls that check it."""

import re
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from msgspec import structs

from matgate.families.files import FileCase
from matgate.models.carried import DataFolder
from matgate.models.expected import coarsest_rounding_unit, gross_tolerance, stated_tolerance
from matgate.models.helper import run_job
from matgate.models.job import Dialect, ReferenceJob, Refusal
from matgate.models.lowering import NotLowered, needs_frontend
from matgate.models.opened_file import OpenedFile, compilable, open_file, scratch_folder
from matgate.models.owners.extras import is_installed, missing_extra
from matgate.models.reading.arguments import load_results, written_arguments
from matgate.models.reading.attributes import Unreadable
from matgate.models.reading.reader import Argument
from matgate.models.reading.syntax import Module
from matgate.models.reading.tracer import Misfit
from matgate.models.reference.calls import CallOptions
from matgate.packages.resolve import resolve
from matgate.packages.toolchain import Compiler
from matgate.records.manifest import CarriedCall, CarriedFile

_SOURCES = {"linalg": "", "onnx": "ONNX's evaluator and ONNX Runtime", "torch": "PyTorch", "stablehlo": "XLA"}
_EXPECTED = "the --expected values"
_OTHER_WAYS = (
    "Or check only that it compiles, with --compile-only, or check its products, with `matgate import`"
)
_PARAMETER = re.compile(r"#\w+\.parameter\.named")


@dataclass(frozen=True)
class PreparedFile:
    carried: CarriedFile
    data: DataFolder


@cache
def prepare(
    case: FileCase, compiler: Compiler, cache_folder: Path, allowance: int = 0, repeat: int = 1
) -> PreparedFile:
    """Works out a file's calls, with their right results and tolerances. It can raise `InvalidFile`.

    `allowance` is the further error that the runner allows each sum of products, in rounding units.
    """
    opened, data = open_file(case, compiler), DataFolder(scratch_folder())
    if problem := compilable(case, compiler).problem:
        return PreparedFile(CarriedFile(problem=problem), data)
    try:
        if problem := _why_it_cannot_be_called(opened):
            return PreparedFile(CarriedFile(problem=problem), data)
        options = CallOptions(
            seed=case.seed, repeat=repeat, allowance=allowance, keeps_f64=opened.has_f64_signature
        )
        return PreparedFile(_Preparation(opened, data, cache_folder, options).carried(), data)
    except Unreadable as unreadable:
        problem = f"{unreadable.described}. To go on, check only that it compiles, with --compile-only"
        return PreparedFile(CarriedFile(problem=problem), data)


def _why_it_cannot_be_called(opened: OpenedFile) -> str:
    """The runtime would refuse such a call, and that would not be IREE's fault."""
    for op in opened.outline.root.walk():
        if ".parameter." in op.name or any(map(_PARAMETER.match, op.attributes.values())):
            return f"its weights are in a parameter file, which matgate cannot load ({op.place})"
        if op.name.startswith("check."):
            return f"matgate cannot run a test that checks itself ({op.place})"
        if op.name in ("func.func", "util.func") and not op.regions[0]:
            return f"it imports the function {op.symbol} from another module"
    if not opened.signature[1] and not written_arguments(opened.function):
        return "its function has no results, which leaves nothing to check"
    if opened.lacks_sizes:
        return "its sizes are dynamic, so give each argument with --input, as in --input 2x16"
    return ""


def dialect_of(module: Module) -> Dialect | None:
    """Gives None for a frontend that has no owner here, such as TOSA."""
    if not needs_frontend(module):
        return "linalg"
    ops = list(module.root.walk())
    if any(op.name == "torch.operator" and op.attributes["name"].startswith('"onnx.') for op in ops):
        return "onnx"
    dialects = {op.name.partition(".")[0] for op in ops}
    if dialects & {"stablehlo", "chlo"}:
        return "stablehlo"
    return None if dialects & {"tosa", "vhlo"} else "torch"


class _Preparation:
    def __init__(
        self, opened: OpenedFile, data: DataFolder, cache_folder: Path, options: CallOptions
    ) -> None:
        self._opened = opened
        self._case = opened.case
        self._cache_folder = cache_folder
        self._dialect = "onnx" if opened.case.is_onnx else dialect_of(opened.outline)
        self._job = ReferenceJob(
            dialect="linalg",  # `_run` sets the dialect of each attempt.
            program=opened.case.path.absolute(),
            function=opened.function.symbol,
            arguments=opened.arguments,
            result_types=opened.signature[1],
            written=written_arguments(opened.function),
            expected=self._expected(),
            options=options,
            data=data,
        )

    def carried(self) -> CarriedFile:
        """Tries the dialect's owner, then an IREE's lowering of the file, and then --expected alone.

        The answer has a `problem` if nothing can be run, and a `doubt` if it can fail but must not pass.
        """
        answer = self._by_the_owner()
        if isinstance(answer, Refusal) and answer.blames == "sizes":
            with self._opened.blaming_the_file():
                raise Misfit(answer.reason, answer.line)
        if isinstance(answer, Refusal) and answer.blames == "owner" and self._dialect != "linalg":
            answer = self._by_a_lowering(answer)
        if isinstance(answer, Refusal):
            return self._without_a_reference(answer)
        if not self._job.expected:
            return answer
        notes = (
            ["Its tolerance was measured, so --atol and --rtol are not used."]
            if self._case.tolerances
            else []
        )
        return structs.replace(answer, source=_EXPECTED, notes=[*notes, *answer.notes])

    def _expected(self) -> list[Argument]:
        opened, paths = self._opened, self._case.listed("expected")
        if not paths:
            return []
        with opened.blaming_the_file():
            if any(each.values is None and not each.starts_as_zeros for each in opened.arguments):
                raise ValueError("with --expected, --input must give every argument's values")
            return load_results(opened.signature[1], paths)

    def _by_the_owner(self) -> CarriedFile | Refusal:
        dialect, opened = self._dialect, self._opened
        if not dialect:
            return Refusal("its dialect has no reference of its own")
        if dialect != "linalg" and not is_installed(dialect):
            return Refusal(missing_extra(dialect))
        try:
            text = None if self._case.is_onnx else opened.lowering.generic(opened.mlir)
        except NotLowered as reason:
            return Refusal(str(reason))
        answer = self._run(dialect, text)
        return answer if isinstance(answer, Refusal) else structs.replace(answer, source=_SOURCES[dialect])

    def _by_a_lowering(self, owners_refusal: Refusal) -> CarriedFile | Refusal:
        """Falls back on matgate's reading of the linalg that an IREE lowers the file to."""
        tested = compiler = self._opened.lowering.compiler
        if "reference" in self._case.axes:
            compiler = resolve(self._case["reference"], self._cache_folder, runtime=False).compiler or tested
        is_trusted = compiler.content != tested.content or self._case.is_bisected
        if self._job.expected and not is_trusted:  # Its lowering could widen its own tolerance.
            return owners_refusal
        try:
            answer = self._run("linalg", open_file(self._case, compiler).linalg())
        except NotLowered as reason:
            answer = Refusal(str(reason))
        if isinstance(answer, Refusal):
            second_reason = f"IREE {compiler.version}'s lowering gives none either: {answer.reason}"
            return Refusal(f"{owners_refusal.reason}. {second_reason}")
        if is_trusted:
            return structs.replace(answer, source=f"the file as IREE {compiler.version} lowers it")
        another = (
            "another IREE than the tested one" if "reference" in self._case.axes else "an IREE that you trust"
        )
        doubt = (
            f"{owners_refusal.reason}. The result agrees with this IREE's own lowering of the file, but that"
            f" would repeat a fault in its frontend. You can also name {another} with --reference,"
            " or give --expected"
        )
        return structs.replace(answer, doubt=doubt)

    def _run(self, dialect: Dialect, mlir: str | None) -> CarriedFile | Refusal:
        job = replace(self._job, dialect=dialect)
        if job.expected:
            arguments = [each._replace(values=each.values_or_zeros()) for each in job.arguments]
            job = replace(job, arguments=arguments)
        if mlir is None:
            return run_job(job)
        with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
            program = Path(folder, "program.mlir")
            program.write_text(mlir, encoding="utf-8")
            return run_job(replace(job, program=program))

    def _without_a_reference(self, refusal: Refusal) -> CarriedFile:
        is_drawn = any(argument.values is None for argument in self._job.arguments)
        if refusal.blames == "values" and is_drawn and not self._job.expected:
            advice = "Give its arguments' values with --input"
            return CarriedFile(problem=f"no values that were tried suit it: {refusal.reason}. {advice}")
        if refusal.blames == "values":
            return CarriedFile(problem=f"it has no defined result for the given values: {refusal.reason}")
        if self._job.expected:
            return self._with_expected_alone(refusal.reason)
        inputs = "each argument's values with --input, and " if is_drawn else ""
        advice = f"To go on, give {inputs}each result's values with --expected"
        return CarriedFile(problem=f"{refusal.reason}. {advice}. {_OTHER_WAYS}")

    def _with_expected_alone(self, why_unmeasured: str) -> CarriedFile:
        job, stated = self._job, self._case.tolerances
        if stated:
            tolerances = [stated_tolerance(each, *stated) for each in job.expected]
        else:
            unit = coarsest_rounding_unit(self._opened.lowering.outline(self._opened.mlir))
            tolerances = [gross_tolerance(each, unit) for each in job.expected]
        call = CarriedCall(
            [
                job.data.put_tensor(each.values_or_zeros(), each.element, each.is_scalar)
                for each in job.arguments
            ],
            [job.data.put_tensor(each.values_or_zeros(), each.element) for each in job.expected],
            list(map(job.data.put_tolerance, tolerances)),
        )
        doubt = f"the argument that it writes is not checked, because {why_unmeasured}" if job.written else ""
        if not any(each.values_or_zeros().size for each in job.expected):
            doubt = "its results have no elements, which leaves nothing to check"
        if stated:
            note = f"The user set its tolerance, with --atol {stated[0]:g} and --rtol {stated[1]:g}."
            return CarriedFile(calls=[call], source=_EXPECTED, notes=[note], doubt=doubt)
        return CarriedFile(calls=[call], source=_EXPECTED, unmeasured=why_unmeasured, doubt=doubt)
