"""Calls in which an addend is the whole sum, where the operands cannot follow it over its range."""

import math
from collections.abc import Iterator

from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.sparse import addend_alone


def lone_addend_calls(product: Product, addends: list[ProductInput], repetition: int) -> Iterator[Call]:
    arguments = [part for part in (product.lhs, product.rhs) if not part.is_baked]
    if not addends or max(part.room.binades for part in arguments) >= product.result.binades:
        return
    for number in range(max(len(addends), product.rounds)):
        yield _call(product, addends[number % len(addends)], turn=repetition + number)


def _call(product: Product, addend: ProductInput, turn: int) -> Call:
    stream, result = product.stream, product.result
    shape = product.block_lines(addend), product.block_lines(product.rhs)
    exponents = stream.spread(result.lowest, result.highest - 1, math.prod(shape), turn).reshape(shape)
    significands = stream.full_numbers(result.bits, *shape) / 2 ** (result.bits - 1)
    signs = stream.among(addend.room.signs, *shape)
    return addend_alone(product, addend, signs * significands * 2.0**exponents)
