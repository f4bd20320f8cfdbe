"""Comparing every element of a result with the reference."""

import numpy as np

from matgate.oracle.inputs import Inputs, held_result
from matgate.oracle.numbers import convert
from matgate.oracle.reference import Block, blocks, expected_block, may_be_flushed
from matgate.oracle.stream import Array


def find_wrong(inputs: Inputs, result: Array) -> Array | None:
    """The wrong elements of a result of the right shape and type, as [batch, m, n]. None if all are right."""
    actual = held_result(inputs.contraction, result)
    wrong = None
    for block in blocks(inputs):
        right = _right_elements(inputs, block, actual[block])
        if not right.all():
            wrong = np.zeros(actual.shape, bool) if wrong is None else wrong
            wrong[block] = ~right
    return wrong


def _right_elements(inputs: Inputs, block: Block, actual: Array) -> Array:
    expected = expected_block(inputs, block)
    values = expected.values
    assert values.shape == actual.shape, "broadcasting would leave elements unchecked"
    actual = convert(actual, values.dtype.type)
    right: Array = actual == values
    if right.all() or inputs.contraction.result.element.is_integer:
        return right
    with np.errstate(all="ignore"):
        if expected.tolerance is not None:
            right |= np.abs(actual - values) <= np.where(np.isfinite(values), expected.tolerance, 0)
        right |= np.isnan(actual) & np.isnan(values)
        right |= (actual == 0) & may_be_flushed(inputs, block, values)
    return right
