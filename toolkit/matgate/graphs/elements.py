"""Element types. A new type is one row of `ELEMENTS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    kind: Literal["float", "complex", "signed", "unsigned"]
    bits: int
    precision: int  # Significant bits of a magnitude.
    dtype: str  # The NumPy or ml_dtypes type that holds one value.
    mlir: str
    hal: str = ""  # The runtime's name for it, if it can cross a call as it is.
    since: str = "3.0"  # The first IREE release that can take it as an argument.

    def __reduce__(self) -> tuple[Callable[[str], "Element"], tuple[str]]:
        """Elements are compared by identity, so another process must get its own and not a copy."""
        return _named, (self.name,)

    @property
    def carrier(self) -> "Element":
        """The type in which its values cross a call."""
        if self.hal:
            return self
        return ELEMENTS[f"i{8 * self.bytes}" if self.is_integer or self.is_sub_byte else "f32"]

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def is_sub_byte(self) -> bool:
        return self.bits < 8

    @property
    def is_packed(self) -> bool:
        """IREE packs only widths that are a power of two. A 6-bit value takes a whole byte."""
        return self.bits == 4

    @cached_property
    def bytes(self) -> int:
        """One unpacked value takes this many bytes, which is a power of two."""
        whole_bytes = math.ceil(self.bits / 8)
        return 1 << (whole_bytes - 1).bit_length()

    @property
    def can_accumulate(self) -> bool:
        if self.is_integer:
            return self.kind == "signed" and self.bits >= 8
        return self.bits in (16, 32, 64)

    @property
    def has_arithmetic(self) -> bool:
        """Whether models compute in it, and do not just store it."""
        return self.bits >= 8 if self.is_integer else self.kind == "float" and self.can_accumulate

    @property
    def integer_limits(self) -> tuple[int, int]:
        lowest = -(2**self.precision) if self.kind == "signed" else 0
        return lowest, 2**self.precision - 1


def _float(name: str, bits: int, precision: int, dtype: str, hal: str = "", since: str = "3.0") -> Element:
    return Element(name, "float", bits, precision, dtype, name, hal, since)


def _integers(bits: int) -> list[Element]:
    """MLIR's integers have no sign, so an unsigned one is spelt and carried as the signed one is."""
    whole = max(bits, 8)
    hal = f"INT_{bits}" if bits == whole else ""
    return [
        Element(f"i{bits}", "signed", bits, bits - 1, f"int{whole}", f"i{bits}", hal),
        Element(f"ui{bits}", "unsigned", bits, bits, f"uint{whole}", f"i{bits}"),
    ]


ELEMENTS = {
    element.name: element
    for element in [
        _float("f64", 64, 53, "float64", "FLOAT_64"),
        _float("f32", 32, 24, "float32", "FLOAT_32"),
        _float("f16", 16, 11, "float16", "FLOAT_16"),
        _float("bf16", 16, 8, "bfloat16", "BFLOAT_16"),
        _float("f8E5M2", 8, 3, "float8_e5m2", "FLOAT_8_E5M2", "3.3"),
        _float("f8E4M3FN", 8, 4, "float8_e4m3fn", "FLOAT_8_E4M3_FN", "3.3"),
        _float("f8E5M2FNUZ", 8, 3, "float8_e5m2fnuz", "FLOAT_8_E5M2_FNUZ", "3.3"),
        _float("f8E4M3FNUZ", 8, 4, "float8_e4m3fnuz", "FLOAT_8_E4M3_FNUZ", "3.3"),
        _float("f6E2M3FN", 6, 4, "float6_e2m3fn"),
        _float("f6E3M2FN", 6, 3, "float6_e3m2fn"),
        _float("f4E2M1FN", 4, 2, "float4_e2m1fn"),
        _float("tf32", 19, 11, "float32"),
        Element("cf32", "complex", 64, 24, "complex64", "complex<f32>", "COMPLEX_64"),
        *(element for bits in (64, 32, 16, 8, 6, 4) for element in _integers(bits)),
    ]
}
MX_SCALE = _float("f8E8M0FNU", 8, 1, "float8_e8m0fnu", "FLOAT_8_E8M0_FNU", "3.6")
BOOLEAN = Element("i1", "unsigned", 8, 1, "bool", "i1", "BOOL_8")  # A tensor has a byte for each.
CARRIERS = [element for element in (*ELEMENTS.values(), MX_SCALE, BOOLEAN) if element.hal]
INDEX = Element("index", "signed", 64, 63, "int64", "index")  # Within a step. No tensor holds one.
F32, F64, I32, I64 = ELEMENTS["f32"], ELEMENTS["f64"], ELEMENTS["i32"], ELEMENTS["i64"]


def _named(name: str) -> Element:
    return next(each for each in (*ELEMENTS.values(), MX_SCALE, BOOLEAN, INDEX) if each.name == name)
