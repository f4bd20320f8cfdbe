"""Noise stands in for the roundings of one run of a program."""

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, limits, rounding_unit, smallest_normal

# They are never near zero, so that a few runs are enough to show a single rounding.
_FACTORS = np.concatenate([np.linspace(-1.25, -0.75, 128), np.linspace(0.75, 1.25, 128)])
# Rounding to nearest errs by about 0.4 rounding units at most, and a tolerance is twice the noise or more.
_BIASED_FACTOR = 0.25


class Noise:
    """Each value moves up or down at random."""

    def __init__(self, run: int) -> None:
        self.saw_a_jump = False  # Some whole number or comparison has changed, or a function steeply.
        self._run = run
        self._stream = Stream(run, "noise")
        self._shared_stream = Stream(run // 2, "directions")

    def factors(self, values: Array) -> Array:
        return _FACTORS.take(self._stream.bits(*values.shape, dtype=np.uint8))

    def directions(self, values: Array) -> Array:
        """Gives signs that are the opposite in the next run, so that two runs try both sides of a tie."""
        are_up = self._shared_stream.bits(*values.shape, dtype=np.uint8) & 1 == self._run % 2
        return np.where(are_up, 1.0, -1.0)


class BiasedNoise(Noise):
    """Each value moves away from zero, as when a loop adds the same number again and again."""

    def factors(self, values: Array) -> Array:
        return np.copysign(_BIASED_FACTOR, values)


def unit_of(element: Element) -> float:
    """Gives a type's rounding unit. That of f64 counts twice, because the reference rounds as much."""
    return rounding_unit(element) * (2 if element.name == "f64" else 1)


def rounding_of(values: Array, element: Element, units: float = 1) -> Array:
    """Gives the size of so many roundings of each value. A subnormal may be flushed to zero."""
    sizes = np.abs(values)
    roundings = sizes * (units * unit_of(element))
    if (sizes < smallest_normal(element)).any():
        of_subnormals = np.maximum(sizes, float(limits(element).smallest_subnormal) * (sizes > 0))
        roundings = np.where(sizes < smallest_normal(element), of_subnormals, roundings)
    return np.where(np.isfinite(roundings), roundings, 0)


def deviation(noisy: Array, right: Array) -> Array:
    """Gives how far noise has moved each value. An infinity has not moved."""
    return np.asarray(np.nan_to_num(noisy - right, nan=0, posinf=0, neginf=0))
