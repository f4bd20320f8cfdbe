"""Float data whose every partial sum, in any order, is exact in the accumulator.

Values are whole numbers of a unit, and the magnitudes of all that meets in one result element add up to
at most 2**precision units. Each k is of one kind: wide LHS, wide RHS, or both half-wide. Three terms in
each sum are as wide as that budget allows. The others share what is left, and go sparse when it runs out.
"""

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.data.sparsity import Sparsity
from matgate.oracle.data.stream import Stream
from matgate.oracle.numbers import Array, dtype, exponents

_HALVES, _WIDE_LHS, _WIDE_RHS = _KINDS = range(3)
_SIDES = ("lhs", "rhs")


class ExactData:
    def __init__(
        self,
        stream: Stream,
        shape: tuple[int, int, int],
        types: tuple[Element, Element, Element],
        result: Element,
        precision: int,
        *,
        whole_numbers: bool = False,
        headroom: int = 0,
    ) -> None:
        """`headroom` is the bits that stay free in the result's range, for MX scales or complex parts."""
        m, _, k = shape
        self._types = types
        self._k = k
        ranges = exponents(types[0]), exponents(types[1])
        self._choose_units(ranges, exponents(result).highest - headroom, precision, whole_numbers)
        self._widths = [limit.highest - unit for limit, unit in zip(ranges, self._units, strict=True)]
        # With fewer than three terms, the half-wide one is the one to have: it tests both operands.
        self._kinds = (np.arange(k) + stream.below(3, 1)) % 3 if k >= 3 else np.arange(k)

        halves = np.flatnonzero(self._kinds == _HALVES)
        self._half_wide_ks = halves[stream.shuffled(halves.size)[: min(m, 1 + k // 64, 8)]]
        self._wide = [self._split(kind, self.precision - 2 * (kind != _HALVES)) for kind in _KINDS]
        wide_total = sum(self._largest_wide_term(kind) for kind in _KINDS)
        spare = 2**self.precision - 1 - wide_total
        self._addend_bits = max((spare // 8).bit_length() - 1, 1)
        spare -= 2 * (2**self._addend_bits - 1)

        term_bits = max((spare // k).bit_length() - 1, 2)
        self._filler = [self._split(kind, term_bits) for kind in _KINDS]
        largest_filler = max((2**a - 1) * (2**b - 1) for a, b in self._filler)
        self._wide_ks = self._choose_wide_ks(stream, sparse=k * largest_filler > spare)
        dense = [0, k - 1, *self._half_wide_ks, *(ks[0] for ks in self._wide_ks if ks.size)]
        terms = spare // largest_filler
        self._sparsity = Sparsity(stream, shape, terms if k <= terms else max(terms - 2, 1), dense)

    @property
    def unit(self) -> float:
        """No term is smaller."""
        return 2.0 ** sum(self._units)

    def operand(self, side: str, stream: Stream, batch: int, rows: int) -> Array:
        """As [batch, rows or columns, k]."""
        which = _SIDES.index(side)
        element, k, count = self._types[which], self._k, batch * rows
        unit = 2.0 ** self._units[which]
        widths = np.array([self._filler[(self._kinds[0] + offset) % 3][which] for offset in range(3)])
        pool = _filler(stream, element, np.resize(widths, 3 * count + k)) * unit
        values = stream.overlapping_rows(pool.astype(dtype(element)), count, k, step=3)

        def wide(kind: int, size: int) -> Array:
            return (_wide(stream, element, self._wide[kind][which], size) * unit).astype(values.dtype)

        row = np.arange(count)
        halves = self._half_wide_ks
        if side == "lhs":
            values[:, halves] = 0
            values[row, halves[row % halves.size]] = wide(_HALVES, count)
        else:
            values[:, halves] = wide(_HALVES, count * halves.size).reshape(count, -1)
        # Each row has its wide value at a k of its own, so that every part of a kernel meets one.
        if (ks := self._wide_ks[which]).size:
            values[row, ks[stream.below(ks.size, count)]] = wide(_WIDE_LHS + which, count)
        values = values.reshape(batch, rows, k)
        self._sparsity.apply(side, values)
        return values

    def addend(self, stream: Stream, rows: int, columns: int) -> Array:
        element = self._types[2]
        pool = _filler(stream, element, np.full(rows + columns, self._addend_bits)) * self.unit
        return stream.overlapping_rows(pool.astype(dtype(element)), rows, columns)

    def _choose_units(
        self, ranges: tuple[tuple[int, int], tuple[int, int]], ceiling: int, precision: int, whole: bool
    ) -> None:
        """Powers of two: 1 where the types' ranges allow it, because whole numbers are easy to read."""
        lowest = [0 if whole else low for low, _ in ranges]
        units = [
            max(min(0, high - (precision - 2)), low) for (_, high), low in zip(ranges, lowest, strict=True)
        ]
        while sum(units) + precision > ceiling and units != lowest:
            units[units[1] - lowest[1] > units[0] - lowest[0]] -= 1
        self._units = units
        self.precision = max(min(precision, ceiling - sum(units)), 3)

    def _split(self, kind: int, bits: int) -> tuple[int, int]:
        """The widths of the factors of a term below 2**bits. A width of 1 means 1, which costs nothing."""
        first = 1 if kind == _WIDE_RHS else 0
        wanted = -(-bits // 2) if kind == _HALVES else bits
        width = min(wanted, self._widths[first])
        other = max(min(bits - width, self._widths[1 - first]), 1)
        return (other, width) if first else (width, other)

    def _largest_wide_term(self, kind: int) -> int:
        if kind >= self._k:
            return 0
        lhs, rhs = (_largest_wide(self._types[which], self._wide[kind][which]) for which in (0, 1))
        if kind == _HALVES:
            return lhs * rhs
        # The other factor is filler, which is never wider than `_wide` has it.
        return int(
            lhs * (2 ** self._wide[kind][1] - 1)
            if kind == _WIDE_LHS
            else rhs * (2 ** self._wide[kind][0] - 1)
        )

    def _choose_wide_ks(self, stream: Stream, sparse: bool) -> list[Array]:
        """Where each side may put its wide value. In sparse data that is one k, which stays dense."""
        choices = [np.flatnonzero(self._kinds == kind) for kind in (_WIDE_LHS, _WIDE_RHS)]
        return [ks[stream.below(ks.size, 1)] for ks in choices] if sparse and self._k >= 3 else choices


def _filler(stream: Stream, element: Element, widths: Array) -> Array:
    """Non-zero numbers below 2**width. Where the type has fewer bits than that, at any exponent."""
    significant = np.minimum(widths, element.precision)
    odd = (stream.bits(widths.size) & ((1 << significant) - 1)) | 1
    return _with_signs(stream, element, odd << stream.below(widths - significant + 1, widths.size))


def _wide(stream: Stream, element: Element, width: int, count: int) -> Array:
    """Numbers that need their first and their last bit, and are otherwise small, to spare the budget."""
    significant = min(width, element.precision)
    low = stream.below(2 ** max(significant - 3, 0), count)
    return _with_signs(stream, element, (2 ** (significant - 1) | low | 1) << (width - significant))


def _largest_wide(element: Element, width: int) -> int:
    significant = min(width, element.precision)
    return ((1 << (significant - 1)) | ((1 << max(significant - 3, 0)) - 1) | 1) << (width - significant)


def _with_signs(stream: Stream, element: Element, magnitudes: Array) -> Array:
    return magnitudes if element.kind == "unsigned" else magnitudes * stream.signs(magnitudes.size)
