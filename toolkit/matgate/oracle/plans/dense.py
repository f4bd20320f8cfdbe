"""Calls in which every term counts: narrow values that are never zero, under a budget of bits."""

import math
from dataclasses import replace

from matgate.graphs.elements import Element
from matgate.graphs.scalars import Read, Scalar, tensors_in
from matgate.graphs.steps import Contraction, Map
from matgate.graphs.tensor import Tensor
from matgate.oracle.exactness import EXACT_F64_BITS
from matgate.oracle.plans.planner import WRAPS, DataPlanner, Grain, bits_for

_MARGIN = 4  # Bits of a value that its tolerance takes, once it is inexact.
_CURVE_TOP = 2
_CURVE_BITS = 12
_SCALE_BITS = 2
_LEAST_TERM_BITS = 2
_SMALL_BITS = 2
_TIE_BITS = 3  # A sum of positive terms fills about a third of its room.


class DensePlanner(DataPlanner):
    def of_result(self, element: Element) -> Grain:
        return Grain(WRAPS, unit=-4)

    def within(self, wish: Grain, element: Element) -> Grain:
        return wish if element.is_integer else wish.at_most(min(element.precision, EXACT_F64_BITS))

    def contraction(self, step: Contraction, wish: Grain) -> Grain:
        acc = step.result.element
        if step.is_loose:
            wish = wish.at_most(step.lhs.element.precision - _MARGIN)
        if any(self.lineage.is_inexact(Read(factor)) for factor in step.factors):
            wish = wish.at_most(min(wish.bits, step.lhs.element.precision) - _MARGIN)
        if self.allowance and not acc.is_integer:
            wish = wish.at_most(acc.precision - bits_for(self.allowance) - _MARGIN)
        return super().contraction(step, replace(wish, bits=max(wish.bits, _LEAST_TERM_BITS)))

    def product(self, first: Scalar, second: Scalar, wish: Grain, terms: int) -> Grain:
        most_terms = 2 ** max(wish.bits - _LEAST_TERM_BITS, 1)
        windows = wish.windows * math.ceil(terms / most_terms)
        growth = bits_for(min(terms, most_terms))
        room = max(wish.bits - growth, 1)
        sparse = next(filter(self.lineage.can_be_sparse, (first, second)), first)
        adapts = self.lineage.is_adjustable(first) and not self.lineage.is_adjustable(second)
        if adapts or self.lineage.is_inexact(second):
            first, second = second, first  # What cannot adapt chooses first.

        def plan(side: Scalar, bits: int, unit: int) -> Grain:
            most = _SCALE_BITS if _is_scale(side) else WRAPS
            return self.scalar(side, Grain(min(max(bits, 1), most), unit, windows if side is sparse else 1))

        if self.lineage.is_inexact(first):  # No bits need saving. A term has only to stand out.
            one = plan(first, room, wish.unit // 2)
            bits = max(room // 2, _SMALL_BITS)
            other = plan(second, bits, 1 - bits)
            return Grain(room + growth, one.top + other.top - max(room, _MARGIN))
        first_bits = room // 2
        if _is_scale(second) or not tensors_in(second):
            first_bits = room - _SCALE_BITS if _is_scale(second) and room > 4 * _SCALE_BITS else room
        one = plan(first, first_bits, wish.unit // 2)
        other = plan(second, room - _cost(one.bits), wish.unit - one.unit)
        return Grain(max(_cost(one.bits) + _cost(other.bits), 1) + growth, one.unit + other.unit)

    def sum(self, first: Scalar, second: Scalar, wish: Grain) -> Grain:
        """The second gets the first's unit and fewer bits, so that it drowns none of its terms."""
        one = self.scalar(first, replace(wish, bits=max(wish.bits - 1, 1)))
        bits = wish.bits - 1 if second.element.is_integer and wish.bits > 64 else (one.bits + 1) // 2
        other = self.scalar(
            second, Grain(max(bits, min(_SMALL_BITS, wish.bits - 1), 1), one.unit, wish.windows)
        )
        unit = min(one.unit, other.unit)
        return Grain(max(one.top, other.top) + 1 - unit, unit)

    def curve(self, step: Map, wish: Grain) -> Grain:
        bits = max(min(wish.bits - _MARGIN, _CURVE_BITS), _LEAST_TERM_BITS)
        windows = 1 if self.lineage.is_softmax(step) else wish.windows
        for tensor in step.inputs:
            self.tensor(tensor, Grain(bits, _CURVE_TOP - bits, windows))
        return Grain(bits, _CURVE_TOP - bits)


class TiePlanner(DensePlanner):
    """What is quantised or narrowed gets a few bits too many, so that much of it lies on ties."""

    def to_be_narrowed(self, wish: Grain) -> Grain:
        return replace(wish, bits=wish.bits + _TIE_BITS)

    def to_be_quantized(self, wish: Grain, element: Element) -> Grain:
        return replace(super().to_be_quantized(wish, element), unit=-1)


class SmallPlanner(DensePlanner):
    """Whole numbers of one digit, as far as the steps allow."""

    def of_result(self, element: Element) -> Grain:
        return Grain(WRAPS)

    def input(self, tensor: Tensor, wish: Grain) -> Grain:
        grain = wish.at_most(_SMALL_BITS)
        return super().input(
            tensor, replace(grain, unit=min(wish.top - grain.bits, 0) if wish.unit < 0 else wish.unit)
        )


def _is_scale(part: Scalar) -> bool:
    return isinstance(part, Read) and part.tensor.role == "scale"


def _cost(bits: int) -> int:
    """A value of one bit is a power of two, which makes no product wider."""
    return bits if bits > 1 else 0
