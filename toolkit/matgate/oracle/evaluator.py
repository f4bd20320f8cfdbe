"""The reference for every graph, from the very values that IREE gets. It needs NumPy alone.

A result is asked for a region at a time. Contractions and maps compute just that region, so the memory stays
bounded. What other steps read, and the operands of a contraction, are computed whole and kept.
"""

import numpy as np

from matgate.graphs.steps import Attention, Contraction, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor
from matgate.oracle.contractions import contract
from matgate.oracle.inputs import Estimate, Inputs, NoBound
from matgate.oracle.layout import Region, take
from matgate.oracle.maps import evaluate_map
from matgate.oracle.numbers import Array, rounded_to, widened
from matgate.oracle.whole_steps import WHOLE_STEPS


class Evaluator:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._whole = dict(inputs.values)

    def estimate(self, tensor: Tensor, region: Region) -> Estimate:
        with np.errstate(all="ignore"):
            return self._estimate(tensor, region, {})

    def _estimate(self, tensor: Tensor, region: Region, known: dict[str, Estimate]) -> Estimate:
        """`known` has this region of the tensors that were met so far, since one may be used twice."""
        if tensor.name not in known:
            known[tensor.name] = self._compute(tensor, region, known)
        return known[tensor.name]

    def _compute(self, tensor: Tensor, region: Region, known: dict[str, Estimate]) -> Estimate:
        step = None if tensor.name in self._whole else self.inputs.graph.producers[tensor.name]
        match step:
            case Contraction():
                factors = [self._whole_values(factor) for factor in step.factors]
                start = self._estimate(step.start, region, known) if step.start else None
                return contract(step, region, factors, start, self.inputs.accuracy)
            case Map():
                operands = {each.name: self._estimate(each, region, known) for each in step.inputs}
                return evaluate_map(step, region, operands)
            case Reduction() | Rearrangement() | Attention():
                operands_whole = [widened(self._whole_values(each), each.element) for each in step.inputs]
                values = WHOLE_STEPS[type(step)](step, *operands_whole)
                self._whole[tensor.name] = rounded_to(tensor.element, np.asarray(values))
        stored = take(self._whole[tensor.name], tensor.dims, region)
        return Estimate(widened(stored, tensor.element))

    def _whole_values(self, tensor: Tensor) -> Array:
        if tensor.name not in self._whole:
            values, error = self._estimate(tensor, {}, {})
            if error is not None:
                raise NoBound(f"{tensor.name} is inexact, and only a map can follow an inexact sum")
            self._whole[tensor.name] = values
        return self._whole[tensor.name]
