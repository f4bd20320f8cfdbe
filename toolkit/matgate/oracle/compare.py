"""Comparing every element of a result with the reference."""

from dataclasses import replace

import numpy as np

from matgate.graphs.tensor import Tensor
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Inputs
from matgate.oracle.layout import Region, blocks, take
from matgate.oracle.numbers import Array, distance, smallest_normal, widened
from matgate.oracle.reference import Reference


def find_wrong(reference: Reference, tensor: Tensor, result: Array) -> Array | None:
    """Marks the wrong elements of a result that has the right shape and type. None if all are right."""
    wrong = mark_wrong(reference, tensor, result)
    while wrong is not None and reference.look_closer(wrong):
        wrong = mark_wrong(reference, tensor, result)
    return wrong


def mark_wrong(reference: Reference, tensor: Tensor, result: Array) -> Array | None:
    """By the tolerance as it stands."""
    wrong = None
    for region in blocks(tensor):
        right = _right_elements(reference, tensor, region, take(result, tensor.dims, region))
        if right.all():
            continue
        if wrong is None:
            wrong = np.zeros(tensor.shape, bool)
        take(wrong, tensor.dims, region)[...] = ~right
    return wrong


def may_be_zero(reference: Reference, tensor: Tensor, region: Region, expected: Array) -> Array:
    """Where zero is right too, because hardware may flush the result, or its only term's subnormal."""
    if tensor.element.is_integer:
        return np.zeros(expected.shape, bool)
    allowed: Array = np.abs(expected) < smallest_normal(tensor.element)
    if reference.inputs.accuracy.has_specials:
        flushed = Evaluator(_without_subnormals(reference.inputs)).estimate(tensor, region)
        allowed = allowed | (flushed.values == 0)
    return allowed


def _right_elements(reference: Reference, tensor: Tensor, region: Region, actual: Array) -> Array:
    expected, error = reference.estimate(tensor, region)
    assert expected.shape == actual.shape, "broadcasting would leave elements unchecked"
    actual = widened(actual, tensor.element)
    right: Array = actual == expected
    if right.all():
        return right
    if tensor.element.is_integer:
        return right if error is None else right | (distance(actual, expected) < error)
    with np.errstate(all="ignore"):
        if error is not None:
            tolerance = np.where(np.isfinite(expected), error, 0)
            right |= np.abs(actual - expected) <= tolerance
        right |= np.isnan(actual) & np.isnan(expected)
        right |= (actual == 0) & may_be_zero(reference, tensor, region, expected)
    return right


def _without_subnormals(inputs: Inputs) -> Inputs:
    values = dict(inputs.values)
    for tensor in inputs.graph.inputs:
        # In the types narrower than a byte, subnormals are ordinary values.
        if tensor.element.kind == "float" and not tensor.element.is_sub_byte:
            wide = widened(values[tensor.name], tensor.element)
            values[tensor.name] = np.where(np.abs(wide) < smallest_normal(tensor.element), 0, wide)
    return replace(inputs, values=values)
