"""Element types as NumPy sees them, and their bytes as IREE takes them."""

import math
from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from matgate.graphs.elements import Element

Array = NDArray[Any]

_SLOW_TO_CONVERT = ("float16", "float8_", "float6_", "float4_")


class Exponents(NamedTuple):
    """A type holds, to its precision, the multiples of 2**lowest that are below 2**highest."""

    lowest: int
    highest: int


@cache
def dtype(element: Element) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, element.dtype, element.dtype))


@cache
def limits(element: Element) -> Any:
    return ml_dtypes.finfo(dtype(element))  # type: ignore[no-untyped-call]


@cache
def exponents(element: Element) -> Exponents:
    if element.is_integer:
        return Exponents(0, element.precision)
    info = limits(element)
    # Hardware may flush subnormals, but in the 4- and 6-bit types they are ordinary values.
    smallest = info.smallest_subnormal if element.is_sub_byte else info.smallest_normal
    fraction, highest = math.frexp(float(info.max))
    top_binade_is_whole = fraction >= 1 - 2.0**-element.precision
    return Exponents(int(math.log2(float(smallest))), highest if top_binade_is_whole else highest - 1)


def convert(values: Array, target: type[np.generic]) -> Array:
    """`astype`, through a table where that is several times quicker."""
    if values.size > 4096 and values.dtype != target and values.dtype.name.startswith(_SLOW_TO_CONVERT):
        table = _table(values.dtype, np.dtype(target))
        return np.asarray(table.take(values.view(f"u{values.itemsize}")))
    return values.astype(target, copy=False)


@cache
def _table(source: np.dtype[Any], target: np.dtype[Any]) -> Array:
    with np.errstate(invalid="ignore"):
        return np.arange(256**source.itemsize, dtype=f"u{source.itemsize}").view(source).astype(target)


def rounded_to(element: Element, values: Array) -> Array:
    """Floats are rounded once, to nearest, and integers wrap. The NumPy type may be a wider one."""
    if element.is_integer and element.is_sub_byte:
        spare = 8 - element.bits
        wrapped: Array = (values.astype(dtype(element)) << spare) >> spare
        return wrapped
    if element.is_integer or element.name in ("f32", "f64", "cf32"):
        return values.astype(dtype(element), copy=False)
    # ml_dtypes would round an f64 twice, by way of f32.
    values = values.astype(np.float64, copy=False)
    _, exponent = np.frexp(values)
    last_bit = np.maximum(exponent, limits(element).minexp + 1) - element.precision
    rounded = np.ldexp(np.rint(np.ldexp(values, -last_bit)), last_bit)
    return convert(rounded.astype(dtype(element)), np.float32)  # The type itself knows how it overflows.


def widened(values: Array, element: Element) -> Array:
    """In a type that NumPy computes with quickly, and that holds every value."""
    is_narrow_float = element.kind == "float" and values.itemsize < 4
    return convert(values, np.float32) if is_narrow_float else values


def in_double(values: Array) -> Array:
    return convert(values, np.float64)


def distance(first: Array, second: Array) -> Array:
    """In doubles. Integers are subtracted first, since a double would lose the low bits of an i64."""
    if first.dtype.kind not in "iu" or second.dtype != first.dtype:
        return np.asarray(np.abs(in_double(first) - in_double(second)))
    difference = np.subtract(np.maximum(first, second), np.minimum(first, second))
    return in_double(np.asarray(difference).view(f"u{first.itemsize}"))


def rounding_unit(element: Element) -> float:
    """Twice that of rounding to nearest, since matrix units may truncate."""
    return 2.0 ** (1 - element.precision)


def smallest_normal(element: Element) -> float:
    return float(limits(element).smallest_normal)


def to_bytes(values: Array, element: Element) -> Array:
    """Row by row. Packed types have their low bits first."""
    octets = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    if not element.is_packed:
        return octets
    low, high = octets[0::2], octets[1::2]
    packed: Array = (low & 0x0F) | (high << 4)
    return packed


@cache
def poison(element: Element) -> Array:
    """Eight bytes that spoil any result they reach: NaN, or odd non-zero values where there is none."""
    if element.is_integer or element.is_sub_byte:
        return np.full(8, 0x15 if element.bits == 6 else 0x55, np.uint8)
    nan = complex(math.nan, math.nan) if element.kind == "complex" else math.nan
    return np.full(8, nan).astype(dtype(element)).view(np.uint8)[:8]
