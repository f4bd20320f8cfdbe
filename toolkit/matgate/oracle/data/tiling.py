"""Large tensors from few random values. Copying is many times quicker than drawing and converting."""

import math
from collections.abc import Callable

import numpy as np

from matgate.oracle.data.product import ProductInput
from matgate.oracle.numbers import Array, dtype

_MOST_STEPS = 4099  # A pool repeats after so many steps. A prime, so that no tile size divides it.


def overlapping_lines(
    part: ProductInput, draw: Callable[[int], Array], step: int = 1, odd_factor: int = 1
) -> Array:
    """Each line is cut from a pool, `step` further on than the last. `draw` gives a pool of some length.

    What the pool's places have in common with a period of `step`, all lines have at the same k.
    Odd lines have a pool of their own, which is multiplied by `odd_factor`.
    """
    length = part.shape[2]
    if not length:
        return part.zeros()
    values = np.empty((part.lines, length), dtype(part.tensor.element))
    for parity, factor in enumerate((1, odd_factor)[: part.lines]):
        lines = values[parity::2]
        steps = len(lines) - 1 + math.ceil(length / step)
        pool = part.room.store(part.room.cut_to_fit(draw(step * min(steps, _MOST_STEPS)) * factor))
        if steps > _MOST_STEPS:
            pool = np.tile(pool, math.ceil(steps / _MOST_STEPS))
        size = pool.itemsize
        lines[...] = np.ndarray(lines.shape, pool.dtype, pool.view(np.uint8), strides=(step * size, size))
    return values.reshape(part.shape)


def repeated(block: Array, rows: int, columns: int) -> Array:
    """A matrix of this size, whose corner the block is."""
    if not block.size:
        return np.zeros((rows, columns), block.dtype)
    block_rows, block_columns = block.shape
    if block_rows < rows or block_columns < columns:
        block = np.tile(block, (math.ceil(rows / block_rows), math.ceil(columns / block_columns)))
    return block[:rows, :columns]
