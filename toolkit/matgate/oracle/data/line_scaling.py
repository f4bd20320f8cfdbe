"""Scaling a wide call by a power of two for each row or column, so that its results too span their range."""

from matgate.oracle.data.product import Product, ProductInput
from matgate.oracle.data.sparse import Blocks
from matgate.oracle.data.widths import WideSide


class LineScaling:
    def __init__(self, product: Product, lhs: WideSide, rhs: WideSide, addends: list[ProductInput]) -> None:
        self._product = product
        self._lhs = lhs
        self._rhs = rhs
        self._addends = addends
        self._unit = lhs.low_exponent + rhs.low_exponent

    @property
    def calls_for_both_ends(self) -> int:
        return 1 if self._scales_each_line(self._side(turn=0)) else 2

    def _side(self, turn: int) -> WideSide:
        """First that with the wider range, or of equals the one along which a bias runs. Then the other."""
        lhs, rhs = self._lhs, self._rhs
        if rhs.part.is_baked:
            return lhs
        lhs_range, rhs_range = lhs.part.room.binades, rhs.part.room.binades
        lhs_is_first = lhs_range > rhs_range or (lhs_range == rhs_range and self._product.n == 1)
        is_first_pair = turn % 4 < 2
        return lhs if lhs_is_first == is_first_pair else rhs

    def _scales_each_line(self, side: WideSide) -> bool:
        """Else there is only one, or an addend lacks those lines, and the whole call has one scale."""
        product = self._product
        if side is self._rhs:
            return product.n > 1
        return product.lhs.lines > 1 and all(part.lines == product.lhs.lines for part in self._addends)

    def apply(self, blocks: Blocks, turn: int) -> Blocks:
        side, result = self._side(turn), self._product.result
        # Rounding on entry can carry a value, or a term, into the next power of two.
        carry = self._lhs.rounds_on_entry or self._rhs.rounds_on_entry
        lowest = max(side.lowest_scale, result.lowest - self._unit)
        highest = min(side.highest_scale, result.highest - result.bits - self._unit) - carry
        lines = self._product.block_lines(side.part) if self._scales_each_line(side) else 1
        exponents = self._product.stream.spread(lowest, max(highest, lowest), lines, turn)
        factors = 2.0 ** exponents[:, None]
        if side is self._lhs:
            addends = {name: values * factors for name, values in blocks.addends.items()}
            return Blocks(blocks.lhs * factors, blocks.rhs, addends)
        addends = {name: values * factors.T for name, values in blocks.addends.items()}
        return Blocks(blocks.lhs, blocks.rhs * factors, addends)
