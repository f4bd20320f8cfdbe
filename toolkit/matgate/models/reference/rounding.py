"""These kinds of step round each element once: plain arithmetic on floats, and conversions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from matgate.graphs.elements import F32, F64, Element
from matgate.models.reference.exact import Compare, Elementwise
from matgate.models.reference.noise import Noise, deviation, rounding_of
from matgate.models.reference.trace import Fault, Poison, Step, StepKind, Trace, Value, largest_of
from matgate.oracle.exactness import PartialSums, fits
from matgate.oracle.numbers import Array, in_double, rounded_to

_SAMPLE = 256  # So many elements show whether it is worth looking for exact ones.
# A value is pushed towards a whole number by so many times its noise, but by no more than so much.
_PUSH = 3
_LARGEST_PUSH = 1 / 32


@dataclass
class Rounding(StepKind):
    """Its result gets noise, except where the result is exact and no noise has reached it."""

    is_elementwise = True
    sizes: Array = field(init=False, repr=False)  # Of the noise, for each element.
    is_exact: Array = field(init=False, repr=False)

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        """Masks overflow towards minus infinity on purpose, so that alone is allowed."""
        if not wants_finite or not step.result.element:
            return None
        marks = np.asarray(~(step.result.array <= largest_of(step.result.element)))
        if marks.any() and self.is_elementwise:  # An infinity that a constant holds is meant.
            for operand in step.arrays:
                marks = marks & ~(np.isinf(operand) & np.isinf(step.result.array))
        return step.poison_where(marks, "overflows or gives NaN", blames_floats=True)

    def prepare(self, step: Step, trace: Trace) -> bool:
        element = step.result.element
        if not element:
            return False
        self.sizes = self.noise_sizes(step, element)
        self.is_exact = self.exact_elements(step, element)
        return not self.is_exact.all()

    def noise_sizes(self, step: Step, element: Element) -> Array:
        return rounding_of(step.result.array, element)

    def exact_elements(self, step: Step, element: Element) -> Array:
        result = step.result.array
        if result.size > _SAMPLE and not fits(result.flat[:: result.size // _SAMPLE], element).any():
            return np.asarray(False)
        operands = [in_double(operand) for operand in step.arrays] if self.is_elementwise else []
        return np.asarray(fits(result, element, *operands))

    def with_noise(self, step: Step, operands: list[Array], noise: Noise) -> Array:
        result = step.recomputed(operands)
        if not step.result.element:
            return result
        errors = self.sizes * noise.factors(result)
        if self.is_exact.any():
            errors = np.where(self.is_exact & (result == step.result.array), 0, errors)
        return np.asarray(result + errors)


@dataclass
class Accumulation(Rounding):
    """It is a sum, which a compiler may start from whatever is added to it afterwards."""

    partial_sums: PartialSums = field(init=False, repr=False)


@dataclass
class Add(Rounding):
    """It adds or subtracts."""

    def noise_sizes(self, step: Step, element: Element) -> Array:
        return np.asarray(super().noise_sizes(step, element) + _rounding_as_start(step, element))

    def exact_elements(self, step: Step, element: Element) -> Array:
        return np.asarray(super().exact_elements(step, element) & (_rounding_as_start(step, element) == 0))

    def faults(self, step: Step) -> Iterator[Fault]:
        for number, operand in enumerate(step.operands):
            if operand.sources or operand.array.any():
                without = partial(step.with_operand, number, np.zeros_like(operand.array))
                yield Fault(f"an addition that loses operand {number + 1}", without)


@dataclass
class Multiply(Rounding):
    """It multiplies."""


@dataclass
class Divide(Rounding):
    """It divides, which compilers may do by multiplying with a rounded reciprocal."""

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        if wants_finite and (by_zero := np.asarray(step.arrays[-1] == 0)).any():
            poison = step.poison_where(by_zero, "divides by zero", blames_floats=True)
            return poison and poison._replace(levels=np.broadcast_to(poison.levels, step.result.array.shape))
        return super().poison_made(step, wants_finite)

    def noise_sizes(self, step: Step, element: Element) -> Array:
        return rounding_of(step.result.array, element, 1.5)

    def exact_elements(self, step: Step, element: Element) -> Array:
        by_power_of_two = np.abs(np.frexp(in_double(step.arrays[-1]))[0]) == 0.5
        return np.asarray(
            super().exact_elements(step, element) & (by_power_of_two | (step.result.array == 0))
        )


@dataclass
class Conversion(Rounding):
    """It converts to a float type. A compiler may skip that rounding if more arithmetic follows."""

    def prepare(self, step: Step, trace: Trace) -> bool:
        source, target = step.operands[0].element, step.result.element
        assert target
        if source and source.precision <= target.precision and largest_of(source) <= largest_of(target):
            self.sizes = np.zeros(())
            self.is_exact = np.asarray(True)
            return False
        super().prepare(step, trace)
        if step.result not in trace.computed_with:  # The result must then be rounded correctly.
            self.is_exact = self.is_exact | fits(step.result.array, F32)
        return not self.is_exact.all()


@dataclass
class Whole(StepKind):
    """It turns a float into a whole number, so a rounding before it can move its result by 1."""

    is_elementwise = True
    limits: tuple[int, int] | None = None  # Of the integer type that the result must fit.

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        if not self.limits:
            return None
        values = step.arrays[0]
        fit = (values > self.limits[0] - 1) & (values < self.limits[1] + 1)
        return step.poison_where(
            np.asarray(~fit), "gets a float that its integer type cannot hold", blames_floats=True
        )

    def with_noise(self, step: Step, operands: list[Array], noise: Noise) -> Array:
        noisy = operands[0]
        # More than a slight push would grow from layer to layer of a quantised model.
        push = np.minimum(_PUSH * np.abs(deviation(noisy, step.arrays[0])), _LARGEST_PUSH)
        result = step.recomputed([np.asarray(noisy + push * noise.directions(noisy)), *operands[1:]])
        noise.saw_a_jump |= not np.array_equal(result, step.result.array)
        return result


def converted(trace: Trace, value: Value, element: Element) -> Value:
    """Records a conversion to a float type, unless the value has that type."""
    return value if value.element is element else trace.record(Conversion(), in_double, [value], element)


def to_integer(trace: Trace, value: Value, target: np.dtype[Any]) -> Value:
    """Records a conversion to an integer or a truth value. A float is rounded towards zero, and must fit."""
    kind: StepKind = Elementwise()
    if value.element:
        kind = Compare() if target.kind == "b" else Whole((np.iinfo(target).min, np.iinfo(target).max))
    return trace.record(kind, lambda array: array.astype(target), [value])


def literal(trace: Trace, array: Array, element: Element | None) -> Value:
    """Adds a constant of the program. IREE rounds an f64 one, unless it is told to keep that type."""
    value = trace.constant(array, element)
    return (
        rounded_constant(trace, value.array, value.element) if value.element not in (element, None) else value
    )


def rounded_constant(trace: Trace, array: Array, element: Element | None) -> Value:
    """Adds a number that is written with more digits than the float type that it is used in."""
    exact = Value(np.asarray(array, np.float64), F64)
    return trace.record(Conversion(), in_double, [exact], element)


def threshold(trace: Trace, number: float, element: Element) -> Value:
    """Adds a number that floats are compared with. A compiler may round it to their type, or widen them."""
    stored = trace.constant(rounded_to(element, np.array(number)), element)
    return stored if stored.array == number else trace.record(_Inexact(), np.copy, [stored])


class _Inexact(Rounding):
    def exact_elements(self, step: Step, element: Element) -> Array:
        return np.asarray(False)


def _rounding_as_start(step: Step, element: Element) -> Array:
    """Gives the further rounding of an addend that becomes the start of a sum, and so meets every term."""
    for operand, addend in zip(step.operands, reversed(step.arrays), strict=True):
        source = operand.before_moves.step
        if source and isinstance(source.kind, Accumulation) and source.result.element:
            sizes = source.kind.partial_sums.rounding_from(in_double(addend), element)
            return np.asarray(sizes / 2)
    return np.zeros(())
