"""A reference whose tolerance is measured: how far its results spread when each rounding is noise."""

import numpy as np

from matgate.graphs.steps import Contraction
from matgate.graphs.tensor import Tensor
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Estimate, Inputs, NoBound
from matgate.oracle.layout import Region, take
from matgate.oracle.noise import NoisyArithmetic, Roundings
from matgate.oracle.numbers import Array, distance, widened

SPREADS = 2  # A result is wrong beyond this many times the furthest that a noisy run went.
_SETTLING_RUNS = 4
_ENOUGH_RUNS = 16  # For a result that is plainly wrong: in so many elements, and in such a share of them.
_MANY_WRONG = 64
_LARGE_SHARE = 0.25
_MOST_RUNS = 64


class MeasuredReference:
    """Its tolerance starts at zero, and only grows with each run. So most results need few runs, or none."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.roundings = Roundings()
        self.computed = Evaluator(inputs, NoisyArithmetic(inputs, self.roundings)).everything()
        self._steady = self._find_steady()
        self._spreads = {
            tensor.name: np.zeros(tensor.shape)
            for tensor in inputs.graph.results
            if tensor.name not in self._steady
        }
        self._runs = 0

    def estimate(self, tensor: Tensor, region: Region) -> Estimate:
        right = self.computed[tensor.name]
        values = widened(take(right, tensor.dims, region), tensor.element)
        if tensor.name not in self._spreads:
            return Estimate(values)
        return Estimate(values, SPREADS * take(self._spreads[tensor.name], tensor.dims, region))

    def settle(self) -> None:
        """Takes the runs without which the tolerance would say little. Raises `NoBound`."""
        self._run_up_to(_SETTLING_RUNS)

    def look_closer(self, wrong: Array | None = None) -> bool:
        """Takes more runs, if they might clear these elements: a few runs may all miss a rare jump."""
        is_plain = wrong is not None and np.count_nonzero(wrong) >= max(
            _MANY_WRONG, _LARGE_SHARE * wrong.size
        )
        if not self._spreads or self._runs >= (_ENOUGH_RUNS if is_plain else _MOST_RUNS):
            return False
        self._run_up_to(max(2 * self._runs, 1))
        return True

    def _find_steady(self) -> dict[str, Array]:
        """The tensors that no noise reaches, which are computed only once. So are sums of them."""
        steady = dict(self.inputs.values)
        for step in self.inputs.graph.steps:
            name = step.result.name
            if not all(tensor.name in steady for tensor in step.inputs):
                continue
            if name not in self.roundings.inexact:
                steady[name] = self.computed[name]
            elif isinstance(step, Contraction) and not step.narrows_operands:
                self.roundings.steady_sums[name] = self.computed[name]
        return steady

    def _run_up_to(self, runs: int) -> None:
        while self._spreads and self._runs < runs:
            self._runs += 1
            arithmetic = NoisyArithmetic(self.inputs, self.roundings, self._runs)
            noisy = Evaluator(self.inputs, arithmetic, self._steady).everything()
            for name, spread in self._spreads.items():
                np.maximum(spread, _distances(name, noisy[name], self.computed[name]), out=spread)


def _distances(name: str, noisy: Array, right: Array) -> Array:
    with np.errstate(invalid="ignore"):
        is_same = (noisy == right) | (np.isnan(noisy) & np.isnan(right))
        distances = np.where(is_same, 0, distance(noisy, right))
    if not np.isfinite(distances).all():
        raise NoBound(f"{name} depends on a value that overflows its type")
    return distances
