"""Evaluating a formula on a region, and carrying an inexact sum's error through it."""

import itertools
from collections.abc import Callable, Mapping

import numpy as np

from matgate.graphs.elements import Element
from matgate.graphs.scalars import SCALAR_OPS, Cast, Constant, Operation, Position, Read, Scalar, walk
from matgate.graphs.steps import Dims, Map
from matgate.oracle.inputs import Estimate, NoBound
from matgate.oracle.layout import Region, arranged, span
from matgate.oracle.numbers import Array, rounded_to, rounding_unit, smallest_normal


def evaluate_map(step: Map, region: Region, operands: Mapping[str, Estimate]) -> Estimate:
    dims = step.result.dims
    spans = {dim: span(region, dim, size) for dim, size in step.result.sizes.items()}
    known: dict[Scalar, Estimate] = {}
    for part in walk(step.formula):
        match part:
            case Read():
                known[part] = _broadcast(operands[part.tensor.name], part.tensor.dims, dims)
            case Constant():
                known[part] = Estimate(rounded_to(part.element, np.array(part.value)))
            case Position():
                indices = np.arange(spans[part.dim].start, spans[part.dim].stop)
                known[part] = Estimate(arranged(indices, (part.dim,), dims))
            case Cast():
                known[part] = _apply(
                    lambda np, value: value, [known[part.operand]], part.element, rounds=True
                )
            case Operation():
                op = SCALAR_OPS[part.op]
                arguments = [known[operand] for operand in part.operands]
                known[part] = _apply(op.compute, arguments, part.element, op.rounds)
    shape = [len(indices) for indices in spans.values()]
    values, error = known[step.formula]
    return Estimate(np.broadcast_to(values, shape), None if error is None else np.broadcast_to(error, shape))


def _broadcast(estimate: Estimate, dims: Dims, order: Dims) -> Estimate:
    values, error = estimate
    return Estimate(arranged(values, dims, order), None if error is None else arranged(error, dims, order))


def _apply(
    compute: Callable[..., Array], operands: list[Estimate], element: Element, rounds: bool
) -> Estimate:
    """An operation's error is how far it moves at the ends of its operands' ranges, and its own rounding."""
    if all(operand.error is None for operand in operands):
        # An f32 has twice the bits of any narrower float, so rounding to it first changes nothing.
        exact = np.asarray(compute(np, *(operand.values for operand in operands)))
        return Estimate(rounded_to(element, exact) if rounds else exact)
    if element.is_integer:
        raise NoBound("an integer or a truth value is made from an inexact sum")

    precise = [operand._replace(values=_in_double(operand.values)) for operand in operands]
    values = compute(np, *(operand.values for operand in precise))
    error = np.zeros(np.shape(values))
    for corner in itertools.product(*map(_ends, precise)):
        error = np.fmax(error, np.abs(compute(np, *corner) - values))
    if rounds:
        error = error + _rounding_error(values, error, element)
    return Estimate(values, error)


def _in_double(values: Array) -> Array:
    return values.astype(np.result_type(values, np.float64)) if values.dtype.kind in "fc" else values


def _ends(estimate: Estimate) -> list[Array]:
    values, error = estimate
    return [values] if error is None else [values - error, values + error]


def _rounding_error(values: Array, error: Array, element: Element) -> Array:
    bound = np.abs(values) * rounding_unit(element) + smallest_normal(element)
    # Where the right value fits the type, rounding moves a result no further than it was off already.
    fits = rounded_to(element, np.asarray(values)) == values
    return np.where(fits, np.minimum(bound, error), bound)
