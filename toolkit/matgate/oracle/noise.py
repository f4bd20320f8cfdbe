"""Evaluating in f64, with random noise in the place of each rounding. Exact values get none."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from matgate.graphs.elements import F32, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Operation, Read, operands_of
from matgate.graphs.steps import Contraction, Map, Rearrangement, Reduction, Step
from matgate.oracle.arithmetic import BoundedArithmetic, op_of, reduced
from matgate.oracle.contractions import sum_of_products
from matgate.oracle.data.stream import Stream
from matgate.oracle.exactness import PartialSums, Terms, fits, rounding_size
from matgate.oracle.inputs import Estimate, Inputs
from matgate.oracle.layout import Region
from matgate.oracle.numbers import (
    Array,
    exponents,
    in_double,
    limits,
    rounded_to,
    rounding_unit,
    smallest_normal,
)

# Never near zero, so that a few runs are enough to show a single rounding.
_FACTORS = np.concatenate([np.linspace(-1.25, -0.75, 128), np.linspace(0.75, 1.25, 128)])
# An inexact value this near to a tie may round either way: it could have been computed in another order.
_NEAR_A_TIE = 2.0**-10
_FLUSHING_RUNS = 4  # One in so many.
_RUNS_BY_VALUE = range(6, 64, 4)  # Equal values round the same way, so their errors pile up in a sum.
_MILD_RUNS = range(
    17, 64, 4
)  # Where integers wrap, slight noise can move a result further than strong noise.


@dataclass
class Roundings:
    """What the run without noise found, for those with noise."""

    inexact: set[str] = field(default_factory=set)  # The results of the steps that round.
    of_sums: dict[str, Array] = field(default_factory=dict)  # How much, by the name of the result.
    steady_sums: dict[str, Array] = field(default_factory=dict)  # Those whose terms no noise reaches.
    # By the name of a product, how far its partial sums reach.
    of_partial_sums: dict[str, PartialSums] = field(default_factory=dict)


class NoisyArithmetic:
    def __init__(self, inputs: Inputs, roundings: Roundings, run: int = 0) -> None:
        """Run 0 has no noise, and fills `roundings`."""
        self._integers = BoundedArithmetic(inputs.accuracy)
        self._allowance = inputs.accuracy.rounding_units
        self._may_be_biased = inputs.accuracy.may_be_biased
        self._final = _final_values(inputs.graph)
        self._roundings = roundings
        self._run = run

    @cached_property
    def _stream(self) -> Stream:
        return Stream(self._run, "noise")

    def contract(
        self, step: Contraction, region: Region, factors: list[Array], start: Estimate | None
    ) -> Estimate:
        acc, name = step.result.element, step.result.name
        if acc.is_integer:
            return self._integers.contract(step, region, factors, start)
        sums = self._roundings.steady_sums.get(name)
        if sums is None:
            operands = [
                self._entering(step, in_double(values), tensor.element)
                for values, tensor in zip(factors, step.factors, strict=True)
            ]
            addend = in_double(start.values) if start else np.zeros(())
            sums = sum_of_products(step, *operands) + addend
            if name not in self._roundings.of_sums:
                terms = Terms(partial(sum_of_products, step), operands, addend, step.product_sizes[-1])
                self._roundings.of_sums[name] = self._rounding_of_product(step, terms, sums)
        return Estimate(self._disturbed(step, sums, self._roundings.of_sums[name], acc))

    def reduce(self, step: Reduction, operand: Array) -> Array:
        element, name = step.result.element, step.result.name
        values = reduced(step, operand)
        if element.is_integer or not SCALAR_OPS[step.op].rounds:
            return values
        if step.op == "multiply":
            sizes = rounding_size(values, element, rounding_unit(element)) * math.sqrt(
                operand.size / values.size
            )
            return self._disturbed(step, values, sizes, element)
        if name not in self._roundings.of_sums:
            terms = Terms(
                partial(reduced, step), [in_double(operand)], np.zeros(()), operand.size // values.size
            )
            self._roundings.of_sums[name] = terms.rounding(
                values, terms.magnitudes(), element, self._may_be_biased
            )
        return self._disturbed(step, values, self._roundings.of_sums[name], element)

    def apply(self, step: Map, part: Cast | Operation, operands: list[Estimate]) -> Estimate:
        op, element = op_of(part), part.element
        source = operands_of(part)[-1].element
        if element.is_integer:
            if isinstance(part, Cast) and not source.is_integer:
                operands = [Estimate(self._across_ties(step, in_double(operands[0].values), source))]
            return self._integers.apply(step, part, operands)
        given = [in_double(operand.values) for operand in operands]
        if op.jumps:
            return Estimate(op.compute(np, self._across_ties(step, given[0], source)))
        if not op.rounds:
            return Estimate(np.asarray(op.compute(np, *given)))

        unit = rounding_unit(element)
        is_easy = op.is_easy(np, *given) if op.approximation else True
        if op.is_curved:  # Its first step is to multiply its operand by a constant.
            given[0] = self._disturbed(step, given[0], np.where(is_easy, 0, np.abs(given[0]) * unit), element)
        values = np.asarray(op.compute(np, *given))
        if op.approximation:
            accurate = element if element.bits > F32.bits else F32
            unit = max(unit, op.approximation * rounding_unit(accurate))
            vanishes = np.abs(values) < float(limits(accurate).smallest_subnormal) / 2
            values, is_easy = np.where(vanishes, 0, values), is_easy | vanishes
        elif isinstance(part, Cast) and part is step.formula and step.result.name in self._final:
            # Nothing computes with it, so no compiler may skip this rounding or put it off.
            is_known = source.is_integer or fits(values, source, values)
            values = np.where(is_known, in_double(rounded_to(element, values)), values)
        is_exact = is_easy & fits(values, element, *given)
        as_start = self._rounding_as_start(part, given)
        if is_exact.all() and not as_start.any():
            return Estimate(values)
        sizes = np.where(is_exact, 0, rounding_size(values, element, unit))
        return Estimate(self._disturbed(step, values, sizes + as_start, element))

    def _rounding_as_start(self, part: Cast | Operation, given: list[Array]) -> Array:
        """What is added to a product may become the start of its sum, which then rounds at every term."""
        if isinstance(part, Operation) and part.op == "add":
            for operand, addend in zip(part.operands, reversed(given), strict=True):
                sums = (
                    self._roundings.of_partial_sums.get(operand.tensor.name)
                    if isinstance(operand, Read)
                    else None
                )
                if sums:
                    return sums.rounding_from(addend, part.element)
        return np.zeros(())

    def _entering(self, step: Contraction, values: Array, element: Element) -> Array:
        """An operand as it is cast to the accumulator's type."""
        acc = step.result.element
        if element.precision <= acc.precision and exponents(element).highest <= exponents(acc).highest:
            return values
        sizes = np.where(fits(values, acc), 0, rounding_size(values, acc, rounding_unit(acc)))
        return self._disturbed(step, values, sizes, acc)

    def _rounding_of_product(self, step: Contraction, terms: Terms, sums: Array) -> Array:
        acc = step.result.element
        magnitudes = terms.magnitudes()
        sizes = terms.rounding(sums, magnitudes, acc, self._may_be_biased)
        self._roundings.of_partial_sums[step.result.name] = terms.partial_sums(magnitudes, acc)
        if step.is_loose:
            sizes = sizes + rounding_unit(step.lhs.element) * (
                magnitudes / math.sqrt(terms.used) + np.abs(sums)
            )
        if self._allowance:  # Of the largest sum or product, since Winograd's transforms mix all neighbours.
            largest_product = math.prod(np.abs(factor).max() for factor in terms.factors)
            sizes = sizes + self._allowance * rounding_unit(acc) * max(magnitudes.max(), largest_product)
        return sizes

    def _across_ties(self, step: Map, values: Array, element: Element) -> Array:
        """Each goes down in one run and up in the next, so two runs show every jump."""
        is_exact = fits(values, element)
        if not is_exact.all():
            self._roundings.inexact.add(step.result.name)
        if not self._run:
            return values
        directions = np.sign(_factors(Stream((self._run + 1) // 2, "ties"), values.shape)) * (-1) ** self._run
        return np.where(is_exact, values, values + directions * _NEAR_A_TIE)

    def _disturbed(self, step: Step, values: Array, sizes: Array, element: Element) -> Array:
        """A value beyond its type becomes infinite, or is kept in a wider one."""
        overflows = np.abs(values) > float(limits(element).max)
        if not self._run:
            if sizes.any() or overflows.any():
                self._roundings.inexact.add(step.result.name)
            return values
        factors = self._draw_factors(np.asarray(values))
        disturbed = values + np.where(overflows, 0, sizes) * factors
        if self._run % _FLUSHING_RUNS == 0:  # Hardware that flushes one subnormal flushes them all.
            disturbed = np.where((np.abs(values) < smallest_normal(element)) & (sizes > 0), 0, disturbed)
        return np.where(overflows & (factors > 0), values * np.inf, disturbed)

    def _draw_factors(self, values: Array) -> Array:
        """Only a result that would otherwise fail gets the later runs, some of which try rarer things."""
        if self._run in _RUNS_BY_VALUE:
            hashes = np.multiply(in_double(values).view(np.uint64), self._stream.bits(dtype=np.uint64) | 1)
            return np.asarray(_FACTORS.take((hashes >> 56).astype(np.uint8)))
        factors = _factors(self._stream, values.shape)
        if self._run in _MILD_RUNS:
            factors = factors * self._stream.below(256, *values.shape) / 256
        return factors


def _factors(stream: Stream, shape: tuple[int, ...]) -> Array:
    return _FACTORS.take(stream.bits(*shape, dtype=np.uint8))


def _final_values(graph: Graph) -> set[str]:
    """The tensors that are only moved on their way to the results."""
    computed_with: set[str] = set()
    for step in reversed(graph.steps):
        only_moves = isinstance(step, Rearrangement) or (isinstance(step, Map) and step.only_moves)
        if not only_moves or step.result.name in computed_with:
            computed_with.update(tensor.name for tensor in step.inputs)
    return graph.producers.keys() - computed_with
