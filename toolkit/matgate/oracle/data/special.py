"""NaN, infinities and subnormals, planted so that no sum depends on its order."""

import math

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype, limits


def plant_specials(
    stream: Stream, values: Array, element: Element, result: Element, subnormals: bool
) -> list[int]:
    """Changes at most half the rows of an operand held as [batch, rows, k].

    Returns the rows that now hold one subnormal and nothing else.
    """
    _, rows, k = values.shape
    specials = [
        value for value in (math.nan, math.inf, -math.inf) if _holds(element, value) and _holds(result, value)
    ]
    # A subnormal times an infinity would depend on flushing, so subnormals keep k = 0 to themselves.
    if subnormals and not element.is_sub_byte and element.bits != 19 and k > 1:
        specials.append(float(limits(element).smallest_subnormal))
    chosen = [specials[index] for index in stream.shuffled(len(specials))][: max(rows // 2, 1)]
    subnormal_rows = []
    for row, special in zip(stream.shuffled(rows), chosen, strict=False):
        if math.isfinite(special):
            values[:, row] = 0
            values[:, row, 0] = special
            subnormal_rows.append(int(row))
        else:
            values[:, row, k - 1 - stream.below(max(k - 1, 1), 1)[0]] = special
    return subnormal_rows


def _holds(element: Element, value: float) -> bool:
    return str(float(np.array(value).astype(dtype(element)))) == str(value)
