"""Calls for an integer accumulator. Its sums wrap, so any values give an exact result."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.stream import Stream
from matgate.oracle.data.tiling import overlapping_lines
from matgate.oracle.numbers import Array, dtype

_NEAR = 16  # So many values beside a limit are close enough for any large term to cross it.


def integer_calls(product: Product, repetition: int) -> Iterator[Call]:
    for number in range(product.rounds):
        yield _random_call(product, turn=repetition + number)
        yield _large_call(product, is_upward=(repetition + number) % 2 == 0)


def extreme_integer_calls(product: Product) -> Iterator[Call]:
    for _ in range(product.rounds):
        matrices = {part.name: _extremes(product.stream, part) for part in product.parts}
        for addend in product.addends if product.hides_beyond_mirroring else ():
            _keep_sums_in_sight(product, matrices[addend.name].reshape(-1))
        yield Call(matrices)
    if product.rounds > 1:  # Products of extremes often wrap to zero, and few sums could all be that.
        yield from integer_calls(product, repetition=0)


def _random_call(product: Product, turn: int) -> Call:
    """Operands of their whole range but 0. Every other addend lies at a limit, on either side."""
    stream = product.stream
    matrices = {part.name: _not_zero(stream, part) for part in product.parts}
    if product.rhs.is_baked and product.n > 1:  # The large calls must make do with these weights.
        matrices[product.rhs.name][:, 0] = product.rhs.tensor.element.integer_limits[1]
    for addend in product.addends:
        if product.hides_beyond_mirroring:
            _keep_sums_in_sight(product, matrices[addend.name].reshape(-1))
            continue
        at_limits = matrices[addend.name].reshape(-1)[turn % 2 :: 2]
        low, high = addend.tensor.element.integer_limits
        at_limits[...] = np.where(at_limits < 0, low + at_limits % _NEAR, high - at_limits % _NEAR)
    return Call(matrices)


def _keep_sums_in_sight(product: Product, addend: Array) -> None:
    """For a baked addend under relu, where no sum is negative. Most get room to grow without wrapping."""
    addend[...] = np.abs(addend >> 2)
    # Some put zero, and some the limit, between a random call's sum and a large call's.
    lhs, rhs = product.lhs.tensor.element, product.rhs.tensor.element
    largest_sum = product.k * 2 ** (lhs.precision + rhs.precision)
    limit = 2**product.acc.precision
    between = min(largest_sum * 3 // 8, limit - 1)
    addend[0::7] = -between
    addend[1::7] = limit - 1 - between


def _large_call(product: Product, is_upward: bool) -> Call:
    """All terms are large and of one sign, so the sums wrap if they can. No odd product wraps to zero."""
    lhs, rhs = product.lhs, product.rhs
    # A negative value also shows whether its sign is extended.
    lhs_is_negative = lhs.room.is_signed and (rhs.room.is_signed or not is_upward)
    rhs_is_negative = rhs.room.is_signed and lhs_is_negative == is_upward
    goes_down = lhs_is_negative != rhs_is_negative

    def near_limit(part: ProductInput, is_negative: bool, spread: int) -> Array:
        return overlapping_lines(part, partial(_odd_near_limit, product.stream, part, is_negative, spread))

    matrices = {}
    for part, is_negative in (lhs, lhs_is_negative), (rhs, rhs_is_negative):
        _, high = part.tensor.element.integer_limits
        matrices[part.name] = near_limit(part, is_negative, spread=max(high // 16, 1))
    for part in product.addends:
        matrices[part.name] = near_limit(part, goes_down, spread=_NEAR)
    return Call(matrices)


def _odd_near_limit(stream: Stream, part: ProductInput, is_negative: bool, spread: int, count: int) -> Array:
    kind = dtype(part.tensor.element)
    _, high = part.tensor.element.integer_limits
    magnitudes: Array = kind.type(high) - 2 * stream.below(spread, count).astype(kind)
    return -magnitudes if is_negative else magnitudes


def _not_zero(stream: Stream, part: ProductInput) -> Array:
    element = part.tensor.element
    values = stream.bits(*part.shape, dtype=dtype(element))
    if element.is_sub_byte:
        values >>= 8 - element.bits
    values += values == 0
    return values


def _extremes(stream: Stream, part: ProductInput) -> Array:
    element = part.tensor.element
    low, high = element.integer_limits
    top_bit_set = -1 if low else high // 2 + 1
    low = low or 1  # Baked weights of 0 would make every call alike.
    extremes = np.array([low, low, low + 1, high, high, high - 1, top_bit_set, 1], dtype(element))
    return extremes.take(stream.bits(*part.shape, dtype=np.uint8) & 7)
