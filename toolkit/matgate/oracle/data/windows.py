"""Splitting a sum that is too long for one call among several, and the budget for those calls."""

import math
from dataclasses import dataclass

from matgate.oracle.data.product import Product
from matgate.oracle.numbers import Array

MOST_CALLS = 1024
MOST_TERMS = 2**38  # In all the calls of one case together.
MOST_ELEMENTS = 2**30


@dataclass(frozen=True)
class Windows:
    """K in stretches of one length. In a call, each row of the LHS is zero outside one of them."""

    length: int
    count: int
    calls: int  # As many as there are windows, unless the budget is too small.

    @property
    def share(self) -> float:
        return self.calls / self.count

    def keep_one(self, lhs: Array, call: int) -> None:
        """Neighbouring rows get neighbouring windows. The first and the last call are at the ends of K."""
        if self.count == 1:
            return
        first = call * (self.count - 1) // max(self.calls - 1, 1)
        rows = lhs.reshape(-1, lhs.shape[-1]).view(f"u{lhs.itemsize}")
        for row in range(min(self.count, len(rows))):
            start = (first + row) % self.count * self.length
            rows[row :: self.count, :start] = 0
            rows[row :: self.count, start + self.length :] = 0


def plan_windows(product: Product, most_terms: int) -> Windows:
    count = max(math.ceil(product.k / most_terms), 1)
    terms = product.batch * product.m * product.n * product.k
    affordable = min(MOST_CALLS, MOST_TERMS // max(terms, 1), MOST_ELEMENTS // product.elements)
    return Windows(math.ceil(product.k / count), count, calls=min(count, max(affordable, 1)))
