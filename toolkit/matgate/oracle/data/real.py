"""Float data with full significands, whose sums round."""

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.sparsity import Sparsity
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype


class RealData:
    """Magnitudes lie in [0.5, 2), so that no term is negligible."""

    def __init__(
        self,
        stream: Stream,
        shape: tuple[int, int, int],
        types: tuple[Element, Element, Element],
        most_terms: int,
    ) -> None:
        k = shape[2]
        self._k = k
        self._types = types
        # The error bound grows as terms squared. With this many it stays below one term.
        self.terms = min(k, int(2 ** (types[2].precision / 3)), most_terms)
        self._sparsity = Sparsity(stream, shape, max(self.terms - 2, 1), dense=[0, k - 1])

    def operand(self, side: str, stream: Stream, batch: int, rows: int) -> Array:
        values = self._draw(stream, self._types[side == "rhs"], batch * rows, self._k)
        values = values.reshape(batch, rows, self._k)
        self._sparsity.apply(side, values)
        return values

    def addend(self, stream: Stream, rows: int, columns: int) -> Array:
        return self._draw(stream, self._types[2], rows, columns)

    def _draw(self, stream: Stream, element: Element, rows: int, length: int) -> Array:
        count = rows + length
        # No more bits than the accumulator has, so that converting to it rounds nothing.
        leading_bit = 2 ** (min(element.precision, self._types[2].precision) - 1)
        significands = (leading_bit + stream.below(leading_bit, count)) / leading_bit
        pool = np.ldexp(significands, -stream.below(2, count)) * stream.signs(count)
        return stream.overlapping_rows(pool.astype(dtype(element)), rows, length)
