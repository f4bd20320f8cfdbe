"""matgate's own graph runs linalg, tensor, arith and math. No part of IREE but its parser is involved."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from matgate.graphs import steps as graph_steps
from matgate.graphs.elements import BOOLEAN, F64, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import (
    Cast,
    Constant,
    Lookup,
    Operation,
    Position,
    Read,
    Scalar,
    operands_of,
    walk,
)
from matgate.graphs.steps import REARRANGEMENTS, Contraction, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor
from matgate.models.owners.poison import broken_promises, wrapping_sums
from matgate.models.reading.attributes import Unreadable
from matgate.models.reading.known_attributes import promises_finite_values
from matgate.models.reading.reader import Argument, Reader, Reading
from matgate.models.reading.syntax import Module
from matgate.models.reading.tracer import Misfit, NeedsValues
from matgate.models.reference import exact, rounding
from matgate.models.reference.functions import ACCURACIES, Opaque, function_named
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import (
    UNDEFINED,
    IntegerRange,
    Poison,
    Step,
    StepKind,
    Trace,
    Unsuitable,
    Value,
)
from matgate.oracle.arithmetic import reduced
from matgate.oracle.contractions import contract, sum_of_products
from matgate.oracle.inputs import Accuracy, Estimate
from matgate.oracle.layout import arranged
from matgate.oracle.numbers import Array, dtype, in_double, rounded_to

_ARITHMETIC = {
    "add": rounding.Add,
    "subtract": rounding.Add,
    "multiply": rounding.Multiply,
    "divide": rounding.Divide,
}
_MAXIMA, _MINIMA = ("maximum", "fmax"), ("minimum", "fmin")


class LinalgOwner:
    integer_bits = 64

    def __init__(
        self, module: Module, entry: str, arguments: Sequence[Argument], written: Sequence[int]
    ) -> None:
        """Raises `Unreadable`, and `Misfit` if the arguments do not suit the function."""
        self._module = module
        self._entry = entry
        self._written = written
        self._arguments = arguments
        self._wants_finite = any(map(promises_finite_values, module.root.walk()))
        self.changes_state = False
        self.reading: Reading | None = None  # None if it differs from call to call.
        with suppress(NeedsValues):
            self.reading = self._read(arguments)

    def run(self, trace: Trace) -> list[Value]:
        reading = self.reading or self._read_with_values(trace)
        self.changes_state |= reading.changes_state
        if self._wants_finite:
            trace.require_finite()
        recorder = _Recorder(trace, reading)
        for step in reading.graph.steps:
            recorder.record(step)
        return [recorder.values[tensor.name] for tensor in reading.graph.results]

    def _read(self, arguments: Sequence[Argument]) -> Reading:
        return Reader(self._module).read(self._entry, arguments, self._written)

    def _read_with_values(self, trace: Trace) -> Reading:
        arguments = [
            argument._replace(values=value.array.astype(dtype(argument.element)))
            for argument, value in zip(self._arguments, trace.arguments, strict=True)
        ]
        # Sizes, offsets and counts are integers, and they are mostly small.
        integers = frozenset(number for number, each in enumerate(arguments) if each.element.is_integer)
        largest = max((size for each in arguments for size in each.shape), default=0)
        ranges = [IntegerRange(0, max(largest, 64))]
        try:
            return self._read(arguments)
        except Misfit as misfit:
            raise Unsuitable(str(misfit), integers, ranges=ranges) from None
        except Unreadable as problem:
            raise Unsuitable(problem.described, integers, ranges=ranges, owner_failed=True) from None


@dataclass
class _IntegerSum(Sum):
    """It is a sum of integers whose additions may have promised not to wrap."""

    step: Contraction | Reduction | None = None

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        assert self.step
        return wrapping_sums(self.step.flags, self.step.result.element, partial(_in_doubles, self.step), step)


class _Recorder:
    """Records the steps of a graph on a trace. Each operation of a formula becomes a step of its own."""

    def __init__(self, trace: Trace, reading: Reading) -> None:
        self._trace = trace
        self.values: dict[str, Value] = {}
        self._places = reading.places
        graph = reading.graph
        for tensor, value in zip(graph.arguments, trace.arguments, strict=True):
            if not value.element and value.array.dtype != dtype(tensor.element):  # Linalg has no signs.
                value = trace.record(exact.Move(), partial(rounded_to, tensor.element), [value])
            self.values[tensor.name] = value
        for tensor in graph.constants:
            self.values[tensor.name] = self._constant(tensor, reading)

    def record(self, step: graph_steps.Step) -> None:
        self._trace.place = self._places.get(step.result.name, "an op")
        match step:
            case Contraction():
                result = self._contraction(step)
            case Reduction():
                result = self._reduction(step)
            case Rearrangement():
                move = partial(REARRANGEMENTS[step.op], np, step.result.shape, **step.parameters)
                result = self._trace.record(exact.Move(data=None), move, self._operands(step))
            case Map():
                result = self._map(step)
        self.values[step.result.name] = result

    def _constant(self, tensor: Tensor, reading: Reading) -> Value:
        value = rounding.literal(self._trace, reading.given[tensor.name], tensor.element)
        if tensor.name in reading.undefined and tensor.size:
            cause = Unsuitable(
                "it reads a tensor that was never written, such as a tensor.empty", frozenset()
            )
            value.poison = Poison(np.broadcast_to(np.uint8(UNDEFINED), tensor.shape), cause)
        return value

    def _operands(self, step: graph_steps.Step) -> list[Value]:
        return [self.values[tensor.name] for tensor in step.inputs]

    def _contraction(self, step: Contraction) -> Value:
        operands, element = self._operands(step), step.result.element
        if element.is_integer:
            return self._trace.record(
                _IntegerSum(step=step, product=step.as_matrix_product), partial(_in_integers, step), operands
            )
        kind = Sum(loose_in=step.lhs.element if step.is_loose else None, product=step.as_matrix_product)
        return self._trace.record(kind, partial(_in_doubles, step), operands, element)

    def _reduction(self, step: Reduction) -> Value:
        element = step.result.element
        axes = tuple(axis for axis, dim in enumerate(step.operand.dims) if dim not in step.result.dims)
        kind = Opaque() if not element.is_integer else StepKind()
        if step.op == "add":
            kind = _IntegerSum(factors=(0,), step=step) if element.is_integer else Sum(factors=(0,))
        elif step.op in (*_MAXIMA, *_MINIMA):
            kind = exact.Extreme(step.op in _MAXIMA, axes)
        elif step.flags:
            raise Unreadable(f"a product of integers with {min(step.flags)}")

        def compute(operand: Array) -> Array:
            return _wrapped(element, reduced(step, operand))

        return self._trace.record(kind, compute, self._operands(step))

    def _map(self, step: Map) -> Value:
        parts: dict[Scalar, Value] = {}
        for part in walk(step.formula):
            parts[part] = self._part(part, step.result, [parts[each] for each in operands_of(part)])
        result = parts[step.formula]
        if result.array.shape == step.result.shape:
            return result
        return self._trace.record(exact.Move(), partial(np.broadcast_to, shape=step.result.shape), [result])

    def _part(self, part: Scalar, result: Tensor, operands: list[Value]) -> Value:
        """Its array has the result's rank, with a size of 1 wherever it does not vary."""
        trace = self._trace
        match part:
            case Read() if part.tensor.dims == result.dims:
                return self.values[part.tensor.name]
            case Read():
                arrange = partial(arranged, dims=part.tensor.dims, order=result.dims)
                return trace.record(exact.Move(), arrange, [self.values[part.tensor.name]])
            case Lookup():
                return trace.record(exact.Move(), _looked_up, [self.values[part.tensor.name], *operands])
            case Constant():
                number = part.value % 2**64 if part.element.is_integer else part.value
                array = np.array(number, np.uint64 if part.element.is_integer else np.float64)
                return rounding.literal(trace, rounded_to(part.element, array), part.element)
            case Position():
                positions = np.arange(result.sizes[part.dim])
                return trace.constant(arranged(positions, (part.dim,), result.dims))
            case Cast():
                return self._cast(part, operands[0])
        return trace.record(_kind_of(part), partial(_apply, part), operands)

    def _cast(self, part: Cast, operand: Value) -> Value:
        element, source = part.element, part.operand.element
        if not element.is_integer:
            return self._trace.record(rounding.Conversion(), in_double, [operand], element)
        kind: StepKind = rounding.Whole(element.integer_limits)
        if source.is_integer:
            kind = exact.Elementwise(partial(broken_promises, "cast", part.flags, [source, element]))
        return self._trace.record(kind, partial(rounded_to, element), [operand])


def _kind_of(part: Operation) -> StepKind:
    op, operand = SCALAR_OPS[part.op], part.operands[-1].element
    if part.op == "select":
        return exact.Select()
    if op.clips:
        return exact.Bound()
    if operand is BOOLEAN and part.op in ("bitwise_and", "bitwise_or"):
        return exact.Logic(decisive=part.op == "bitwise_or")
    if operand.is_integer:
        return exact.Elementwise(partial(_integer_rule, part))
    if part.op in _ARITHMETIC:
        return _ARITHMETIC[part.op]()
    if part.op in ACCURACIES:
        return function_named(part.op)
    if op.compares or part.op == "copysign":
        return exact.Compare()
    return rounding.Whole() if op.jumps else exact.Elementwise()


def _integer_rule(part: Operation, step: Step) -> Poison | None:
    is_undefined = SCALAR_OPS[part.op].is_undefined
    if part.op == "assume":
        assert is_undefined
        if is_undefined(np, *step.arrays).any():
            lowest, highest, divisor = (int(each) for each in step.arrays[:3])
            raise step.unsuitable("breaks an assumption", IntegerRange(lowest, highest, divisor))
    elif part.op.startswith("shift"):
        if poison := exact.shift(step, part.element.bits):
            return poison
    elif is_undefined:
        exact.integer_division(step)
    types = [*(operand.element for operand in part.operands), part.element]
    return broken_promises(part.op, part.flags, types, step) if part.flags else None


def _apply(part: Operation, *operands: Array) -> Array:
    result = np.asarray(SCALAR_OPS[part.op].compute(np, *operands))
    if part.op in ("maximum", "minimum") and not part.element.is_integer:
        # NumPy leaves the sign of a zero to the order of its operands, but -0 is less than 0.
        first, second = operands
        signed_zeros = first + second if part.op == "maximum" else -(-first - second)
        return np.where((first == 0) & (second == 0), signed_zeros, result)
    return _wrapped(part.element, result)


def _wrapped(element: Element, values: Array) -> Array:
    return rounded_to(element, values) if element.is_integer else values


def _looked_up(values: Array, *indices: Array) -> Array:
    for index, size in zip(indices, values.shape, strict=True):
        if ((index < 0) | (index >= size)).any():
            raise IndexError("an index is out of range")
    return np.asarray(values[indices])


def _in_doubles(step: Contraction | Reduction, *operands: Array) -> Array:
    if isinstance(step, Reduction):
        as_floats = replace(step, operand=replace(step.operand, element=F64))
        return reduced(as_floats, operands[0])
    lhs, rhs, *start = map(in_double, operands)
    sums = sum_of_products(step, lhs, rhs)
    return np.asarray(sums + start[0]) if start else sums


def _in_integers(step: Contraction, lhs: Array, rhs: Array, start: Array | None = None) -> Array:
    return contract(step, {}, [lhs, rhs], None if start is None else Estimate(start), Accuracy()).values
