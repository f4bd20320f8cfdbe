"""These kinds of step are approximated by a compiler, or made of steps that matgate does not see."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matgate.graphs.elements import F32, Element
from matgate.models.reference.noise import Noise, rounding_of, unit_of
from matgate.models.reference.rounding import Rounding
from matgate.models.reference.trace import Poison, Step, largest_of
from matgate.oracle.numbers import Array

_JUMP = 0.9  # A function has jumped if noise moves it by this share of its largest result.
_UNSEEN_TERMS = 64  # An op whose steps are unknown may round like a sum of so many terms.


class ErrorBound(NamedTuple):
    """The error of an approximation, in rounding units of f32, or of f64 for that type."""

    relative: float
    absolute: float = 0


# A tolerance is at least twice the noise. `nox -s files -- scalar-ops` compares IREE's errors with these.
ACCURACIES = {
    "sqrt": ErrorBound(2),
    "rsqrt": ErrorBound(2),
    "exp": ErrorBound(2),
    "exp2": ErrorBound(2),
    "expm1": ErrorBound(2),
    "log": ErrorBound(2),
    "log2": ErrorBound(2),
    "log1p": ErrorBound(2),
    "tanh": ErrorBound(3),
    "erf": ErrorBound(3),
    "sin": ErrorBound(2, absolute=2),
    "cos": ErrorBound(2, absolute=2),
    "atan": ErrorBound(32),
    "power": ErrorBound(48),
}


@dataclass
class MathFunction(Rounding):
    """It is a function such as exp, whose operand is rounded as well, since it is first scaled."""

    accuracy: ErrorBound = ErrorBound(4)  # noqa: RUF009

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        if not wants_finite or not step.result.element:
            return None
        marks = np.asarray(~(np.abs(step.result.array) <= largest_of(step.result.element)))
        return step.poison_where(marks, "overflows or gives NaN", blames_floats=True)

    def noise_sizes(self, step: Step, element: Element) -> Array:
        result, operand = step.result.array, step.operands[0]
        approximated_unit = unit_of(element if element.bits > F32.bits else F32)
        units = max(self.accuracy.relative * approximated_unit / unit_of(element), 1)
        sizes = rounding_of(result, element, units) + self.accuracy.absolute * approximated_unit
        if not operand.element or not self.is_elementwise:
            return np.asarray(sizes)
        # The step towards zero stays within the range of every function that is defined around zero.
        moved = step.with_operand(0, np.asarray(operand.array * (1 - unit_of(element))))
        return np.asarray(sizes + np.nan_to_num(np.abs(moved - result), nan=0, posinf=0))

    def exact_elements(self, step: Step, element: Element) -> Array:
        """A softmax's mask relies on the exponential of minus infinity being exactly zero."""
        return np.asarray((step.result.array == 0) & np.isinf(step.arrays[0]))

    def with_noise(self, step: Step, operands: list[Array], noise: Noise) -> Array:
        """A steep function acts like a comparison, as when noise gives a softmax another winner."""
        noisy, right = super().with_noise(step, operands, noise), step.result.array
        largest = np.abs(right).max(initial=0, where=np.isfinite(right))
        noise.saw_a_jump |= bool((np.abs(noisy - right) > _JUMP * largest).any())
        return noisy


@dataclass
class Activation(MathFunction):
    """It is a function such as GELU, which a frontend builds from others, with terms that may cancel."""

    largest_operand: float = math.inf  # Beyond this, a step within it could overflow.

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        element = step.result.element
        if wants_finite and element and self.largest_operand < math.inf:
            limit = min(self.largest_operand, math.log(largest_of(element)) / 2)
            marks = np.asarray(np.abs(step.arrays[0]) > limit)
            if poison := step.poison_where(marks, "could overflow on the way", blames_floats=True):
                return poison
        return super().poison_made(step, wants_finite)

    def noise_sizes(self, step: Step, element: Element) -> Array:
        largest_term = np.maximum(np.abs(step.arrays[0]), 1).clip(max=16)
        return np.asarray(super().noise_sizes(step, element) + rounding_of(largest_term, element, 1.5))

    def exact_elements(self, step: Step, element: Element) -> Array:
        return np.asarray(False)


@dataclass
class Opaque(MathFunction):
    """It is any other op on floats. Its operands get noise, and its result gets that of a short sum."""

    terms: int = 0  # If it is known to round like a longer sum, so many.
    is_elementwise = False

    def noise_sizes(self, step: Step, element: Element) -> Array:
        result = step.result.array
        finite = result[np.isfinite(result)]
        typical = np.sqrt(np.square(finite).mean()) if finite.size else 0
        return rounding_of(np.abs(result) + typical, element, math.sqrt(max(self.terms, _UNSEEN_TERMS)))

    def exact_elements(self, step: Step, element: Element) -> Array:
        return np.asarray(False)

    def with_noise(self, step: Step, operands: list[Array], noise: Noise) -> Array:
        for number, operand in enumerate(step.operands):
            # Small constants are parameters, such as the scales of a resize, and may decide a shape.
            if operand.element and operand.sources:
                values = operands[number]
                operands[number] = np.asarray(
                    values + rounding_of(values, operand.element) * noise.factors(values)
                )
        return super().with_noise(step, operands, noise)


def function_named(name: str) -> MathFunction:
    return MathFunction(ACCURACIES[name])
