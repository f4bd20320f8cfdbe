"""Calls in which every term counts: no value is zero, and all terms are of about one size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.stream import Stream
from matgate.oracle.data.tiling import overlapping_lines
from matgate.oracle.data.windows import plan_windows
from matgate.oracle.inputs import Accuracy
from matgate.oracle.numbers import Array

_PERIOD = 17  # The exponents repeat after so many ks.
_FEW_BITS = 4
_FEW_TERMS = 16
_CHEAP_ELEMENTS = 30_000
_WIDE_ADDEND_DISTANCE = 7


@dataclass(frozen=True)
class DenseSide:
    """The values of one tensor: a significand in [1, 2) of so many bits, times 2 to a power."""

    part: ProductInput
    bits: int
    is_doubled: bool = False  # In its odd lines, so that no value is the same as in the line beside it.

    @property
    def exponents(self) -> range:
        return range(self.part.room.lowest, self.part.room.top + 1 - self.is_doubled)

    def draw(self, stream: Stream, exponents: Array) -> Array:
        """`exponents` are those of the first ks, and repeat."""
        pool = partial(self._pool, stream, 2.0 ** (exponents - (self.bits - 1)))
        return overlapping_lines(self.part, pool, step=exponents.size, odd_factor=1 + self.is_doubled)

    def _pool(self, stream: Stream, units: Array, length: int) -> Array:
        if self.part.tensor.element.kind == "complex":
            real = self._real_pool(stream, units, length)
            imaginary = self._real_pool(stream, units, length)
            return np.asarray(real + 1j * imaginary)
        return self._real_pool(stream, units, length)

    def _real_pool(self, stream: Stream, units: Array, length: int) -> Array:
        random = stream.bits(length // units.size, units.size)
        leading_bit = 2 ** (self.bits - 1)
        values = ((random & (leading_bit - 1)) | leading_bit) * units
        signed: Array = np.copysign(values, random) if self.part.room.is_signed else values
        return signed.reshape(-1)


@dataclass(frozen=True)
class DenseData:
    product: Product
    lhs: DenseSide
    rhs: DenseSide
    addends: list[DenseSide]
    lhs_exponents: range
    level: int  # The sum of the two operands' exponents, which is the same at every k.
    addend_exponent: int
    most_terms: int  # In one sum.
    accuracy: Accuracy
    widest_addend_bits: int = 0  # For some elements of a baked one.
    is_thorough: bool = False  # It takes extra rounds.

    def calls(self, repetition: int) -> Iterator[Call]:
        product = self.product
        windows = plan_windows(product, self.most_terms)
        rounds = math.ceil(product.rounds / windows.count) + self._extra_rounds()
        for round_number in range(rounds):
            stream = product.weights_stream("dense")
            turn = 0 if product.rhs.is_baked else repetition + round_number
            lowest, highest = self.lhs_exponents[0], self.lhs_exponents[-1]
            exponents = stream.spread(lowest, highest, min(max(product.k, 1), _PERIOD), turn)
            rhs = self.rhs.draw(stream, self.level - exponents)
            for number in range(windows.calls):
                matrices = {product.lhs.name: self.lhs.draw(product.stream, exponents), product.rhs.name: rhs}
                windows.keep_one(matrices[product.lhs.name], number)
                for addend in self.addends:
                    matrices[addend.part.name] = self._draw_addend(addend)
                yield Call(matrices, self.accuracy, windows.share)

    def _extra_rounds(self) -> int:
        """Against bad luck, where they cost little."""
        product = self.product
        if not self.is_thorough or product.elements > _CHEAP_ELEMENTS:
            return 0
        # Among few values, a misread one is often the same as the right one.
        if min(self.lhs.bits, self.rhs.bits) < _FEW_BITS:
            return 2
        # An operand's last bits show only in a sum that happens to be small, and a vector meets few sums.
        fills_result = max(product.lhs.room.bits, product.rhs.room.bits) >= product.result.bits
        return 1 if fills_result and min(product.m, product.n) <= 2 and product.k >= _FEW_TERMS else 0

    def _draw_addend(self, addend: DenseSide) -> Array:
        stream = self.product.stream
        values = addend.draw(stream, np.array([self.addend_exponent]))
        if addend.part.is_baked and self.widest_addend_bits > addend.bits:
            # No other call can give it wide values. Too many of them would drown the terms.
            extra_bits = self.widest_addend_bits - addend.bits
            widened = replace(addend, bits=self.widest_addend_bits)
            wide = widened.draw(stream, np.array([self.addend_exponent + extra_bits]))
            values.reshape(-1)[1::_WIDE_ADDEND_DISTANCE] = wide.reshape(-1)[1::_WIDE_ADDEND_DISTANCE]
        return values
