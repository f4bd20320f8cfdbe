"""A common way for a sum to be wrong: it lacks one term, or its last few."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from matgate.graphs.steps import Contraction
from matgate.graphs.tensor import Tensor
from matgate.oracle.inputs import Inputs
from matgate.oracle.layout import take
from matgate.oracle.numbers import in_double


class LostTerms(NamedTuple):
    dim: str
    first: int
    last: int

    @property
    def in_words(self) -> str:
        which = (
            f"term k = {self.first}" if self.first == self.last else f"terms k = {self.first} to {self.last}"
        )
        return f"Its value is what the sum would be without the {which}."


def find_lost_terms(
    inputs: Inputs, tensor: Tensor, place: Mapping[str, int], actual: np.generic
) -> LostTerms | None:
    """For an element of a plain product of inputs. None if that is not how it is wrong."""
    step = inputs.graph.producers.get(tensor.name)
    if not isinstance(step, Contraction) or step.windows or step.scales or step.result.dims != tensor.dims:
        return None
    has_real_inputs = all(
        each.name in inputs.values and each.element.kind != "complex" for each in step.inputs
    )
    if len(step.groups.summed) != 1 or not has_real_inputs:
        return None
    region = {dim: slice(index, index + 1) for dim, index in place.items()}
    lhs, rhs, *start = (
        in_double(take(inputs.values[each.name], each.dims, region)).ravel() for each in step.inputs
    )
    with np.errstate(all="ignore"):
        terms = lhs * rhs
        lacking = terms.sum() + np.sum(start) - float(actual.item())
        tails = np.flatnonzero(np.cumsum(terms[::-1])[::-1] == lacking)
    singles = np.flatnonzero(terms == lacking)
    [dim] = step.groups.summed
    if not lacking or not np.isfinite(lacking) or terms.size < 2:
        return None
    if singles.size == 1:
        return LostTerms(dim, int(singles[0]), int(singles[0]))
    return LostTerms(dim, int(tails[-1]), terms.size - 1) if tails.size and tails[-1] else None
