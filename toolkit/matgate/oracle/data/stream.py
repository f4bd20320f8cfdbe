"""Random numbers that are the same on every machine.

NumPy keeps a bit generator's raw stream stable across releases, but not its distributions.
"""

import numpy as np
from numpy.typing import DTypeLike

from matgate.oracle.numbers import Array


class Stream:
    def __init__(self, seed: int, purpose: str) -> None:
        self._generator = np.random.PCG64([seed, int.from_bytes(purpose.encode())])

    def bits(self, count: int, dtype: DTypeLike = np.int64) -> Array:
        """Integers over the whole range of `dtype`."""
        words = -(-count * np.dtype(dtype).itemsize // 8)
        return self._generator.random_raw(words).view(dtype)[:count]

    def below(self, limit: int | Array, count: int) -> Array:
        values: Array = self.bits(count) % limit
        return values

    def signs(self, count: int) -> Array:
        return (self.bits(count, np.int8) >> 7) | 1

    def shuffled(self, count: int) -> Array:
        return self.bits(count).argsort(kind="stable")

    def overlapping_rows(self, pool: Array, rows: int, length: int, step: int = 1) -> Array:
        """Rows cut from a pool of `rows * step + length` values, each from a different place.

        Copying is many times quicker than drawing and converting each element.
        """
        strides = (step * pool.itemsize, pool.itemsize)
        bits = pool.view(f"u{pool.itemsize}")
        windows: Array = np.ndarray((rows, length), bits.dtype, bits, strides=strides)
        return windows[self.shuffled(rows)].view(pool.dtype)
