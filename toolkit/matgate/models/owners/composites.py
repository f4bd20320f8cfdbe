"""Norms are recorded as their steps, because their rounding depends on how much their terms cancel."""

import math
from collections.abc import Sequence

import numpy as np

from matgate.models.reference.exact import Move
from matgate.models.reference.functions import function_named
from matgate.models.reference.rounding import Add, Divide, Multiply, rounded_constant
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import Trace, Value


def reshaped(trace: Trace, value: Value, shape: Sequence[int]) -> Value:
    return trace.record(Move(), lambda array: array.reshape(shape), [value])


def mean(trace: Trace, value: Value, axes: Sequence[int], correction: float = 0) -> Value:
    """Gives the mean along these axes, which stay with a size of 1. `correction` is taken off the count."""
    total = trace.record(Sum(factors=(0,)), lambda array: array.sum(tuple(axes), keepdims=True), [value])
    count = math.prod(value.array.shape[axis] for axis in axes) - correction
    return trace.record(Divide(), np.divide, [total, rounded_constant(trace, np.array(count), value.element)])


def variance(trace: Trace, value: Value, centre: Value, axes: Sequence[int], correction: float = 0) -> Value:
    centred = trace.record(Add(), np.subtract, [value, centre])
    squares = trace.record(Multiply(), np.multiply, [centred, centred])
    return mean(trace, squares, axes, correction)


def normalized(trace: Trace, operands: Sequence[Value], epsilon: float) -> Value:
    """Gives `(x - mean) / sqrt(variance + epsilon) * scale + bias`, for operands in that order.

    The mean is subtracted last, as when a compiler folds a norm into a convolution. That rounds the most.
    """
    value, centre, spread, scale, bias = operands
    padded = trace.record(Add(), np.add, [spread, rounded_constant(trace, np.array(epsilon), value.element)])
    inverse = trace.record(function_named("rsqrt"), lambda array: 1 / np.sqrt(array), [padded])
    factor = trace.record(Multiply(), np.multiply, [inverse, scale], value.element)
    scaled, offset = (trace.record(Multiply(), np.multiply, [each, factor]) for each in (value, centre))
    centred = trace.record(Add(), np.subtract, [scaled, offset])
    return trace.record(Add(), np.add, [centred, bias])
