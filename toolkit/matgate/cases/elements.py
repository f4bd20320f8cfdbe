"""Element types. A new type is one row of `ELEMENTS`."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from matgate.errors import unknown_name


@dataclass(frozen=True)
class Element:
    name: str
    kind: Literal["float", "complex", "signed", "unsigned"]
    bits: int
    precision: int  # Significant bits of a magnitude.
    dtype: str  # The NumPy or ml_dtypes type that holds one value.
    mlir: str
    hal: str  # The runtime's name for the type that crosses the call.
    carrier: str  # That type's name in MLIR.
    since: str = "3.0"  # The first IREE release that can take it as an argument.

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

    @property
    def bytes(self) -> int:
        """Of one unpacked value."""
        return 1 << ((self.bits - 1) // 8).bit_length()

    @property
    def can_accumulate(self) -> bool:
        return self.kind == "signed" and self.bits >= 8 if self.is_integer else self.bits in (16, 32, 64)


def _float(name: str, bits: int, precision: int, dtype: str, hal: str, since: str = "3.0") -> Element:
    return Element(name, "float", bits, precision, dtype, name, hal, name if bits >= 8 else "i8", since)


def _integers(bits: int) -> list[Element]:
    whole = max(bits, 8)
    in_iree = f"i{bits}", f"INT_{whole}", f"i{whole}"
    return [
        Element(f"i{bits}", "signed", bits, bits - 1, f"int{whole}", *in_iree),
        Element(f"ui{bits}", "unsigned", bits, bits, f"uint{whole}", *in_iree),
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
        _float("f6E2M3FN", 6, 4, "float6_e2m3fn", "INT_8"),
        _float("f6E3M2FN", 6, 3, "float6_e3m2fn", "INT_8"),
        _float("f4E2M1FN", 4, 2, "float4_e2m1fn", "INT_8"),
        # The runtime has no tf32, so it crosses the call as f32.
        Element("tf32", "float", 19, 11, "float32", "tf32", "FLOAT_32", "f32"),
        Element("cf32", "complex", 64, 24, "complex64", "complex<f32>", "COMPLEX_64", "complex<f32>"),
        *(element for bits in (64, 32, 16, 8, 6, 4) for element in _integers(bits)),
    ]
}
MX_SCALE = _float("f8E8M0FNU", 8, 1, "float8_e8m0fnu", "FLOAT_8_E8M0_FNU", "3.6")
_BY_LOWERCASE = {name.lower(): element for name, element in ELEMENTS.items()}


class Types(NamedTuple):
    lhs: Element
    rhs: Element
    acc: Element

    @property
    def name(self) -> str:
        shown = (self.lhs, self.acc) if self.lhs is self.rhs else self
        return "_".join(element.name for element in shown)


@cache
def parse_types(text: str) -> Types:
    """`operands_accumulator` or `lhs_rhs_accumulator`."""
    names = [name.strip() for name in re.sub(r"(?i)complex<(\w+)>", r"c\1", text).split("_")]
    if len(names) not in (2, 3):
        raise ValueError(f"types {text!r} must be operands_accumulator or lhs_rhs_accumulator, as in f16_f32")
    elements = [_BY_LOWERCASE.get(name.lower()) for name in names]
    known = [element for element in elements if element]
    if len(known) < len(names):
        raise ValueError(unknown_name("element type", names[elements.index(None)], ELEMENTS))
    types = Types(known[0], known[-2], known[-1])
    if not types.acc.can_accumulate:
        accumulators = ", ".join(name for name, element in ELEMENTS.items() if element.can_accumulate)
        raise ValueError(f"{types.acc.name} cannot be an accumulator. These can: {accumulators}")
    if types.acc.is_integer and not (types.lhs.is_integer and types.rhs.is_integer):
        raise ValueError(f"types {text!r}: an integer accumulator needs integer operands")
    if len({element.kind == "complex" for element in types}) > 1:
        raise ValueError(f"types {text!r}: complex and real types do not mix")
    return types
