"""Calls for a result that is narrower than its accumulator: sums at a tie, and just beside one.

A tie is three times an odd number, which has one bit more than the result. A nudge, as small as the
accumulator can hold beside it, shows a result that is rounded twice.
"""

import math
from collections.abc import Iterator

import numpy as np

from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.sparse import Blocks, addend_alone
from matgate.oracle.numbers import Array

# An odd number modulo 4, by the way that three times it rounds.
_DOWN, _UP = 3, 1
# For each row in turn: its odd number, its sign, and its nudge.
_ROWS = np.array(
    [
        *((residue, sign, 0) for sign in (1, -1) for residue in (_DOWN, _UP)),
        *((residue, 1, nudge) for nudge in (1, -1) for residue in (_DOWN, _UP)),
    ]
)
_HIGHEST_UNIT = 12  # It keeps the numbers easy to read.


class TieData:
    def __init__(self, product: Product, free_ks: range) -> None:
        self._product = product
        # An allowance would accept either side of a tie.
        self._applies = product.result.bits < product.acc.precision and not product.allowance
        self.ks = list(free_ks[-2:]) if self._applies else []
        self._tie_bits = product.result.bits + 1
        # A baked addend is a whole number, which moves a sum of halves from one tie to another.
        highest_unit = min(product.result.highest - self._tie_bits - 1, _HIGHEST_UNIT)
        self._unit = -1 if product.has_baked_addend else highest_unit
        self._least = self._unit + self._tie_bits + product.has_baked_addend - product.acc.precision

    def calls(self, repetition: int) -> Iterator[Call]:
        product = self._product
        count = math.ceil(len(_ROWS) / product.lhs.lines) if self.ks else 0
        for number in range(count):
            yield self.call(turn=repetition * count + number)
        if product.rhs.is_baked and len(self.ks) == 2:
            yield self.call(turn=0, nudges_alone=True)
        for addend in product.addends:
            if self._applies and not addend.is_baked:
                yield self._addend_call(addend, is_nudged=False)
                yield self._addend_call(addend, is_nudged=True)

    def call(self, turn: int, nudges_alone: bool = False) -> Call:
        """The dense calls leave the ks of baked weights out, so one call must let the second k count."""
        product = self._product
        lines = product.block_lines(product.lhs)
        residues, signs, nudges = _ROWS[(np.arange(lines) + turn * lines) % len(_ROWS)].T
        lhs_least = max(self._least, product.lhs.room.lowest)
        rhs_least = max(self._least - lhs_least, product.rhs.room.lowest)
        if product.rhs.is_baked:
            rhs_least = 0 if product.has_baked_addend else max(rhs_least, product.result.lowest - self._unit)
        large = self._odd_numbers(residues) * 2.0**self._unit
        terms = [np.zeros(lines), large] if nudges_alone else [large, nudges * 2.0**lhs_least]
        lhs = np.stack(terms[: len(self.ks)], axis=1)
        rhs = np.array([3, 2.0**rhs_least][: len(self.ks)])
        columns = product.block_lines(product.rhs)
        column_signs = product.weights_stream("ties").among(product.rhs.room.signs, columns, 1)
        blocks = Blocks(lhs * signs[:, None], rhs * column_signs, addends={})
        return blocks.as_call(product, self.ks, product.exact_in_units_of(self._least))

    def _addend_call(self, addend: ProductInput, is_nudged: bool) -> Call:
        """The addend is the whole sum. At a tie that rounds down, each of its lower bits decides."""
        product = self._product
        rows, columns = product.block_lines(addend), product.block_lines(product.rhs)
        values = 3 * self._odd_numbers(np.full(rows * columns, _DOWN)) * 2.0**self._unit
        if is_nudged:
            values += 2.0 ** (self._least + np.arange(values.size) % (self._unit - self._least))
        return addend_alone(product, addend, values.reshape(rows, columns))

    def _odd_numbers(self, residues: Array) -> Array:
        """Such that three times each has the bits of a tie."""
        first = 2 ** (self._tie_bits - 1) // 3 + 1
        last = 2**self._tie_bits // 3
        firsts = first + (residues - first) % 4
        numbers: Array = firsts + 4 * self._product.stream.below((last - firsts) // 4 + 1, len(residues))
        return numbers
