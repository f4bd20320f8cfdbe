"""Calls whose values use every bit that the accumulator has, so that any lost precision shows.

Each sum has one positive term and one negative one, which may be an addend. Both can then be as wide as the
accumulator, and the sum is still exact. For that one operand, the picker, has one or two values in each line
and is zero elsewhere. Its lines pick different ks.
"""

import math
from collections.abc import Iterator

import numpy as np

from matgate.oracle.data.line_scaling import LineScaling
from matgate.oracle.data.lone_addends import lone_addend_calls
from matgate.oracle.data.product import Call, Product, ProductInput
from matgate.oracle.data.sparse import Blocks, spread_ks
from matgate.oracle.data.stream import Stream
from matgate.oracle.data.widths import WideSide, wide_sides
from matgate.oracle.numbers import Array

_MOST_KS = 24


class WideData:
    def __init__(self, product: Product, free_ks: range, whole_numbers: bool = False) -> None:
        """`whole_numbers` leaves the values unscaled, and leaves room for any mix of their signs."""
        self._product = product
        lhs, rhs = product.lhs, product.rhs
        self._addends = [part for part in product.addends if not part.is_baked]
        self._is_scaled = not (whole_numbers or product.has_baked_addend or product.allowance)
        self._picker = rhs if product.n > lhs.lines and not rhs.is_baked else lhs
        self._picks = 1 if self._addends or len(free_ks) < 2 else 2  # In each line of the picker.

        # Where the two terms may have the same sign, each gets half of the room. So does a baked addend.
        has_two_positive_terms = self._picks == 2 and not self._picker.room.is_signed
        mirrors_addends_alone = product.hides_signs and not product.negatable_operands
        may_share_a_sign = whole_numbers or has_two_positive_terms or mirrors_addends_alone
        self._precision = product.precision - may_share_a_sign - product.has_baked_addend
        self._lhs, self._rhs = wide_sides(product, self._precision, self._picks, not self._is_scaled)
        self._kinds = len(self._lhs.widths)
        self._scaling = LineScaling(product, self._lhs, self._rhs, self._addends)

        wanted = math.ceil(self._kinds / self._picks) * self._picks if rhs.is_baked else _MOST_KS
        count = min(wanted, len(free_ks) - len(free_ks) % self._picks)
        self.ks = list(free_ks[len(free_ks) - count :]) if rhs.is_baked else spread_ks(len(free_ks), count)

    def calls(self, repetition: int) -> Iterator[Call]:
        count = self._call_count()
        for number in range(count):
            yield self.call(turn=repetition * count + number)
        if self._lhs.rounds_on_entry or self._rhs.rounds_on_entry:
            for number in range(count):
                yield self.call(turn=repetition * count + number, with_fractions=True)
        if self._is_scaled:
            yield from lone_addend_calls(self._product, self._addends, repetition)

    def call(self, turn: int, with_fractions: bool = False) -> Call:
        """Fractions are for an operand's cast to the accumulator's type to round away.

        IREE may put that rounding off, as it does for bf16. In a sum of one term that changes nothing.
        """
        product = self._product
        weights_stream = product.weights_stream("wide")
        weights_turn = 0 if product.rhs.is_baked else turn
        kinds = np.arange(len(self.ks))
        if len(self.ks) < self._kinds:  # They take turns.
            kinds += weights_turn
        kinds %= self._kinds
        lhs = self._draw_operand(self._lhs, product.stream, kinds, turn)
        rhs = self._draw_operand(self._rhs, weights_stream, kinds, weights_turn)
        if with_fractions:
            lhs += _fractions(product.stream, self._lhs, kinds, len(lhs))
            rhs += _fractions(product.stream, self._rhs, kinds, len(rhs))
        picker = lhs if self._picker is product.lhs else rhs
        picker *= self._picked(len(picker), turn, 1 if with_fractions else self._picks)

        if product.lhs.room.is_signed and product.rhs.room.is_signed:
            signs = weights_stream.among(product.lhs.room.signs, len(self.ks))
            lhs, rhs = lhs * signs, rhs * signs.conj()
        column_signs = weights_stream.among(product.rhs.room.signs, len(rhs))
        addends = {}
        if self._addends and not with_fractions:
            part = self._addends[turn % len(self._addends)]
            addends[part.name] = self._draw_addend(part, turn) * -column_signs
        blocks = Blocks(lhs, rhs * column_signs[:, None], addends)
        if self._is_scaled:
            blocks = self._scaling.apply(blocks, turn)
        return blocks.as_call(product, self.ks, product.exact_in_units_of(0))

    def _call_count(self) -> int:
        product = self._product
        if product.rhs.is_baked:  # The dense calls leave these ks out, so each row must pick them all.
            for_kinds = len(self.ks) // self._picks
        elif len(self.ks) < self._kinds:
            for_kinds = self._kinds
        else:
            for_kinds = math.ceil(self._kinds / (product.block_lines(self._picker) * self._picks))
        for_both_ends = self._scaling.calls_for_both_ends if self._is_scaled else 1
        return max(for_kinds, for_both_ends, len(self._addends), product.rounds)

    def _picked(self, lines: int, turn: int, picks: int) -> Array:
        """For each line and k of the picker: 1, -1, or 0 where it is not picked."""
        picked = np.zeros((lines, len(self.ks)))
        if self.ks:
            line = np.arange(lines)
            first = (line + turn) * picks % len(self.ks)
            picked[line, first] = 1
            if picks == 2:
                picked[line, first + 1] = -1 if self._picker.room.is_signed else 1
        return picked

    def _draw_operand(self, side: WideSide, stream: Stream, kinds: Array, turn: int) -> Array:
        widths = np.array(side.widths)[kinds]
        values = stream.full_numbers(widths, self._product.block_lines(side.part), len(self.ks))
        if turn < self._kinds:  # With all its bits set, one value shows the loss of any.
            first_positive = slice(0, self._kinds * self._picks, self._picks)
            values[: self._kinds, first_positive] = 2.0 ** widths[first_positive] - 1
        values *= 2.0**side.low_exponent
        values[:, :: self._picks] *= 2.0 ** (side.high_exponent - side.low_exponent)
        return values

    def _draw_addend(self, part: ProductInput, turn: int) -> Array:
        product = self._product
        shape = product.block_lines(part), product.block_lines(product.rhs)
        values = product.stream.full_numbers(self._precision, *shape)
        if values.size > 1 or turn >= self._kinds:  # Two values with all bits set would cancel.
            values[-1, 0] = 2**self._precision - 1
        return values * 2.0 ** (self._lhs.low_exponent + self._rhs.low_exponent)


def _fractions(stream: Stream, side: WideSide, kinds: Array, lines: int) -> Array:
    """Ties on both sides, and values just short of them, for the ks at which the operand is widest."""
    part = side.part
    is_widest = side.rounds_on_entry & (np.array(side.widths)[kinds] == part.room.bits)
    least = 2.0 ** (part.room.bits - part.tensor.element.precision)
    fractions = stream.among(np.array([0.5, -0.5, 0.5 - least, least - 0.5]), lines, len(kinds))
    scaled: Array = fractions * is_widest * 2.0**side.low_exponent
    return scaled
