"""A job works out a file's calls with one owner. It runs in a helper process."""

import math
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from matgate.models.carried import DataFolder
from matgate.models.lowering import entry_of
from matgate.models.owners.linalg import LinalgOwner
from matgate.models.reading.attributes import Unreadable, ValueType
from matgate.models.reading.reader import Argument
from matgate.models.reading.syntax import parse_module
from matgate.models.reading.tracer import Misfit
from matgate.models.reference.calls import CallOptions, Calls, Owner, ReferenceCall
from matgate.models.reference.products import products_of
from matgate.models.reference.tolerance import distances
from matgate.models.reference.trace import NoReference, Unsuitable, require_room
from matgate.oracle.numbers import Array, dtype, in_double, rounded_to
from matgate.records.manifest import CarriedCall, CarriedFile

Dialect = Literal["linalg", "onnx", "torch", "stablehlo"]


@dataclass(frozen=True, kw_only=True)
class ReferenceJob:
    dialect: Dialect
    program: Path  # An ONNX model, or MLIR in the generic syntax.
    function: str
    arguments: list[Argument]
    result_types: list[ValueType]
    written: dict[int, int | None] = field(default_factory=dict)  # See `written_arguments`.
    expected: list[Argument] = field(default_factory=list)
    options: CallOptions = CallOptions()  # noqa: RUF009
    data: DataFolder


class Refusal(NamedTuple):
    """This is why a job has given no calls."""

    reason: str
    # "values": there is no defined result for them. "sizes": the arguments do not suit the function.
    blames: Literal["owner", "values", "sizes"] = "owner"
    line: int = 0


def work_out(job: ReferenceJob) -> CarriedFile | Refusal:
    try:
        require_room(sum(math.prod(argument.shape) for argument in job.arguments))
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return _carried(job, open_owner(job))
    except Unreadable as problem:
        return Refusal(problem.described)
    except NoReference as reason:
        return Refusal(str(reason))
    except Unsuitable as problem:
        return Refusal(str(problem), "owner" if problem.owner_failed else "values")
    except Misfit as misfit:
        return Refusal(str(misfit), "sizes", misfit.line)
    except MemoryError:
        return Refusal("its reference needs more memory than this machine has")


def open_owner(job: ReferenceJob) -> Owner:
    """Imports only the owner that is needed, since each takes seconds and may not be installed."""
    if job.program.suffix.lower() == ".onnx":
        from matgate.models.owners.onnx.loading import load_model
        from matgate.models.owners.onnx.owner import OnnxOwner

        return OnnxOwner(load_model.__wrapped__(job.program))
    module = parse_module(job.program.read_text(encoding="utf-8"))
    function = module.functions[entry_of(module, job.function)]
    mutable = [number for number, result in job.written.items() if result is None]
    match job.dialect:
        case "onnx":
            from matgate.models.owners.onnx.from_mlir import model_from_mlir
            from matgate.models.owners.onnx.owner import OnnxOwner

            return OnnxOwner(model_from_mlir(module, function))
        case "torch":
            from matgate.models.owners.torch.owner import TorchOwner

            return TorchOwner(module, function, mutable)
        case "stablehlo":
            from matgate.models.owners.stablehlo.owner import StablehloOwner

            return StablehloOwner(module, function, [argument.shape for argument in job.arguments])
    return LinalgOwner(module, function.symbol, job.arguments, mutable)


def _carried(job: ReferenceJob, owner: Owner) -> CarriedFile:
    calls = Calls(owner, job.arguments, job.options)
    carried: list[CarriedCall] = []
    for call in calls:
        stored = _stored(job, call)
        # The sizes of a result can depend on values, but a case has one size for each.
        if not carried or [each.shape for each in stored.results] == [
            each.shape for each in carried[0].results
        ]:
            carried.append(stored)
    assert calls.first_trace
    doubt = calls.doubt
    if owner.changes_state and not job.expected:
        doubt = "it changes a global for later calls, and that is not checked"
    return CarriedFile(
        calls=carried,
        repetitions=job.options.repeat,
        timed_call=min(calls.first_ordinary, len(carried) - 1),
        # In the order of `_stored`, which puts torch's mutable tensors first.
        written=sorted(job.written, key=lambda number: job.written[number] is not None),
        doubt=doubt,
        notes=calls.notes,
        share_of_terms=calls.sensitivity.share_of_terms,
        products=products_of(calls.first_trace),
        tensor_bytes=calls.first_trace.tensor_bytes,
    )


def _stored(job: ReferenceJob, call: ReferenceCall) -> CarriedCall:
    data = job.data
    mutable = [job.arguments[number] for number, result in job.written.items() if result is None]
    types = [*job.result_types, *(ValueType(each.element, each.shape, is_tensor=True) for each in mutable)]
    results, tolerances = [], []
    for number, (kind, right, tolerance) in enumerate(zip(types, call.results, call.tolerances, strict=True)):
        if not kind.admits(right.shape):
            raise NoReference(f"result {number + 1} has the sizes {list(right.shape)}, unlike its type")
        rounded = np.asarray(rounded_to(kind.element, right).astype(dtype(kind.element)))
        expected = _expected_values(job.expected[number], right) if number < len(job.expected) else rounded
        results.append(data.put_tensor(expected, kind.element))
        tolerances.append(data.put_tolerance(_around(expected, rounded, right, tolerance)))
    for result in (each for each in job.written.values() if each is not None):
        results.append(results[result])
        tolerances.append(tolerances[result])
    pairs = zip(call.arguments, job.arguments, strict=True)
    arguments = [data.put_tensor(values, argument.element, argument.is_scalar) for values, argument in pairs]
    return CarriedCall(arguments, results, tolerances)


def _expected_values(expected: Argument, right: Array) -> Array:
    if expected.shape != right.shape:
        raise Misfit(f"it gives the sizes {list(right.shape)}, and --expected has {list(expected.shape)}")
    return expected.values_or_zeros()


def _around(expected: Array, rounded: Array, right: Array, tolerance: Array) -> Array:
    """Moves a tolerance from the right values to the stored ones, which have some rounding of their own."""
    if right.dtype.kind == "f":
        expected, rounded = in_double(expected), in_double(rounded)
    else:
        right = rounded
    # Expected values that are further off than rounding explains must not widen the tolerance.
    explained = np.maximum(tolerance, distances(rounded, right))
    return np.where(tolerance > 0, tolerance + np.minimum(distances(expected, right), explained), 0)
