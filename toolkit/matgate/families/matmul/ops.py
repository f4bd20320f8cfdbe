"""The products that this family has. A new one is one row."""

from dataclasses import dataclass
from functools import cached_property

MX_BLOCK = 32


@dataclass(frozen=True)
class Op:
    """Each string has one letter for each dimension of a tensor, when it is not transposed."""

    lhs: str
    rhs: str
    result: str
    weight: int = 1  # For exploring.
    is_scaled: bool = False  # Each block of MX_BLOCK values along K has a scale.

    @cached_property
    def sized_dims(self) -> str:
        return "".join(dim for dim in "bmnk" if dim in self.lhs + self.rhs)


OPS = {
    "matmul": Op("mk", "kn", "mn", weight=16),
    "batch_matmul": Op("bmk", "bkn", "bmn", weight=4),
    "linear": Op("bmk", "kn", "bmn", weight=2),  # The batch shares one RHS.
    "matvec": Op("mk", "k", "m"),
    "vecmat": Op("k", "kn", "n"),
    "dot": Op("k", "k", ""),
    "scaled_matmul": Op("mk", "kn", "mn", is_scaled=True),
}
