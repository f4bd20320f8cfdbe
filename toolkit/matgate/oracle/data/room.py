"""Which values fit a tensor."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from matgate.graphs.elements import Element
from matgate.oracle.numbers import Array, dtype, exponents, limits

_SIGNS = {
    "unsigned": np.array([1.0]),
    "signed": np.array([1.0, -1.0]),
    "float": np.array([1.0, -1.0]),
    "complex": np.array([1, -1, 1j, -1j]),
}


@dataclass(frozen=True)
class Room:
    """The values of one type that a cast to another leaves as they are."""

    element: Element
    bits: int  # Significant ones.
    lowest: int  # No magnitude is below 2**lowest.
    highest: int  # Below 2**highest, every value of `bits` bits fits.
    largest: float

    @property
    def top(self) -> int:
        """The exponent of the largest value."""
        return int(self.largest).bit_length() - 1

    @property
    def binades(self) -> int:
        return self.highest - self.lowest

    @property
    def whole_bits(self) -> int:
        """Every whole number of so many bits fits."""
        return min(self.bits, self.highest)

    @property
    def is_signed(self) -> bool:
        return self.element.kind != "unsigned"

    @property
    def signs(self) -> Array:
        """The factors that change no magnitude."""
        return _SIGNS[self.element.kind]

    @property
    def has_grid(self) -> bool:
        """Whether its small values are multiples of 2**lowest, and so have fewer bits."""
        return self.element.is_integer or self.element.is_sub_byte

    def cut_to_fit(self, values: Array) -> Array:
        """Only drops bits, so a sum that was exact stays so."""
        if values.dtype.kind != "f":
            return values
        if self.has_grid:
            step = 2.0**self.lowest
            values = np.trunc(values / step) * step
        if self.top == self.highest:
            values = values.clip(-self.largest, self.largest)
        return values

    def store(self, values: Array) -> Array:
        return values.astype(dtype(self.element))


@cache
def room_of(element: Element, cast_to: Element) -> Room:
    both = element, cast_to
    return Room(
        element,
        bits=min(each.precision for each in both),
        lowest=max(exponents(each).lowest for each in both),
        highest=min(exponents(each).highest for each in both),
        largest=min(2**each.precision - 1 if each.is_integer else float(limits(each).max) for each in both),
    )
