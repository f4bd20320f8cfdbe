"""Whether a case's measured tolerances could have told a wrong result from the right one."""

from dataclasses import replace

import numpy as np

from matgate.graphs.steps import Contraction
from matgate.oracle.compare import mark_wrong
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Estimate
from matgate.oracle.layout import Region, take
from matgate.oracle.noise import NoisyArithmetic
from matgate.oracle.numbers import Array, rounded_to
from matgate.oracle.spread import MeasuredReference

_ZEROS = "a result of zeros"
_WITHOUT_LAST_TERM = "a result that lacks its last term"


class Teeth:
    """Tries two wrong results on each call, until one call has refused them."""

    def __init__(self) -> None:
        self._refused: set[tuple[str, str]] = set()
        self._accepted: set[tuple[str, str]] = set()

    def try_on(self, reference: MeasuredReference) -> None:
        graph = reference.inputs.graph
        for probe in _ZEROS, _WITHOUT_LAST_TERM:
            open_results = [tensor for tensor in graph.results if (probe, tensor.name) not in self._refused]
            spoilt = _without_last_terms(reference) if open_results and probe == _WITHOUT_LAST_TERM else {}
            for tensor in open_results:
                wrong = spoilt.get(tensor.name, np.zeros(tensor.shape))
                right = reference.computed[tensor.name]
                with np.errstate(all="ignore"):
                    stored = rounded_to(tensor.element, wrong)
                if np.array_equal(wrong, right, equal_nan=True):  # As where that term is padding.
                    continue
                reference.settle()
                is_refused = mark_wrong(reference, tensor, stored) is not None
                (self._refused if is_refused else self._accepted).add((probe, tensor.name))

    @property
    def complaint(self) -> str | None:
        unrefused = sorted(self._accepted - self._refused)
        return f"the tolerance of every call would accept {unrefused[0][0]}" if unrefused else None


class _WithoutLastTerms(NoisyArithmetic):
    def contract(
        self, step: Contraction, region: Region, factors: list[Array], start: Estimate | None
    ) -> Estimate:
        lhs, rhs = factors
        shortened = rhs.copy()
        take(shortened, step.rhs.dims, dict.fromkeys(step.groups.summed, slice(-1, None)))[...] = 0
        return super().contract(step, region, [lhs, shortened], start)


def _without_last_terms(reference: MeasuredReference) -> dict[str, Array]:
    roundings = replace(reference.roundings, inexact=set(), steady_sums={})
    return Evaluator(reference.inputs, _WithoutLastTerms(reference.inputs, roundings)).everything()
