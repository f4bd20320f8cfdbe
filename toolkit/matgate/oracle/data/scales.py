"""The scales of an MX product: one power of two for each line and block."""

import numpy as np

from matgate.oracle.data.product import SCALE_STEPS, Product, ProductInput
from matgate.oracle.data.stream import Stream
from matgate.oracle.data.tiling import repeated
from matgate.oracle.numbers import Array

_WIDEST = 100  # Of a block's exponents. A scaled operand must still be a normal f32.
_BLOCK_SIDE = 251


def draw_scales(product: Product, spans_range: bool, turn: int) -> dict[str, Array]:
    """With `spans_range`, each block scales the LHS by 2**e and the RHS by 2**-e."""
    if not product.scales:
        return {}
    lhs, rhs = product.scales
    stream = product.weights_stream("scales")
    widest = _WIDEST if spans_range else 0
    blocks = min(lhs.shape[2], _BLOCK_SIDE)
    exponents = stream.spread(-widest, widest, blocks, 0 if rhs.is_baked else turn)
    return {
        rhs.name: _draw(product, rhs, stream, -exponents),
        lhs.name: _draw(product, lhs, product.stream, exponents),
    }


def _draw(product: Product, part: ProductInput, stream: Stream, exponents: Array) -> Array:
    lines = min(part.lines, _BLOCK_SIDE)
    steps = np.zeros((lines, exponents.size), int)
    if product.scale_bits:  # No line has the scale of the one before it.
        steps = (1 + stream.below(SCALE_STEPS - 1, *steps.shape)).cumsum(axis=0) % SCALE_STEPS
    block = part.room.store(2.0 ** (exponents + steps))
    return repeated(block, part.lines, part.shape[2]).reshape(part.shape)
