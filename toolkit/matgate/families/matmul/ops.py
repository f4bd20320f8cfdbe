"""The products that this family has. A new one is one row."""

from dataclasses import dataclass
from functools import cached_property

MX_BLOCK = 32


@dataclass(frozen=True)
class MatmulOp:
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
    "matmul": MatmulOp("mk", "kn", "mn", weight=16),
    "batch_matmul": MatmulOp("bmk", "bkn", "bmn", weight=4),
    "linear": MatmulOp("bmk", "kn", "bmn", weight=2),  # The batch shares one RHS.
    "matvec": MatmulOp("mk", "k", "m"),
    "vecmat": MatmulOp("k", "kn", "n"),
    "dot": MatmulOp("k", "k", ""),
    "scaled_matmul": MatmulOp("mk", "kn", "mn", is_scaled=True),
}
