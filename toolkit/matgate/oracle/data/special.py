"""NaN, infinities and subnormals, planted in small whole numbers so that no sum depends on its order."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.dense_kinds import small_data
from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype, limits


def special_calls(product: Product, repetition: int) -> Iterator[Call]:
    lhs, rhs = product.lhs, product.rhs
    # A special value can take up the only row or column, and any result would then do for the rest.
    always = [rhs] if rhs.is_baked and product.n > 1 else []
    arguments = [part for part in (lhs, rhs) if not part.is_baked]
    for call in small_data(product).calls(repetition):
        yield _planted(product, call, [*always, *arguments])
        if min(product.m, product.n) == 1:
            yield _planted(product, call, always)


def _planted(product: Product, call: Call, parts: list[ProductInput]) -> Call:
    matrices = {name: values.copy() for name, values in call.matrices.items()}
    for part in parts:
        stream = product.weights_stream("special") if part is product.rhs else product.stream
        subnormal_lines = _plant(stream, matrices[part.name], _specials(product, part))
        for addend in product.addends if subnormal_lines else ():
            by_line = matrices[addend.name] if part is product.lhs else matrices[addend.name].mT
            by_line[:, subnormal_lines] = 0
    return replace(
        call, matrices=matrices, accuracy=replace(call.accuracy, sums_are_exact=False, has_specials=True)
    )


def _specials(product: Product, part: ProductInput) -> list[float]:
    element = part.tensor.element
    if element.is_integer or not product.k:
        return []
    both = element, product.result.element
    specials = [
        value for value in (math.nan, math.inf, -math.inf) if all(_holds(each, value) for each in both)
    ]
    # A subnormal must be all that there is in its sums, so their addends must be free to be zero.
    whole_result = product.batch, product.m, product.n
    can_stand_alone = all(addend.shape == whole_result and not addend.is_baked for addend in product.addends)
    has_subnormals = not element.is_sub_byte and element.carrier is element
    if can_stand_alone and has_subnormals and product.k > 1:
        specials.append(float(limits(element).smallest_subnormal))
    return specials


def _plant(stream: Stream, values: Array, specials: list[float]) -> list[int]:
    """Changes at most half of an operand's lines. Returns those that now hold just one subnormal."""
    _, lines, k = values.shape
    chosen = [specials[index] for index in stream.shuffled(len(specials))][: max(lines // 2, 1)]
    subnormal_lines = []
    for line, special in zip(stream.shuffled(lines), chosen, strict=False):
        # A subnormal times an infinity would depend on flushing, so subnormals keep k = 0 to themselves.
        if math.isfinite(special):
            values[:, line] = 0
            values[:, line, 0] = special
            subnormal_lines.append(int(line))
        else:
            [from_the_end] = stream.below(max(k - 1, 1), 1)
            values[:, line, k - 1 - from_the_end] = special
    return subnormal_lines


def _holds(element: Element, value: float) -> bool:
    return str(float(np.array(value).astype(dtype(element)))) == str(value)
