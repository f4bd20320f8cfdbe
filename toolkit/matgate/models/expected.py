"""This module gives the tolerance around --expected values, for a file whose tolerance cannot be measured."""

import math
import re

import numpy as np

from matgate.graphs.elements import ELEMENTS, Element
from matgate.models.reading.reader import Argument
from matgate.oracle.numbers import Array, in_double, rounding_unit

# An error is beyond any rounding if it exceeds so many roots of a rounding unit, of the largest value.
_GROSS = 8
_INTEGER_TYPE_UNIT = 2.0**-7  # A program with 8-bit integers may quantise its floats.


def stated_tolerance(expected: Argument, atol: float, rtol: float) -> Array:
    assert expected.values is not None
    return np.asarray(atol + rtol * np.abs(np.nan_to_num(in_double(expected.values), posinf=0, neginf=0)))


def gross_tolerance(expected: Argument, coarsest_unit: float) -> Array:
    """Gives the error beyond which a result is wrong for certain. `coarsest_unit` is 0 without floats."""
    assert expected.values is not None
    if expected.element.is_integer:  # A rounding can change an integer such as an argmax by any amount.
        return np.full(expected.shape, np.inf if coarsest_unit else 0.0)
    values = in_double(expected.values)
    largest = np.abs(values).max(initial=0, where=np.isfinite(values))
    return np.full(expected.shape, _GROSS * math.sqrt(coarsest_unit) * largest if largest else np.inf)


def coarsest_rounding_unit(mlir: str) -> float:
    """Gives the rounding unit of the least precise type that a program names, or 0 if it has no floats."""
    names = set(re.findall(r"(?:\b|(?<=x))[su]?((?:b?f|i)\d\w*)", mlir))
    floats: list[Element] = [
        ELEMENTS[name] for name in names & ELEMENTS.keys() if not ELEMENTS[name].is_integer
    ]
    units = list(map(rounding_unit, floats))
    if units and names & {"i8", "i4"}:
        units.append(_INTEGER_TYPE_UNIT)
    return max(units, default=0)
