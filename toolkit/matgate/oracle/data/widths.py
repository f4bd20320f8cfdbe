"""How the two factors of a wide term share the accumulator's bits."""

from dataclasses import dataclass

from matgate.oracle.data.product import Product, ProductInput


@dataclass(frozen=True)
class WideSide:
    """One operand's values: whole numbers of some width, times a power of two."""

    part: ProductInput
    widths: list[int]  # For each kind of term.
    high_exponent: int  # In a positive term.
    low_exponent: int  # In a negative one.

    @property
    def rounds_on_entry(self) -> bool:
        element = self.part.tensor.element
        is_too_wide = element.kind == "float" and element.precision > self.part.room.bits
        return is_too_wide and max(self.widths) == self.part.room.bits and not self.part.is_baked

    @property
    def lowest_scale(self) -> int:
        """The least exponent that all its values can be scaled by."""
        room = self.part.room
        leading_bit = 0 if room.has_grid else min(self.widths) - 1
        return room.lowest - self.low_exponent - leading_bit

    @property
    def highest_scale(self) -> int:
        return self.part.room.highest - self.high_exponent - max(self.widths)


def wide_sides(product: Product, precision: int, terms: int, whole_numbers: bool) -> list[WideSide]:
    """The LHS and the RHS, for sums of one or two terms."""
    parts = product.lhs, product.rhs
    lhs_bits, rhs_bits = (part.room.whole_bits if whole_numbers else part.room.bits for part in parts)
    kinds = _kinds_of_term(lhs_bits, rhs_bits, precision)
    # Where products are narrow, the positive one moves up and the other down, to fill the sum.
    gap = max(precision - lhs_bits - rhs_bits, 0) if terms == 2 else 0
    sides = []
    for part, widths in zip(parts, zip(*kinds, strict=True), strict=True):
        headroom = part.room.highest - max(widths)
        start = min(headroom, 0)
        raised = min(gap, headroom - start)
        lowered = 0 if whole_numbers else min(gap - raised, start - part.room.lowest)
        gap -= raised + lowered
        sides.append(WideSide(part, list(widths), start + raised, start - lowered))
    return sides


def _kinds_of_term(lhs_bits: int, rhs_bits: int, precision: int) -> list[tuple[int, int]]:
    """Both operands whole, if their product fits. Else half of each, and each as wide as it can be."""
    if lhs_bits + rhs_bits <= precision:
        return [(lhs_bits, rhs_bits)]

    def fitting(bits: int, most: int) -> int:
        return max(min(bits, most), 1)  # A width of 1 is the number 1, which makes no product wider.

    half = fitting(max(precision // 2, precision - rhs_bits), lhs_bits)
    widest_lhs = fitting(precision, lhs_bits)
    widest_rhs = fitting(precision, rhs_bits)
    return [
        (half, fitting(precision - half, rhs_bits)),
        (widest_lhs, fitting(precision - widest_lhs, rhs_bits)),
        (fitting(precision - widest_rhs, lhs_bits), widest_rhs),
    ]
