"""Where arithmetic is exact, and how large its rounding is elsewhere. All values are doubles."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.numbers import Array, limits, rounding_unit, smallest_normal

# A double cannot show whether a result fits an f64. One with so few bits does not have them by chance.
EXACT_F64_BITS = 30
_DOUBLE_BITS = 53
_SAMPLE = 4096  # Values, to tell how many different ones a factor has.
_NEARLY_ALL = 0.999


def fits(values: Array, element: Element, *operands: Array) -> Array:
    """Where the values are normal numbers of the type, zero, or not finite."""
    bits = min(element.precision, EXACT_F64_BITS)
    is_short: Array = values.view(np.uint64) & np.uint64(2 ** (_DOUBLE_BITS - bits) - 1) == 0
    if element.precision > EXACT_F64_BITS:  # Adding zero, or scaling by a power of two, is exact too.
        for operand in operands:
            is_short = is_short | (np.abs(np.frexp(values)[0]) == np.abs(np.frexp(operand)[0]))
    sizes = np.abs(values)
    is_normal = (sizes >= smallest_normal(element)) & (sizes <= float(limits(element).max))
    marks: Array = (is_short & is_normal) | (values == 0) | ~np.isfinite(values)
    return marks


def rounding_size(values: Array, element: Element, unit: float) -> Array:
    """A subnormal may be flushed to zero."""
    sizes = np.abs(values)
    if_tiny = np.maximum(sizes, float(limits(element).smallest_subnormal))
    return np.where(sizes < smallest_normal(element), if_tiny, sizes * unit)


def lowest_bits(values: Array) -> Array:
    """The value of each one's last set bit. Infinite for zero."""
    fractions, exponents = np.frexp(values)
    whole = np.ldexp(fractions, _DOUBLE_BITS).astype(np.int64)
    return np.where(whole == 0, np.inf, np.ldexp(whole & -whole, exponents - _DOUBLE_BITS))


class PartialSums(NamedTuple):
    largest: float
    unit: float  # Each is a multiple of it.
    terms: float

    def rounding_from(self, start: Array, element: Element) -> Array:
        """How much further they are rounded if they begin with this, and not with zero."""
        if self.terms <= 1:
            return np.zeros(())
        reach = np.abs(start) + self.largest
        room = 2.0**element.precision * np.minimum(
            lowest_bits(np.where(np.isfinite(start), start, 0)), self.unit
        )
        is_exact = (reach < room) | ~np.isfinite(start)
        return np.where(is_exact, 0, rounding_unit(element) * math.sqrt(self.terms) * np.abs(start))


@dataclass(frozen=True)
class Terms:
    """The terms of some sums: products of one value from each factor, and a start."""

    add_up: Callable[..., Array]  # Sums such terms of any values in the factors' places.
    factors: list[Array]
    start: Array
    count: int  # In one sum.

    @property
    def used(self) -> float:
        """About how many are not zero."""
        return max(self.count * min(np.count_nonzero(each) / each.size for each in self.factors), 1)

    def magnitudes(self) -> Array:
        magnitudes: Array = self.add_up(*map(np.abs, self.factors)) + np.abs(self.start)
        return magnitudes

    def partial_sums(self, magnitudes: Array, element: Element) -> PartialSums:
        unit = (
            0.0
            if self._is_inexact_throughout(element)
            else math.prod(lowest_bits(each).min() for each in self.factors)
        )
        return PartialSums(float(magnitudes.max(initial=0)), unit, self.used)

    def _is_inexact_throughout(self, element: Element) -> bool:
        """As deep within a model."""
        first = self.factors[0]
        return bool(first.any() and not (fits(first, element, first) & (first != 0)).any())

    def rounding(self, sums: Array, magnitudes: Array, element: Element, may_be_biased: bool) -> Array:
        """How far rounding typically moves each sum. Zero where it is exact in any order."""
        # Terms that cancel leave the errors of their partial sums. Those of one sign pile theirs up.
        growth = np.asarray(math.sqrt(self.used))
        if may_be_biased:
            growth = np.maximum(growth, self._biased_growth(magnitudes, element))
        sizes = rounding_unit(element) * (magnitudes + growth * np.abs(sums))
        sizes = sizes + np.minimum(magnitudes, smallest_normal(element) * self.count)  # Each may be flushed.
        return np.asarray(np.where(self._are_exact(sums, magnitudes, element), 0, sizes))

    def _biased_growth(self, magnitudes: Array, element: Element) -> Array:
        """Equal terms round the same way each time, and so do those that a long sum has outgrown."""
        steepest = self.used / 4  # With the spreads, that covers the worst order.
        if self.used * rounding_unit(element) > 1 / 2:
            return np.asarray(steepest)
        distinct = math.prod(np.unique(each.flat[:_SAMPLE]).size for each in self.factors)
        squares = self.add_up(*map(np.square, self.factors))
        are_equal = np.square(magnitudes - np.abs(self.start)) > _NEARLY_ALL * self.used * squares
        return np.asarray(np.where(are_equal, steepest, steepest / math.sqrt(distinct)))

    def _are_exact(self, sums: Array, magnitudes: Array, element: Element) -> Array:
        """So they are if all terms are multiples of a unit, and their sizes add up to few enough of those."""
        if self._is_inexact_throughout(element):
            return np.asarray(magnitudes == 0)
        room = 2.0**element.precision
        units = list(map(lowest_bits, self.factors))
        start_units = lowest_bits(self.start)
        common_unit = min(math.prod(each.min() for each in units), start_units.min())
        are_exact: Array = (magnitudes < room * common_unit) & (common_unit >= smallest_normal(element))
        if are_exact.all():
            return are_exact
        # This is at least 1 / unit for each sum alone, and exactly that for a sum of one term.
        fineness = self.add_up(*(1 / each for each in units)) + 1 / start_units
        # Terms that cancel could leave a subnormal on the way.
        least_term = math.prod(np.abs(each).min(where=each != 0, initial=np.inf) for each in self.factors)
        only_grows = (magnitudes == np.abs(sums)) & (least_term >= smallest_normal(element))
        stays_normal = only_grows | (fineness * smallest_normal(element) <= 1)
        return np.asarray(are_exact | ((magnitudes * fineness < room) & stays_normal))
