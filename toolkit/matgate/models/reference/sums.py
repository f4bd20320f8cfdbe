"""A sum is the kind of step for matmuls, convolutions and reductions, whose terms may come in any order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from matgate.graphs.elements import ELEMENTS, Element
from matgate.models.reference.noise import unit_of
from matgate.models.reference.rounding import Accumulation
from matgate.models.reference.trace import Fault, Poison, Step, Trace, largest_of
from matgate.oracle.exactness import PartialSums, fits, lowest_bits
from matgate.oracle.numbers import Array, in_double, smallest_normal
from matgate.records.manifest import MatrixProduct

LOST_TERM = "a sum that loses a term"
_SAMPLE = 1024  # So many values of a factor show how many different ones it has.
_CORNER = 64  # Equal neighbours are looked for among so many elements along each axis.
_SEARCHED = 16_384  # A term to lose is looked for among so many elements.
# With the margin of a tolerance, this covers the furthest that partial sums stray in 10^8 sums.
_PARTIAL_SUMS = 0.5
_NEARLY_ALL = 0.999
_F16 = ELEMENTS["f16"]


@dataclass
class Sum(Accumulation):
    """It adds up products of one element from each factor. Further operands of the same sort are addends.

    Since the step is linear, running it on other operands tells the sizes and the number of its terms.
    """

    factors: tuple[int, ...] = (0, 1)  # The numbers of those operands.
    averages: int = 0  # If the step also scales its terms, as a mean does, each sum has so many.
    units: float = 1  # More than 1 where the reference itself is computed in f32.
    loose_in: Element | None = None  # A compiler may round the factors or the sum to this type once more.
    product: MatrixProduct | None = None  # Where the owner knows its sizes and its layout.
    is_elementwise = False

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        result = step.result
        if not wants_finite or not result.element:
            return None
        # Partial sums in another order may reach further than any finished sum.
        marks = ~(np.abs(result.array) <= largest_of(result.element) / 4)
        if not all(np.isfinite(operand).all() for operand in step.arrays if marks.any()):
            marks = np.isnan(result.array)
        return step.poison_where(np.asarray(marks), "overflows or gives NaN", blames_floats=True)

    def prepare(self, step: Step, trace: Trace) -> bool:
        result, element = step.result.array, step.result.element
        if not element:
            step.terms = result.size * self._estimated_length(step)
            return False
        counts = self._add_up(step, lambda values: (values != 0).astype(np.float64))
        counts = np.where(counts > 0, self.averages, 0) if self.averages else counts
        step.terms = int(counts.sum())
        magnitudes = self._add_up(step, np.abs)
        trace.estimated_seconds += 4 * step.estimated_seconds

        unit = self._common_unit(step, element)
        self.is_exact = (magnitudes < 2.0**element.precision * unit) | (magnitudes == 0)
        self.partial_sums = PartialSums(float(magnitudes.max(initial=0)), unit, float(counts.max(initial=0)))
        self.sizes = self._rounding(step, element, np.maximum(counts, 1), magnitudes)
        if self.loose_in:
            self.sizes += unit_of(self.loose_in) * (
                magnitudes / np.sqrt(np.maximum(counts, 1)) + np.abs(result)
            )
            self.is_exact = np.asarray(magnitudes == 0)
        if trace.allowance and len(self.factors) > 1:  # Winograd's transforms mix all neighbours.
            largest_product = math.prod(np.abs(step.arrays[each]).max(initial=0) for each in self.factors)
            self.sizes += trace.allowance * unit_of(element) * max(self.partial_sums.largest, largest_product)
            self.is_exact = np.asarray(False)
        self.sizes = np.nan_to_num(self.sizes, nan=0, posinf=0)
        return not self.is_exact.all()

    def faults(self, step: Step) -> Iterator[Fault]:
        if not step.result.array.size:
            return
        yield Fault(LOST_TERM, partial(self._without_a_term, step))
        factors = [step.operands[number] for number in self.factors]
        if factors[1:] and all(each.element and each.element.precision > _F16.precision for each in factors):
            yield Fault(
                "a product of operands with the precision of f16", partial(self._with_less_precision, step)
            )

    def length(self, step: Step) -> int:
        """Gives about how many terms one sum has."""
        return step.terms // max(step.result.array.size, 1) or self._estimated_length(step)

    def _estimated_length(self, step: Step) -> int:
        """This is exact for a reduction, and for a matmul without a batch."""
        ratio = math.prod(step.arrays[each].size for each in self.factors) / max(step.result.array.size, 1)
        return round(math.pow(ratio, 1 / len(self.factors)))

    def _add_up(self, step: Step, change: Callable[[Array], Array]) -> Array:
        operands = [np.asarray(change(each.array)) if each.element else each.array for each in step.operands]
        return np.abs(step.recomputed(operands))

    def _common_unit(self, step: Step, element: Element) -> float:
        """Gives the power of two that every term is a multiple of, or 0 if the sums cannot be exact."""
        floats = {number: each.array for number, each in enumerate(step.operands) if each.element}
        if self.averages or not all(fits(each.flat[:_SAMPLE], element).all() for each in floats.values()):
            return 0.0
        units = {number: lowest_bits(each).min(initial=np.inf) for number, each in floats.items()}
        product = math.prod(units.pop(number, 1.0) for number in self.factors)
        unit = float(min([product, *units.values()]))
        return unit if unit >= smallest_normal(element) else 0.0

    def _rounding(self, step: Step, element: Element, counts: Array, magnitudes: Array) -> Array:
        """Gives how far rounding moves each sum, in the worst order."""
        sums, unit = np.abs(step.result.array), unit_of(element)
        squares = self._add_up(step, np.square) / (self.averages or 1)
        # Terms that cancel leave the errors of their partial sums. Those of one sign pile theirs up.
        of_cancelling = np.sqrt(counts * squares) * _PARTIAL_SUMS
        of_piling_up = self._growth(step, element, counts, magnitudes, squares) * sums
        # An addition errs by no more than its smaller operand, so one dominant term leaves little error.
        beside_the_largest = np.nan_to_num(magnitudes - squares / magnitudes).clip(min=0)
        of_additions = np.minimum(unit * (of_cancelling + of_piling_up), 2 * beside_the_largest)
        of_products = unit * np.sqrt(squares)
        of_flushing = np.minimum(magnitudes, smallest_normal(element) * np.sqrt(counts))
        return np.asarray(self.units * (np.hypot(of_additions, of_products) + of_flushing))

    def _growth(
        self, step: Step, element: Element, counts: Array, magnitudes: Array, squares: Array
    ) -> Array:
        """Errors grow with the root of the number of terms, or with that number if they all go one way."""
        steepest = counts / 4
        sizable_terms = magnitudes**2 / squares
        have_one_sign = np.abs(step.result.array) > 0.9 * magnitudes
        are_equal = sizable_terms > _NEARLY_ALL * counts
        are_outgrown = counts * unit_of(element) > 1 / 2
        are_mostly_tiny = have_one_sign & (sizable_terms < counts / 8)
        samples = (in_double(step.arrays[number].flat[:_SAMPLE]) for number in self.factors)
        different_terms = math.prod(max(np.unique(sample).size, 1) for sample in samples)
        usual = np.sqrt(counts) * _PARTIAL_SUMS
        if different_terms < _SAMPLE:
            usual = np.maximum(usual, steepest / math.sqrt(different_terms))
        # Many equal terms round alike even among others, as the exponentials of zeros do.
        share_of_equals = math.prod(_share_of_equals(step.arrays[number]) for number in self.factors)
        usual = np.maximum(usual, steepest * share_of_equals / 2)
        go_one_way = are_equal | are_outgrown | are_mostly_tiny
        return np.asarray(np.where(go_one_way, np.maximum(steepest, usual), usual))

    def _without_a_term(self, step: Step) -> Array:
        """It loses a smallish element of the sparser factor, which is sure to meet some of the other."""
        number = min(reversed(self.factors), key=lambda each: _share_in_use(step.arrays[each]))
        factor = step.arrays[number].copy(order="C")
        tail = factor.reshape(-1)[-_SEARCHED:]
        places = np.flatnonzero(tail)
        if places.size:
            by_size = np.argsort(np.abs(tail[places]), kind="stable")
            tail[places[by_size[places.size // 4]]] = 0
        return step.with_operand(number, factor)

    def _with_less_precision(self, step: Step) -> Array:
        operands = step.arrays
        for number in self.factors:
            fractions, exponents = np.frexp(operands[number])
            shortened = np.rint(np.ldexp(fractions, _F16.precision))
            operands[number] = np.asarray(np.ldexp(shortened, exponents - _F16.precision))
        return step.recomputed(operands)


def _share_of_equals(factor: Array) -> float:
    """Estimates how many of a line's values are one and the same, by how often neighbours are equal."""
    corner = factor[(slice(_CORNER),) * factor.ndim]
    rates = []
    for axis in np.flatnonzero(np.greater(corner.shape, 1)):
        lines = np.moveaxis(corner, axis, 0)
        rates.append(np.mean((lines[1:] == lines[:-1]) & (lines[1:] != 0)))
    return math.sqrt(max(rates, default=0))


def _share_in_use(factor: Array) -> float:
    sample = factor.flat[:_SAMPLE]
    return round(np.count_nonzero(sample) / max(sample.size, 1), 1)
