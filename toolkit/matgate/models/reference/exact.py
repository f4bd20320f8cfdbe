"""These kinds of step do not round: they move values, choose among them, or compute with integers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from matgate.models.reference.noise import Noise, deviation, rounding_of
from matgate.models.reference.trace import (
    POISON,
    UNDEFINED,
    Fault,
    IntegerRange,
    Poison,
    Step,
    StepKind,
    Trace,
    Unsuitable,
    Value,
)
from matgate.oracle.numbers import Array

# A comparison sees the noise so many times larger, because a few runs must find every close call.
_MAGNIFICATION = 4
SKIPS_THE_LAST = "a maximum or minimum that skips its last element"


@dataclass
class Move(StepKind):
    """It rearranges the elements of the operands in `data`. The other operands are indices or sizes."""

    data: tuple[int, ...] | None = (0,)  # None stands for all operands.
    only_moves = True

    def spread_poison(self, step: Step, levels: list[Array]) -> Array:
        operands = step.arrays
        for number, operand in enumerate(operands):
            if self.data is None or number in self.data:
                operands[number] = levels[number].astype(operand.dtype)
            elif levels[number].any():
                raise next(each.poison.cause for each in step.operands[number:] if each.poison)
        moved = step.recomputed(operands) != 0
        return np.asarray(moved * max(each.max(initial=0) for each in levels))


@dataclass
class Elementwise(StepKind):
    """It is exact for each element, as negation and integer arithmetic are."""

    # It takes the step, and gives the poison that the step makes.
    rule: Callable[[Step], Poison | None] | None = None
    is_elementwise = True

    def poison_made(self, step: Step, wants_finite: bool) -> Poison | None:
        return self.rule(step) if self.rule else None


@dataclass
class Logic(Elementwise):
    """It is an `and` or an `or` of truth values, which one operand can decide alone."""

    decisive: bool = False  # The value that decides: false for `and`, and true for `or`.

    def spread_poison(self, step: Step, levels: list[Array]) -> Array:
        spread = super().spread_poison(step, levels)
        for operand, level in zip(step.arrays, levels, strict=True):
            decides = (operand == self.decisive) & (level == 0)
            spread = np.where(decides & (spread == UNDEFINED), 0, spread)
        return spread


@dataclass
class Select(Elementwise):
    """It takes a condition and two branches, and discards the poison of the branch that it does not take."""

    def spread_poison(self, step: Step, levels: list[Array]) -> Array:
        condition, if_true, if_false = levels
        return np.asarray(np.maximum(condition, np.where(step.arrays[0], if_true, if_false)))

    def faults(self, step: Step) -> Iterator[Fault]:
        condition = step.operands[0]
        for truth in (True, False) if condition.sources else ():
            always = np.full_like(condition.array, truth)
            yield Fault(
                f"a condition that is always {str(truth).lower()}", partial(step.with_operand, 0, always)
            )


@dataclass
class Bound(Elementwise):
    """It is the larger or the smaller of its operands, as in a ReLU or a clamp."""

    def faults(self, step: Step) -> Iterator[Fault]:
        result = step.result.array
        has_no_bound = any(not each.sources and np.isinf(each.array).all() for each in step.operands)
        for number, operand in enumerate(step.operands[:2], 1):
            if operand.sources and not has_no_bound:
                unbounded = partial(np.broadcast_to, operand.array, result.shape)
                yield Fault(f"a lost bound on operand {number}", unbounded)


@dataclass
class Compare(StepKind):
    """It compares or ranks floats, so a rounding before it can change its answer entirely."""

    is_elementwise: bool = True
    ties_are_free: bool = False  # Equal values may come in any order, as in an unstable sort.

    def prepare(self, step: Step, trace: Trace) -> bool:
        return self.ties_are_free

    def with_noise(self, step: Step, operands: list[Array], noise: Noise) -> Array:
        magnified = []
        for noisy, operand in zip(operands, step.operands, strict=True):
            if operand.element and noisy is not operand.array:
                noisy = noisy + (_MAGNIFICATION - 1) * deviation(noisy, operand.array)
            if operand.element and self.ties_are_free:
                noisy = noisy + rounding_of(noisy, operand.element, 1 / 8) * noise.factors(noisy)
            magnified.append(np.asarray(noisy))
        result = step.recomputed(magnified)
        noise.saw_a_jump |= not np.array_equal(result, step.result.array)
        return result


@dataclass
class Extreme(StepKind):
    """It finds the largest or the smallest element along some axes, or in each window."""

    is_maximum: bool
    axes: tuple[int, ...] = ()  # Empty for windows.

    def faults(self, step: Step) -> Iterator[Fault]:
        result = step.result.array
        if not result.size or result.dtype.kind not in "fi":
            return
        bound = np.maximum if self.is_maximum else np.minimum
        yield Fault("a maximum or minimum that starts at 0", lambda: np.asarray(bound(result, 0)))
        if self.length(step) > 1:
            yield Fault(SKIPS_THE_LAST, partial(self._without, step, -1))
            yield Fault("a maximum or minimum that skips its first element", partial(self._without, step, 0))

    def length(self, step: Step) -> int:
        """Gives the size of the longest axis that is searched."""
        return max((step.arrays[0].shape[axis] for axis in self.axes), default=0)

    def _without(self, step: Step, index: int) -> Array:
        operand = step.arrays[0].copy()
        longest = max(self.axes, key=operand.shape.__getitem__)
        np.moveaxis(operand, longest, 0)[index] = operand.min() if self.is_maximum else operand.max()
        return step.with_operand(0, operand)


def avoid_repeated_indices(trace: Trace, indices: Value, places: Array) -> None:
    """Refuses indices that scatter twice to one place, since either update could then win.

    `places` has one row for each update.
    """
    if len(np.unique(places, axis=0)) < len(places):
        raise Unsuitable(f"{trace.place} writes twice to one place", indices.sources, wants_distinct=True)


def integer_division(step: Step) -> None:
    """Raises `Unsuitable`, since such a division is undefined even if nothing uses its result."""
    dividend, divisor = step.arrays[:2]
    if poison := step.operands[1].poison:
        raise poison.cause
    overflows = (dividend == np.iinfo(dividend.dtype).min) & (dividend < 0) & (divisor == -1)
    if (divisor == 0).any() or overflows.any():
        cause = step.unsuitable("divides an integer by zero, or overflows", IntegerRange(lowest=1))
        cause.sources = step.operands[1].sources or cause.sources
        raise cause


def shift(step: Step, bits: int = 0) -> Poison | None:
    """Gives the poison of a shift by the width of its type, or more."""
    value, amount = step.arrays[:2]
    bits = bits or 8 * value.itemsize
    marks = (amount < 0) | (amount >= bits)
    if not marks.any():
        return None
    cause = step.unsuitable("shifts too far", IntegerRange(0, bits - 1))
    cause.sources = step.operands[1].sources
    return Poison(marks * np.uint8(POISON), cause)
