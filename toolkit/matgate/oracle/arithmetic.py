"""How an evaluation treats rounding, and the way that derives a bound for a single inexact sum."""

import itertools
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from matgate.graphs.elements import Element
from matgate.graphs.scalar_ops import SCALAR_OPS, ScalarOp
from matgate.graphs.scalars import Cast, Operation
from matgate.graphs.steps import Contraction, Map, Reduction
from matgate.oracle.contractions import contract
from matgate.oracle.inputs import Accuracy, Estimate, NoBound
from matgate.oracle.layout import Region, arranged
from matgate.oracle.numbers import Array, in_double, rounded_to, rounding_unit, smallest_normal

_CAST = ScalarOp(lambda np, value: value, linalg={}, rounds=True)


class Arithmetic(Protocol):
    def contract(
        self, step: Contraction, region: Region, factors: list[Array], start: Estimate | None
    ) -> Estimate:
        """`factors` are whole, in the order of the step's. `start` is of the region."""

    def apply(self, step: Map, part: Cast | Operation, operands: list[Estimate]) -> Estimate: ...

    def reduce(self, step: Reduction, operand: Array) -> Array: ...


def op_of(part: Cast | Operation) -> ScalarOp:
    return _CAST if isinstance(part, Cast) else SCALAR_OPS[part.op]


def reduced(step: Reduction, operand: Array) -> Array:
    """Floats in f64, and not yet rounded. Integers wrap."""
    dims = step.operand.dims
    axes = tuple(axis for axis, dim in enumerate(dims) if dim not in step.result.dims)
    kept = tuple(dim for dim in dims if dim in step.result.dims)
    working = operand.dtype if step.operand.element.is_integer else np.result_type(operand, np.float64)
    values = getattr(np, step.op).reduce(operand, axes, dtype=working)
    return arranged(np.asarray(values), kept, step.result.dims)


@dataclass(frozen=True)
class BoundedArithmetic:
    """Rounds as the types do. `accuracy` says how inexact a sum may be, and maps carry that error on."""

    accuracy: Accuracy

    def contract(
        self, step: Contraction, region: Region, factors: list[Array], start: Estimate | None
    ) -> Estimate:
        return contract(step, region, factors, start, self.accuracy)

    def reduce(self, step: Reduction, operand: Array) -> Array:
        return rounded_to(step.result.element, reduced(step, operand))

    def apply(self, step: Map, part: Cast | Operation, operands: list[Estimate]) -> Estimate:
        """Its error is how far it moves at the ends of its operands' ranges, and its own rounding."""
        op, element = op_of(part), part.element
        if all(operand.error is None for operand in operands):
            # An f32 has twice the bits of any narrower float, so rounding to it first changes nothing.
            given = [np.asarray(operand.values) for operand in operands]
            _require_defined(part, given)
            exact = np.asarray(op.compute(np, *given))
            return Estimate(rounded_to(element, exact) if op.rounds else exact)
        if element.is_integer:
            raise NoBound("an integer or a truth value is made from an inexact sum")

        precise = [operand._replace(values=_in_double(operand.values)) for operand in operands]
        values = op.compute(np, *(operand.values for operand in precise))
        error = np.zeros(np.shape(values))
        for corner in itertools.product(*map(_ends, precise)):
            error = np.fmax(error, np.abs(op.compute(np, *corner) - values))
        if op.rounds:
            error = error + _rounding_error(values, error, element)
        return Estimate(values, error)


def _require_defined(part: Cast | Operation, operands: list[Array]) -> None:
    if isinstance(part, Operation):
        is_undefined = SCALAR_OPS[part.op].is_undefined
        if is_undefined and is_undefined(np, *operands).any():
            raise NoBound(f"an integer {part.op.replace('_', ' ')} is undefined for its operands")
    elif part.element.is_integer and not part.operand.element.is_integer:
        lowest, highest = part.element.integer_limits
        values = in_double(operands[0])
        if not ((values > lowest - 1) & (values < highest + 1)).all():
            raise NoBound(f"a float does not fit the {part.element.name} that it is cast to")


def _in_double(values: Array) -> Array:
    return values.astype(np.result_type(values, np.float64)) if values.dtype.kind in "fc" else values


def _ends(estimate: Estimate) -> list[Array]:
    values, error = estimate
    return [values] if error is None else [values - error, values + error]


def _rounding_error(values: Array, error: Array, element: Element) -> Array:
    bound = np.abs(values) * rounding_unit(element) + smallest_normal(element)
    # Where the right value fits the type, rounding moves a result no further than it was off already.
    fits = rounded_to(element, np.asarray(values)) == values
    return np.asarray(np.where(fits, np.minimum(bound, error), bound))
