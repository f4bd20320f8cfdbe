"""A tolerance is measured by replaying a trace with noise in the place of each rounding."""

from functools import reduce

import numpy as np

from matgate.graphs.elements import Element
from matgate.models.reference.noise import BiasedNoise, Noise
from matgate.models.reference.trace import Step, Trace, Value, largest_of
from matgate.oracle.numbers import Array, distance, limits, smallest_normal

# The number of random runs, and how many times their typical distance a result may be off.
_THOROUGH = 16, 2.5
_QUICK = 8, 5.0
_LONGEST_THOROUGH_RUN = 0.05  # Rough seconds.
_MARGIN = 2  # Times the distance of a run that shows something which chance may hide.


def measure_tolerances(trace: Trace) -> list[Array]:
    """Gives how far each element of each result may be off. That is infinite where nothing can be said."""
    rounding_steps = {step for step in trace.steps if step.kind.prepare(step, trace)}
    is_quick = sum(step.estimated_seconds for step in trace.steps) > _LONGEST_THOROUGH_RUN
    runs, margin = _QUICK if is_quick else _THOROUGH
    noises = list(map(Noise, range(runs))) if rounding_steps else []
    random_runs = [_distances_of(_with_noise(trace, rounding_steps, noise), trace) for noise in noises]
    special_runs = [_distances_of(_at_the_ends_of_the_ranges(trace), trace)]
    if rounding_steps:
        special_runs.append(_distances_of(_with_noise(trace, rounding_steps, BiasedNoise(runs)), trace))
    has_jumps = any(noise.saw_a_jump for noise in noises)

    tolerances = []
    for number in range(len(trace.results)):
        tolerance = _MARGIN * reduce(np.maximum, (run[number] for run in special_runs))
        if random_runs:
            furthest = reduce(np.maximum, (run[number] for run in random_runs))
            # Scaling by the furthest keeps the squares within the range of a double.
            shares = (np.nan_to_num(run[number] / furthest, nan=1) for run in random_runs)
            typical = furthest * np.sqrt(sum(map(np.square, shares)) / runs)
            of_jumps = _MARGIN * _shared_along_rows(furthest) if has_jumps else furthest
            tolerance = reduce(np.maximum, (tolerance, margin * typical, of_jumps))
        tolerances.append(np.asarray(tolerance))
    return tolerances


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
    smallest = (
        smallest_normal(element) if element.has_arithmetic else float(limits(element).smallest_subnormal) / 2
    )
    too_small = (sizes < smallest) & (sizes > 0)
    too_large = (sizes > largest_of(element)) & (sizes < np.inf)
    if not too_small.any() and not too_large.any():
        return array
    return np.where(too_small, 0, np.where(too_large, array * np.inf, array))


def _distances_of(arrays: list[Array] | None, trace: Trace) -> list[Array]:
    if arrays is None:
        return [np.full(result.array.shape, np.inf) for result in trace.results]
    return [distances(array, result.array) for array, result in zip(arrays, trace.results, strict=True)]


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
