"""Calls in which one input uses all its bits and its whole range.

What multiplies it is a power of two, and mostly zero, and what is added to it is zero. So many results have
just one of its values as their only term, and are exact.
"""

from collections.abc import Mapping
from dataclasses import replace

from matgate.graphs.elements import Element
from matgate.graphs.scalars import Scalar
from matgate.graphs.steps import Map
from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import exponents
from matgate.oracle.plans.lineage import Lineage
from matgate.oracle.plans.planner import WRAPS, DataPlanner, Grain
from matgate.oracle.plans.real import RealPlanner

# Scores so far apart that a softmax mostly gives one 1, and zeros.
_ONE_HOT_TOP = 20
_ONE_HOT_TOP_IN_F16 = 10
_CURVE_TOP = 2
_INTEGER_BITS = 64


class WidePlanner(DataPlanner):
    def __init__(
        self, lineage: Lineage, baked: Mapping[str, Grain], allowance: int, favourite: Tensor
    ) -> None:
        super().__init__(lineage, baked, allowance)
        self._favourite = favourite.name

    def _has_favourite(self, part: Scalar) -> bool:
        return self._favourite in self.lineage.sources(part)

    def of_result(self, element: Element) -> Grain:
        return Grain(_INTEGER_BITS, 1 - _INTEGER_BITS)

    def within(self, wish: Grain, element: Element) -> Grain:
        bits = wish.bits if element.is_integer else min(wish.bits, element.precision)
        return Grain(bits, wish.top - bits, wish.windows)

    def input(self, tensor: Tensor, wish: Grain) -> Grain:
        is_favourite = tensor.name == self._favourite
        if is_favourite and not tensor.element.is_integer:
            bits = tensor.element.precision if wish.bits <= 1 else min(wish.bits, tensor.element.precision)
            lowest, highest = exponents(tensor.element)
            return Grain(bits, max(min(wish.top, highest), lowest + 1) - bits, wish.windows)
        bits = wish.bits if is_favourite else min(wish.bits, 1)
        return super().input(tensor, Grain(bits, wish.top - bits, wish.windows))

    def product(self, first: Scalar, second: Scalar, wish: Grain, terms: int) -> Grain:
        lineage = self.lineage
        if self._has_favourite(second) and not self._has_favourite(first):
            first, second = second, first
        # In a softmax, zeros come of scores that are far apart.
        picks = lineage.can_be_sparse(second) or lineage.has_softmax(second)
        sparse = (
            second if picks and terms > 1 else next(filter(lineage.can_be_sparse, (first, second)), first)
        )
        windows = wish.windows * terms

        def plan(side: Scalar, bits: int, top: int) -> Grain:
            return self.scalar(side, Grain(bits, top - bits, windows if side is sparse else 1))

        if lineage.is_adjustable(first) and not lineage.is_adjustable(second):
            other = plan(second, 1, 1)
            one = plan(first, wish.bits, wish.top - other.top + 1)
        else:
            one = plan(first, wish.bits, wish.top)
            other = plan(second, 1, wish.top - one.top + 1)
        return replace(one, unit=one.unit + other.top - 1)

    def sum(self, first: Scalar, second: Scalar, wish: Grain) -> Grain:
        if self._has_favourite(second) and not self._has_favourite(first):
            first, second = second, first
        grain = self.scalar(first, wish)
        self.scalar(second, Grain(0, wish.top))
        return grain

    def curve(self, step: Map, wish: Grain) -> Grain:
        if self.lineage.is_softmax(step) and not self._has_favourite(step.formula):
            real = RealPlanner(self.lineage, self.baked, self.allowance)
            real.plan, real.granted = self.plan, self.granted
            has_little_range = any(tensor.element.name == "f16" for tensor in self.graph.tensors)
            top = _ONE_HOT_TOP_IN_F16 if has_little_range else _ONE_HOT_TOP
            real.tensor(step.inputs[0], Grain(WRAPS, unit=top - WRAPS))
            return Grain(1)
        grain = replace(wish, unit=_CURVE_TOP - wish.bits)
        for tensor in step.inputs:
            self.tensor(tensor, grain)
        return grain
