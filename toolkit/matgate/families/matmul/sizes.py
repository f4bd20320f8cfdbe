"""Random sizes for exploring, most of them around the edges of tiles."""

import math
import random
from collections.abc import Mapping

from matgate.families.matmul.axes import Shape
from matgate.families.matmul.ops import MX_BLOCK, MatmulOp
from matgate.families.sizes import draw_size
from matgate.families.types import Types

_BATCHES = (1, 2, 3, 5)
_MOST_PRODUCTS = 2_000_000


def draw_shape(chance: random.Random, op: MatmulOp, types: Types, fixed: Mapping[str, int]) -> Shape:
    """`fixed` has the sizes that are not to be drawn, from a shape that was drawn before."""
    step = 2 if types.lhs.is_packed or types.rhs.is_packed else 1  # Packed rows must fill whole bytes.
    steps = {"m": step, "n": step, "k": MX_BLOCK if op.is_scaled else step}
    while True:
        sizes = dict.fromkeys(Shape._fields, 1) | dict(fixed)
        for dim in Shape._fields:
            if dim in op.sized_dims and dim not in fixed:
                sizes[dim] = math.ceil(draw_size(chance) / steps[dim]) * steps[dim]
        if math.prod(sizes.values()) <= _MOST_PRODUCTS:
            return Shape(**sizes)


def draw_batch(chance: random.Random) -> str:
    return str(chance.choice(_BATCHES))
