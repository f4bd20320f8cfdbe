"""The widths and exponents of dense calls, for each kind of data."""

from matgate.oracle.data.dense import DenseData, DenseSide
from matgate.oracle.data.product import Product, ProductInput
from matgate.oracle.inputs import Accuracy

_SMALL_BITS = 3
_ADDEND_SHARE_BITS = 3  # An addend takes at most an eighth of a sum's room.
_ROOM_FOR_DOUBLING = 7  # Bits of precision.


def exact_data(product: Product) -> DenseData:
    """Each k scales the LHS by 2**e and the RHS by 2**-e, over all the range that both have."""
    # Narrow terms leave the bits of a sum to a baked addend, which no other call can widen.
    most_bits = _SMALL_BITS if product.has_baked_addend else product.precision
    lhs_most, rhs_most = (min(part.room.bits, most_bits) for part in (product.lhs, product.rhs))
    lhs_bits, rhs_bits, most_terms = _widths(product, lhs_most, rhs_most)
    lhs = DenseSide(product.lhs, lhs_bits, _can_double(product, product.lhs))
    rhs = DenseSide(product.rhs, rhs_bits, _can_double(product, product.rhs))
    fraction_bits = lhs_bits + rhs_bits - 2
    unit = _choose_unit(product, lhs, rhs)
    level = unit + fraction_bits
    first = max(lhs.exponents[0], level - rhs.exponents[-1])
    last = min(lhs.exponents[-1], level - rhs.exponents[0])

    # An addend is a whole number of every line's units. Other calls share a baked one, and count in ones.
    addend_unit = unit + lhs.is_doubled + rhs.is_doubled
    if product.has_baked_addend:
        addend_unit = max(addend_unit, 0)
    widest_addend_bits = unit + product.precision - _ADDEND_SHARE_BITS - addend_unit
    addend_bits = max(min(widest_addend_bits, fraction_bits), 1)
    return DenseData(
        product,
        lhs,
        rhs,
        addends=[DenseSide(part, addend_bits) for part in product.addends],
        lhs_exponents=range(first, last + 1),
        level=level,
        addend_exponent=addend_unit + addend_bits - 1,
        most_terms=most_terms,
        accuracy=product.exact_in_units_of(unit),
        widest_addend_bits=widest_addend_bits,
        is_thorough=True,
    )


def _can_double(product: Product, part: ProductInput) -> bool:
    addends_fit = product.precision >= _ROOM_FOR_DOUBLING or not product.addends
    return part.lines > 1 and addends_fit and not product.allowance


def _choose_unit(product: Product, lhs: DenseSide, rhs: DenseSide) -> int:
    """The exponent of a term's last bit."""
    # With terms in the middle of both ranges, each operand reaches its ends as the other does.
    middle = (lhs.exponents[0] + lhs.exponents[-1] + rhs.exponents[0] + rhs.exponents[-1]) // 2
    wanted = middle - (lhs.bits + rhs.bits - 2)
    lowest = product.result.lowest
    highest = product.result.highest - product.result.bits - lhs.is_doubled - rhs.is_doubled
    if product.has_baked_addend:  # A whole number must fit in the addend's share.
        lowest, highest = max(lowest, _ADDEND_SHARE_BITS - product.precision), 0
    return max(min(wanted, highest), lowest)


def small_data(product: Product) -> DenseData:
    """Whole numbers of one digit."""
    lhs_most, rhs_most = (min(part.room.whole_bits, _SMALL_BITS) for part in (product.lhs, product.rhs))
    lhs_bits, rhs_bits, most_terms = _widths(product, lhs_most, rhs_most)
    addend_bits = max(min(product.precision - _ADDEND_SHARE_BITS, _SMALL_BITS), 1)
    return DenseData(
        product,
        DenseSide(product.lhs, lhs_bits),
        DenseSide(product.rhs, rhs_bits),
        addends=[DenseSide(part, addend_bits) for part in product.addends],
        lhs_exponents=range(lhs_bits - 1, lhs_bits),
        level=lhs_bits + rhs_bits - 2,
        addend_exponent=addend_bits - 1,
        most_terms=most_terms,
        accuracy=product.exact_in_units_of(0),
    )


def real_data(product: Product) -> DenseData:
    """Full significands, whose sums round. Magnitudes lie in [0.5, 4), so that no term is negligible."""
    # The error bound grows as the terms squared. With this many it stays below one term.
    most_terms = min(int(2 ** (product.acc.precision / 3)), 2 ** max(product.result.highest - 10, 1))
    rounding_units = min(product.k, most_terms) + 3
    if product.acc.kind == "complex":
        rounding_units *= 3
    return DenseData(
        product,
        DenseSide(product.lhs, product.lhs.room.bits),
        DenseSide(product.rhs, product.rhs.room.bits),
        addends=[DenseSide(part, part.room.bits) for part in product.addends],
        lhs_exponents=range(-1, 2),
        level=0,
        addend_exponent=0,
        most_terms=most_terms,
        accuracy=Accuracy(rounding_units=rounding_units + product.allowance),
    )


def _widths(product: Product, lhs_most: int, rhs_most: int) -> tuple[int, int, int]:
    """The bits of the two operands, as many as K leaves room for, and how many such terms fit in a sum."""
    if product.acc.is_integer:  # Any sum is exact, since it wraps.
        return lhs_most, rhs_most, max(product.k, 1)
    addend_room = 2 ** max(product.precision - _ADDEND_SHARE_BITS, 0)
    room = 2**product.precision - 1 - len(product.addends) * addend_room
    if product.acc.kind == "complex":  # A term is the sum of two real products.
        room //= 2
    term_bits = (room // max(product.k, 1)).bit_length() - 1
    lhs_bits = min(lhs_most, term_bits // 2)
    rhs_bits = max(min(rhs_most, term_bits - lhs_bits), 1)
    lhs_bits = max(min(lhs_most, term_bits - rhs_bits), 1)
    largest_term = (2**lhs_bits - 1) * (2**rhs_bits - 1)
    return lhs_bits, rhs_bits, room // largest_term
