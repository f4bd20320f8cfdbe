"""The steps that are computed at once, and not a region at a time."""

from collections.abc import Callable

import numpy as np

from matgate.graphs.steps import REARRANGEMENTS, Attention, Dims, Rearrangement, Reduction
from matgate.oracle.layout import arranged
from matgate.oracle.numbers import Array


def _reduce(step: Reduction, operand: Array) -> Array:
    dims = step.operand.dims
    axes = tuple(axis for axis, dim in enumerate(dims) if dim not in step.result.dims)
    kept = tuple(dim for dim in dims if dim in step.result.dims)
    working = np.result_type(operand, np.int64 if step.operand.element.is_integer else np.float64)
    reduced = getattr(np, step.op).reduce(operand, axes, dtype=working)
    return arranged(np.asarray(reduced), kept, step.result.dims)


def _rearrange(step: Rearrangement, *sources: Array) -> Array:
    moved: Array = REARRANGEMENTS[step.op](np, step.result.shape, *sources, **step.parameters)
    return moved


def _attend(step: Attention, query: Array, key: Array, value: Array, mask: Array | None = None) -> Array:
    keys = tuple(dim for dim in step.key.dims if dim not in step.query.dims)
    queries = tuple(dim for dim in step.query.dims if dim in step.result.dims)
    score_dims = queries + keys
    scores = step.scale * _einsum(query, step.query.dims, key, step.key.dims, score_dims)
    if step.mask and mask is not None:
        scores = scores + arranged(mask, step.mask.dims, score_dims)
    key_axes = tuple(range(len(queries), len(score_dims)))
    weights = np.exp(scores - scores.max(key_axes, keepdims=True))
    weights /= weights.sum(key_axes, keepdims=True)
    return _einsum(weights, score_dims, value, step.value.dims, step.result.dims)


def _einsum(first: Array, first_dims: Dims, second: Array, second_dims: Dims, result_dims: Dims) -> Array:
    names = list(dict.fromkeys(first_dims + second_dims))
    first_axes, second_axes, result_axes = (
        [names.index(dim) for dim in dims] for dims in (first_dims, second_dims, result_dims)
    )
    first, second = first.astype(np.float64), second.astype(np.float64)
    product: Array = np.einsum(first, first_axes, second, second_axes, result_axes, optimize=True)
    return product


WHOLE_STEPS: dict[type, Callable[..., Array]] = {
    Reduction: _reduce,
    Rearrangement: _rearrange,
    Attention: _attend,
}
