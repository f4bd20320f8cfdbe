"""Integer data over the whole range of its types. Wrapping makes every sum exact."""

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype


class IntegerData:
    def __init__(self, k: int, types: tuple[Element, Element, Element], extreme: bool) -> None:
        self._k = k
        self._types = types
        self._extreme = extreme

    def operand(self, side: str, stream: Stream, batch: int, rows: int) -> Array:
        element = self._types[side == "rhs"]
        values = self._draw(stream, element, batch * rows * self._k).reshape(batch, rows, self._k)
        if not self._extreme:
            # Large odd values with the top bit set meet in the first result element. However small the
            # case, that shows a wrong signedness, and a sum that leaves a narrower accumulator.
            first = values[0, 0]
            top = element.bits - 1
            low = (first & (2 ** (top - 2) - 1)) | 1
            first[:] = low | (-(2**top) if element.kind == "signed" else 7 << (top - 2))
        return values

    def addend(self, stream: Stream, rows: int, columns: int) -> Array:
        return self._draw(stream, self._types[2], rows * columns).reshape(rows, columns)

    def _draw(self, stream: Stream, element: Element, count: int) -> Array:
        kind = dtype(element)
        if self._extreme:
            low, high = (-(2**element.precision) if element.kind == "signed" else 0), 2**element.precision - 1
            extremes = np.array(
                [low, low, low + 1, high, high, high - 1, -1 if low else high // 2 + 1, 1], kind
            )
            return extremes.take(stream.bits(count, np.uint8) & 7)
        values = stream.bits(count, kind)
        if element.is_sub_byte:
            values >>= 8 - element.bits
        values += values == 0  # A dropped term must change the sum.
        return values
