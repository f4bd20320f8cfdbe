"""Evaluating any graph, from the very values that IREE gets. It needs NumPy alone.

A result is asked for a region at a time. Contractions and maps compute just that region, so the memory stays
bounded. What other steps read, and the operands of a contraction, are computed whole and kept.
"""

from collections.abc import Mapping

import numpy as np

from matgate.graphs.steps import REARRANGEMENTS, Contraction, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor
from matgate.oracle.arithmetic import Arithmetic, BoundedArithmetic
from matgate.oracle.inputs import Estimate, Inputs, NoBound
from matgate.oracle.layout import Region, take
from matgate.oracle.maps import evaluate_map
from matgate.oracle.numbers import Array, widened


class Evaluator:
    def __init__(
        self, inputs: Inputs, arithmetic: Arithmetic | None = None, known: Mapping[str, Array] | None = None
    ) -> None:
        """`known` has tensors that need not be computed again."""
        self.inputs = inputs
        self._arithmetic = arithmetic or BoundedArithmetic(inputs.accuracy)
        self._whole = {**inputs.values, **(known or {})}

    def estimate(self, tensor: Tensor, region: Region) -> Estimate:
        with np.errstate(all="ignore"):
            return self._estimate(tensor, region, {})

    def look_closer(self, wrong: Array | None = None) -> bool:
        """A derived bound is final."""
        return False

    def everything(self) -> dict[str, Array]:
        """Each tensor whole, by its name."""
        with np.errstate(all="ignore"):
            for step in self.inputs.graph.steps:
                self._whole_values(step.result)
        return self._whole

    def _estimate(self, tensor: Tensor, region: Region, known: dict[str, Estimate]) -> Estimate:
        """`known` has this region of the tensors that were met so far, since one may be used twice."""
        if tensor.name not in known:
            known[tensor.name] = self._compute(tensor, region, known)
        return known[tensor.name]

    def _compute(self, tensor: Tensor, region: Region, known: dict[str, Estimate]) -> Estimate:
        step = None if tensor.name in self._whole else self.inputs.graph.producers[tensor.name]
        match step:
            case Contraction() | Map() if region and step.result.dims != tensor.dims:
                self._whole_values(tensor)  # The step would not know the region's names.
            case Contraction():
                factors = [self._whole_values(factor) for factor in step.factors]
                start = self._estimate(step.start, region, known) if step.start else None
                return self._arithmetic.contract(step, region, factors, start)
            case Map():
                operands = {each.name: self._estimate(each, region, known) for each in step.inputs}
                return evaluate_map(step, region, operands, self._arithmetic.apply)
            case Reduction():
                self._whole[tensor.name] = self._arithmetic.reduce(step, self._computable(step.operand))
            case Rearrangement():
                sources = map(self._computable, step.inputs)
                self._whole[tensor.name] = REARRANGEMENTS[step.op](
                    np, tensor.shape, *sources, **step.parameters
                )
        stored = take(self._whole[tensor.name], tensor.dims, region)
        return Estimate(widened(stored, tensor.element))

    def _computable(self, tensor: Tensor) -> Array:
        return widened(self._whole_values(tensor), tensor.element)

    def _whole_values(self, tensor: Tensor) -> Array:
        if tensor.name not in self._whole:
            values, error = self._estimate(tensor, {}, {})
            if error is not None:
                raise NoBound(f"{tensor.name} is inexact, and a bound can be derived only through maps")
            self._whole[tensor.name] = values
        return self._whole[tensor.name]
