"""Evaluating a formula on a region."""

from collections.abc import Callable, Mapping

import numpy as np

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
from matgate.graphs.steps import Dims, Map
from matgate.oracle.inputs import Estimate, NoBound
from matgate.oracle.layout import Region, arranged, span
from matgate.oracle.numbers import Array, rounded_to

Apply = Callable[[Map, Cast | Operation, list[Estimate]], Estimate]


def evaluate_map(step: Map, region: Region, operands: Mapping[str, Estimate], apply: Apply) -> Estimate:
    dims = step.result.dims
    spans = {dim: span(region, dim, size) for dim, size in step.result.sizes.items()}
    known: dict[Scalar, Estimate] = {}
    for part in walk(step.formula):
        match part:
            case Read():
                known[part] = _broadcast(operands[part.tensor.name], part.tensor.dims, dims)
            case Lookup():
                indices = [known[index].values for index in part.indices]
                known[part] = Estimate(_looked_up(operands[part.tensor.name].values, indices))
            case Constant():
                known[part] = Estimate(rounded_to(part.element, np.array(part.value)))
            case Position():
                positions = np.arange(spans[part.dim].start, spans[part.dim].stop)
                known[part] = Estimate(arranged(positions, (part.dim,), dims))
            case Cast() | Operation():
                known[part] = apply(step, part, [known[operand] for operand in operands_of(part)])
    shape = [len(indices) for indices in spans.values()]
    values, error = known[step.formula]
    return Estimate(np.broadcast_to(values, shape), None if error is None else np.broadcast_to(error, shape))


def _looked_up(values: Array, indices: list[Array]) -> Array:
    for index, size in zip(indices, values.shape, strict=True):
        if ((index < 0) | (index >= size)).any():
            raise NoBound("an index is out of range")
    return np.asarray(values[tuple(indices)])


def _broadcast(estimate: Estimate, dims: Dims, order: Dims) -> Estimate:
    values, error = estimate
    return Estimate(arranged(values, dims, order), None if error is None else arranged(error, dims, order))
