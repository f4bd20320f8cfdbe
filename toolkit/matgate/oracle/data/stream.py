"""Random numbers that are the same on every machine.

NumPy keeps a bit generator's raw stream stable across releases, but not its distributions.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from matgate.oracle.numbers import Array


class Stream:
    def __init__(self, seed: int, purpose: str) -> None:
        self._generator = np.random.PCG64([seed, int.from_bytes(purpose.encode())])

    def bits(self, *shape: int, dtype: DTypeLike = np.int64) -> Array:
        """Integers over the whole range of `dtype`."""
        count = math.prod(shape)
        words = math.ceil(count * np.dtype(dtype).itemsize / 8)
        return self._generator.random_raw(words).view(dtype)[:count].reshape(shape)

    def below(self, limit: int | Array, *shape: int) -> Array:
        values: Array = self.bits(*shape) % limit
        return values

    def among(self, options: Array, *shape: int) -> Array:
        chosen: Array = options[self.below(options.size, *shape)]
        return chosen

    def full_numbers(self, widths: Array | int, *shape: int) -> Array:
        """Whole numbers that need their first and their last bit, as doubles."""
        leading_bit = 1 << (np.asarray(widths) - 1)
        numbers: Array = (self.bits(*shape) & (leading_bit - 1)) | leading_bit | 1
        return numbers.astype(np.float64)

    def shuffled(self, count: int) -> Array:
        return self.bits(count).argsort(kind="stable")

    def spread(self, lowest: int, highest: int, count: int, turn: int) -> Array:
        """Whole numbers of this range. The first two are its ends, and `turn` says which comes first."""
        values = lowest + self.below(highest - lowest + 1, count)
        ends = (highest, lowest) if turn % 2 else (lowest, highest)
        values[:2] = ends[:count]
        return values
