"""A tolerance is measured by replaying a trace with noise in the place of each rounding."""

from collections.abc import Iterator

import numpy as np

from matgate.graphs.elements import Element
from matgate.models.reference.noise import BiasedNoise, Noise
from matgate.models.reference.trace import Step, Trace, Value, largest_of
from matgate.oracle.numbers import Array, distance, limits, smallest_normal

# The number of random runs, and how many times the furthest of them a result may be off.
_THOROUGH = 16, 2
_QUICK = 8, 4
_LONGEST_THOROUGH_RUN = 0.02  # Rough seconds.
_FLUSHED_BELOW = 1e-37  # Hardware flushes the subnormals of f32, bf16 and f64, but not those of f16.


def measure_tolerances(trace: Trace) -> list[Array]:
    """Gives how far each element of each result may be off. That is infinite where nothing can be said."""
    rounding_steps = {step for step in trace.steps if step.kind.prepare(step, trace)}
    is_quick = sum(step.seconds for step in trace.steps) > _LONGEST_THOROUGH_RUN
    runs, margin = _QUICK if is_quick else _THOROUGH
    noises = [*map(Noise, range(runs)), BiasedNoise(runs)] if rounding_steps else []

    spreads = [np.zeros(result.array.shape) for result in trace.results]
    for arrays in _replays(trace, rounding_steps, noises):
        if arrays is None:
            return [np.full(spread.shape, np.inf) for spread in spreads]
        for spread, array, result in zip(spreads, arrays, trace.results, strict=True):
            np.maximum(spread, distances(array, result.array), out=spread)
    if any(noise.saw_a_jump for noise in noises):
        spreads = list(map(_shared_along_rows, spreads))
    return [np.asarray(margin * spread) for spread in spreads]


def distances(first: Array, second: Array) -> Array:
    """Gives 0 where both are NaN or the same infinity, and infinity where only one is."""
    apart = distance(first, second)
    if np.isfinite(apart).all():
        return apart
    are_same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(are_same, 0, np.nan_to_num(apart, nan=np.inf, posinf=np.inf))


def within_range(array: Array, element: Element | None) -> Array:
    """Gives the values as a type's range leaves them: too large is infinite, and too small is zero."""
    if not element:
        return array
    sizes = np.abs(array)
    is_flushed = smallest_normal(element) < _FLUSHED_BELOW
    smallest = smallest_normal(element) if is_flushed else float(limits(element).smallest_subnormal) / 2
    too_small = (sizes < smallest) & (sizes > 0)
    too_large = (sizes > largest_of(element)) & (sizes < np.inf)
    if not too_small.any() and not too_large.any():
        return array
    return np.where(too_small, 0, np.where(too_large, array * np.inf, array))


def _replays(trace: Trace, rounding_steps: set[Step], noises: list[Noise]) -> Iterator[list[Array] | None]:
    for noise in noises:
        yield _with_noise(trace, rounding_steps, noise)
    yield _at_the_ends_of_the_ranges(trace)


def _with_noise(trace: Trace, rounding_steps: set[Step], noise: Noise) -> list[Array] | None:
    def evaluate(step: Step, operands: list[Array]) -> Array:
        return step.kind.with_noise(step, operands, noise)

    return trace.replay(evaluate, {}, rounding_steps.__contains__)


def _at_the_ends_of_the_ranges(trace: Trace) -> list[Array] | None:
    """Replays as on hardware that flushes subnormals, and that keeps no value in a wider type."""

    def evaluate(step: Step, operands: list[Array]) -> Array:
        result = step.recomputed(operands)
        return result if step.kind.only_moves else within_range(result, step.result.element)

    inputs: set[Value] = {value for value in trace.computed_with if not value.step}
    flushed = {value: within_range(value.array, value.element) for value in inputs}
    replaced = {value: array for value, array in flushed.items() if array is not value.array}
    return trace.replay(evaluate, replaced, lambda step: True)


def _shared_along_rows(spread: Array) -> Array:
    """After a jump, errors are rare and large, and a few runs may miss those of one element by chance."""
    if not spread.ndim or not spread.size:
        return spread
    finite = np.where(np.isfinite(spread), spread, 0)
    typical = np.sqrt(np.square(finite).mean(axis=-1, keepdims=True))
    return np.asarray(np.maximum(spread, np.where(spread > 0, typical, 0)))
