"""The values of one call, and how exactly a result can be told from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from matgate.graphs.graph import Graph
from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import Array, to_bytes


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    sums_are_exact: bool = False  # In the accumulator's type, in any order.
    has_specials: bool = False  # NaN, infinities, or subnormals that hardware may flush to zero.
    rounding_units: float = 0  # A sum may be off by this many rounding units of |A||B| + |C|,
    largest_error: float = math.inf  # but by no more than this.
    # The tolerance is measured with noise, and not derived. `rounding_units` is then for inexact hardware.
    is_measured: bool = False
    may_be_biased: bool = False  # The values are not all ours, so a sum's roundings may all go one way.


@dataclass(frozen=True)
class Inputs:
    graph: Graph
    values: Mapping[str, Array]  # By name, each in its tensor's shape.
    accuracy: Accuracy = field(default_factory=Accuracy)
    share_of_terms: float = 1.0  # That this call and its like reach together. Below 1 if the budget ran out.
    is_extra: bool = False  # Other calls reach its terms, so it can be left out if its values overflow.
    recorded: Mapping[str, "Estimate"] = field(default_factory=dict)  # A file's right results, by name.

    def octets(self, tensor: Tensor) -> Array:
        return to_bytes(self.values[tensor.name], tensor.element)

    def constants(self) -> dict[str, bytes]:
        """Those that a generated function has baked in."""
        return {tensor.name: self.octets(tensor).tobytes() for tensor in self.graph.constants}


class NoBound(Exception):
    """The error of a result has no bound, so a comparison would have no meaning."""


class Estimate(NamedTuple):
    """The right values of a region, and how far from them a right result may lie."""

    values: Array
    error: Array | None = None  # None where it must be exact.
