"""A call with values as a model has them: full significands, and sums of about the size of 1."""

import math
from dataclasses import replace

from matgate.graphs.elements import F32, Element
from matgate.graphs.scalars import Scalar
from matgate.graphs.steps import Map
from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import exponents
from matgate.oracle.plans.planner import WRAPS, DataPlanner, Grain, bits_for

_TOP = 2


def _with_top(grain: Grain, top: int) -> Grain:
    return Grain(grain.bits, top - grain.bits)


class RealPlanner(DataPlanner):
    """Here `top` is a typical size, and `bits` only keeps integers from overflowing a float."""

    def of_result(self, element: Element) -> Grain:
        return _with_top(Grain(WRAPS), _TOP)

    def within(self, wish: Grain, element: Element) -> Grain:
        if element.is_integer:
            return wish
        return _with_top(wish.at_most(exponents(element).highest - 1), wish.top)

    def input(self, tensor: Tensor, wish: Grain) -> Grain:
        if tensor.element.is_integer:
            return super().input(tensor, replace(wish, bits=max(wish.bits, 1)))
        lowest, highest = exponents(tensor.element)
        return _with_top(Grain(tensor.element.precision), max(min(wish.top, highest), lowest + 2))

    def product(self, first: Scalar, second: Scalar, wish: Grain, terms: int) -> Grain:
        growth = bits_for(math.sqrt(terms)) - 1  # A typical value is about half of its top.
        if self.lineage.is_adjustable(first) and not self.lineage.is_adjustable(second):
            first, second = second, first
        room = wish.bits - bits_for(terms)
        share = room if self.lineage.is_adjustable(second) else room // 2
        one = self.scalar(first, _with_top(Grain(share), (wish.top - growth + 1) // 2))
        other = self.scalar(second, _with_top(Grain(room // 2), wish.top - growth - one.top))
        return _with_top(wish, one.top + other.top + growth)

    def sum(self, first: Scalar, second: Scalar, wish: Grain) -> Grain:
        one = self.scalar(first, wish)
        bits = wish.bits if wish.bits > exponents(F32).highest else min(wish.bits, max(one.top, 1))
        other = self.scalar(second, _with_top(Grain(bits), one.top - 1))
        return _with_top(wish, max(one.top, other.top))

    def curve(self, step: Map, wish: Grain) -> Grain:
        for tensor in step.inputs:
            self.tensor(tensor, _with_top(wish, _TOP))
        return _with_top(wish, 1)

    def distance(self, grain: Grain, wish: Grain) -> int:
        return grain.top - wish.top

    def to_be_quantized(self, wish: Grain, element: Element) -> Grain:
        return _with_top(Grain(WRAPS), element.bits - 1)
