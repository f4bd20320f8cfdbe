"""The calls of a program that is more than one product: which kinds, and how many of each."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from matgate.graphs.elements import BOOLEAN
from matgate.graphs.graph import Program
from matgate.graphs.scalars import Read
from matgate.graphs.steps import Contraction
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.stream import Stream
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Accuracy, Inputs
from matgate.oracle.numbers import dtype, exponents, in_double
from matgate.oracle.plans.dense import DensePlanner, SmallPlanner, TiePlanner
from matgate.oracle.plans.lineage import Lineage
from matgate.oracle.plans.planner import DataPlan, bits_for
from matgate.oracle.plans.real import RealPlanner
from matgate.oracle.plans.values import Drawing
from matgate.oracle.plans.wide import WidePlanner

# Rough seconds of one core, for a call and its reference.
_PER_CALL = 1e-3
_PER_ELEMENT = 1e-7
_PER_TERM = 1e-10
_BUDGET = 4.0  # For one pass through the windows.
_FOR_ROUNDS = 0.12  # For passes that are made again, with other values.
_CHEAP = 0.004  # A call that costs no more is worth repeating against bad luck.
_AFFORDABLE = 0.25  # A call that costs no more is made for each input.
_ENOUGH_VALUES = 48  # Among which some will be the only term of a result.
_MOST_ROUNDS = 8
_REAL_ROUNDS = 4
_HEADROOM = 3  # Bits, for partial sums.
_ABOVE_BOTTOM = 8

_End = Literal["top", "bottom", "low"]


class PlannedCalls:
    def __init__(self, program: Program, allowance: int) -> None:
        self._program = program
        self._graph = graph = program.graph
        self._allowance = allowance
        self._lineage = Lineage(graph)
        self._cost = (
            _PER_CALL + _PER_ELEMENT * sum(tensor.size for tensor in graph.tensors) + _PER_TERM * graph.terms
        )
        self._hides = any(op.clips or op.is_curved for op in graph.operations)
        self._drawing = Drawing(self._lineage, DataPlan(), Stream(program.seed, "arguments"))
        self._baked_grains = {}
        if graph.constants:
            plan = TiePlanner(self._lineage, {}, allowance).make_plan()
            baked = {tensor.name for tensor in graph.constants}
            self._baked_grains = {
                name: replace(plan.grains[name], windows=1) for name in baked & plan.grains.keys()
            }
            plan.grains |= self._baked_grains
            values = next(Drawing(self._lineage, plan, Stream(program.seed, "constants")).calls(1))
            self._drawing = replace(self._drawing, baked={name: values[name] for name in baked})

    def calls(self) -> Iterator[Inputs]:
        """Each time with other values."""
        match self._program.data:
            case "small":
                yield from self._dense(SmallPlanner)
            case "real":
                yield from self._real(in_windows=True)
            case _:
                dense = self._dense(DensePlanner)
                first = next(dense)
                yield first
                yield from dense
                yield from self._ties()
                yield from self._extra_real()
                for tensor in self._favourites():
                    yield from self._wide(tensor)
                yield from self._other_zero_points(first)
                yield from self._mirrored()

    def real_call(self, is_positive: bool = False) -> Inputs:
        return next(self._real(in_windows=False, is_positive=is_positive))

    def _plan(self, planner: type[DensePlanner | RealPlanner]) -> DataPlan:
        return planner(self._lineage, self._baked_grains, self._allowance).make_plan()

    def _pass(self, drawing: Drawing, count: int, share: float = 1.0) -> Iterator[Inputs]:
        accuracy = Accuracy(is_measured=True, rounding_units=self._allowance)
        is_extra = self._program.data == "exact" and (drawing.is_real or bool(drawing.favourite))
        return (Inputs(self._graph, values, accuracy, share, is_extra) for values in drawing.calls(count))

    def _all_windows(self, drawing: Drawing) -> Iterator[Inputs]:
        windows = drawing.plan.windows
        count = max(min(windows, int(_BUDGET / self._cost)), 1)
        return self._pass(drawing, count, share=count / windows)

    def _dense(self, planner: type[DensePlanner]) -> Iterator[Inputs]:
        drawing = replace(self._drawing, plan=self._plan(planner))
        for _ in range(self._dense_rounds(drawing.plan)):
            yield from self._all_windows(drawing)
        if self._hides:
            yield from self._all_windows(replace(drawing, is_positive=True))

    def _dense_rounds(self, plan: DataPlan) -> int:
        """Among few values, a misread one is often the right one. A baked one cannot be made positive."""
        fewest_bits = min((grain.bits for grain in plan.grains.values()), default=1)
        wanted = (
            _MOST_ROUNDS
            if self._hides and self._graph.constants
            else max(math.ceil(4 / max(fewest_bits, 1)), 2)
        )
        wanted = max(wanted, self._rounds_for(self._graph.tensors))
        return max(min(wanted, int(_FOR_ROUNDS / self._cost / plan.windows)), 1)

    def _other_zero_points(self, earlier: Inputs) -> Iterator[Inputs]:
        """With every bit flipped: that of a whole tensor is drawn so seldom that a bit could never change."""
        plan = self._plan(DensePlanner)
        zeros = [each for each in plan.zero_points.values() if each.input.name not in self._drawing.baked]
        flipped = {
            zero.input.name: sum(zero.of.element.integer_limits) - earlier.values[zero.input.name].astype(int)
            for zero in zeros
        }
        if flipped and self._cost <= _AFFORDABLE:
            drawing = replace(self._drawing, plan=plan, baked={**self._drawing.baked, **flipped})
            yield from self._pass(drawing, count=1)

    def _mirrored(self) -> Iterator[Inputs]:
        """Baked values cannot be made positive, but a sum that is hidden shows once its sign has changed."""
        if not (self._hides and self._graph.constants):
            return
        floats = [
            each for each in self._graph.arguments if each.role == "data" and each.element.kind == "float"
        ]
        for inputs in self._all_windows(replace(self._drawing, plan=self._plan(DensePlanner))):
            yield inputs
            negated = {tensor.name: -inputs.values[tensor.name] for tensor in floats}
            yield replace(inputs, values={**inputs.values, **negated})

    def _ties(self) -> Iterator[Inputs]:
        plan = self._plan(TiePlanner)
        if plan.grains == self._plan(DensePlanner).grains:
            return
        for number in range(2 * math.ceil(self._rounds_for(self._graph.results) / plan.windows)):
            drawing = replace(self._drawing, plan=plan, is_positive=number % 2 == 0)
            yield from (replace(inputs, is_extra=True) for inputs in self._all_windows(drawing))

    def _extra_real(self) -> Iterator[Inputs]:
        for _ in range(min(self._rounds_for(self._graph.tensors), _REAL_ROUNDS)):
            yield from self._real(in_windows=False)
        # Values that must stand out of a tolerance have few bits in a dense call, and are often alike.
        if any(op.is_curved for op in self._graph.operations) and self._plan(DensePlanner).windows > 1:
            yield from self._real(in_windows=True)

    def _rounds_for(self, tensors: Iterable[Tensor]) -> int:
        """So that the smallest of them has enough values in all."""
        wanted = math.ceil(_ENOUGH_VALUES / max(min(tensor.size for tensor in tensors), 1))
        return min(wanted, _MOST_ROUNDS) if self._cost <= _CHEAP else 1

    def _real(self, in_windows: bool, is_positive: bool = False) -> Iterator[Inputs]:
        """Alone, such data needs short sums, or a term could hide within the tolerance."""
        plan = self._plan(RealPlanner)
        for name, grain in self._plan(DensePlanner).grains.items() if in_windows else ():
            plan.grains[name] = replace(plan.grains[name], windows=grain.windows)
        return self._all_windows(replace(self._drawing, plan=plan, is_real=True, is_positive=is_positive))

    def _favourites(self) -> list[Tensor]:
        """Integers have their whole range in other calls, unless a float must hold their sums."""
        if self._cost > _AFFORDABLE:
            return []
        plan = self._plan(DensePlanner)
        numbers = [
            tensor
            for tensor in self._graph.arguments
            if tensor.name in plan.grains and tensor.element is not BOOLEAN
        ]
        return [
            tensor
            for tensor in numbers
            if not tensor.element.is_integer or plan.grains[tensor.name].bits < tensor.element.precision
        ]

    def _wide(self, favourite: Tensor) -> Iterator[Inputs]:
        plan = WidePlanner(self._lineage, self._baked_grains, self._allowance, favourite).make_plan()
        drawing = replace(self._drawing, plan=plan, favourite=favourite.name)
        rounds = self._rounds_for([favourite, *self._graph.results])
        ends = self._ends(favourite)
        for number in range(max(rounds, len(ends))):
            [inputs] = self._pass(drawing, count=1)
            yield _at_an_end(inputs, favourite, self._lineage, ends[number % len(ends)]) if ends else inputs

    def _ends(self, favourite: Tensor) -> list[_End]:
        """At the very bottom, an inexact result could as well be flushed to zero."""
        if favourite.element.is_integer or self._allowance or not self._lineage.grows_with(favourite):
            return []
        is_deep = len(self._graph.contractions) > 1 or any(op.is_curved for op in self._graph.operations)
        return ["top", "bottom", "low"] if is_deep else ["top", "bottom"]


def _at_an_end(inputs: Inputs, favourite: Tensor, lineage: Lineage, end: _End) -> Inputs:
    """With the favourite as large, or as small, as every type on its way allows."""
    tensors = Evaluator(replace(inputs, accuracy=Accuracy())).everything()
    shifts = []
    for tensor in inputs.graph.tensors:
        sizes = np.abs(in_double(tensors[tensor.name]))
        largest = sizes.max(where=np.isfinite(sizes), initial=0)
        if largest and not tensor.element.is_integer and favourite.name in lineage.sources(Read(tensor)):
            lowest, highest = exponents(tensor.element)
            sums = [step.result for step in inputs.graph.contractions if tensor in step.factors]
            highest = min([highest, *(exponents(each.element).highest for each in sums)])
            top = math.frexp(largest)[1]
            step = inputs.graph.producers.get(tensor.name)
            # A kernel may scale a sum only afterwards, as attention does.
            growth = bits_for(step.product_sizes[-1]) if isinstance(step, Contraction) else 0
            targets = {
                "top": highest - growth - _HEADROOM,
                "bottom": lowest + 1,
                "low": lowest + _ABOVE_BOTTOM,
            }
            shifts.append(targets[end] - top)
    shift = min(shifts, default=0) if end == "top" else max(shifts, default=0)
    scaled = np.ldexp(in_double(inputs.values[favourite.name]), shift).astype(dtype(favourite.element))
    return replace(inputs, values={**inputs.values, favourite.name: scaled})
