"""The oracle's judgement of a float result, as a module that IREE's tools can run.

`iree-run-module --expected_output` will not do for floats: it has one tolerance for all elements, its flags
differ by release, and older releases let a NaN pass. So each element gets two ranges of right values, and
the module compares bits as integers, which leaves nothing to the arithmetic that is under test.
"""

from typing import Any

import ml_dtypes
import numpy as np

from matgate.oracle.numbers import Array

RANGES = ("low", "high", "other_low", "other_high")


def check_module(count: int, bits: int) -> str:
    """Takes the result and the four ends of its ranges, and gives 1 for each wrong element."""
    element, flags = f"i{bits}", f"tensor<{count}xi8>"
    names = ("result", *RANGES)
    tensor = f"tensor<{count}x{element}>"
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(names) + 1))
    return f"""\
// Gives 1 for each element of the result that lies in neither of its two ranges of right values.
// Floats are compared by their bits, ordered as integers: -0 is -1, and NaNs lie beyond the infinities.
func.func @wrong_elements({", ".join(f"%{name}s: {tensor}" for name in names)}) -> {flags} {{
  %empty = tensor.empty() : {flags}
  %wrong = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
      ins({", ".join(f"%{name}s" for name in names)} : {", ".join([tensor] * len(names))})
      outs(%empty : {flags}) {{
  ^bb0({", ".join(f"%{name}: {element}" for name in names)}, %unused: i8):
    %zero = arith.constant 0 : {element}
    %magnitude = arith.constant {2 ** (bits - 1) - 1} : {element}
    %negative = arith.cmpi slt, %result, %zero : {element}
    %flipped = arith.xori %result, %magnitude : {element}
    %place = arith.select %negative, %flipped, %result : {element}
    %below = arith.cmpi slt, %place, %low : {element}
    %above = arith.cmpi sgt, %place, %high : {element}
    %other_below = arith.cmpi slt, %place, %other_low : {element}
    %other_above = arith.cmpi sgt, %place, %other_high : {element}
    %outside = arith.ori %below, %above : i1
    %other_outside = arith.ori %other_below, %other_above : i1
    %both = arith.andi %outside, %other_outside : i1
    %flag = arith.extui %both : i1 to i8
    linalg.yield %flag : i8
  }} -> {flags}
  return %wrong : {flags}
}}
"""


def right_ranges(values: Array, tolerance: Array, flushable: Array, kind: np.dtype[Any]) -> list[Array]:
    """In the order of `RANGES`, for a result of this kind whose exact values are these doubles."""
    if kind.kind in "iu":
        return _integer_ranges(values, tolerance, kind)
    largest = float(ml_dtypes.finfo(kind).max)  # type: ignore[no-untyped-call]
    ends = np.iinfo(f"i{kind.itemsize}")
    with np.errstate(all="ignore"):
        least, most = (
            np.where(np.isfinite(values), np.clip(values + step, -largest, largest), values)
            for step in (-tolerance, tolerance)
        )
        # Rounded inwards, and so that a range which ends at zero has both zeros.
        low = _place(np.where(least == 0, -0.0, least), kind) + (least.astype(kind).astype(float) < least)
        high = _place(np.where(most == 0, 0.0, most), kind) - (most.astype(kind).astype(float) > most)
        minus_zero, nan, infinity = _place(np.array([-0.0, np.nan, np.inf]), kind)
    ranges = [low, high, np.where(flushable, minus_zero, low), np.where(flushable, 0, high)]
    first_nan = infinity + 1 if infinity != nan else nan
    nans = (first_nan, ends.max, ends.min, -first_nan - 1) if nan > 0 else (nan,) * 4  # FNUZ types have one.
    return [np.where(np.isnan(values), *pair).astype(ends.dtype) for pair in zip(nans, ranges, strict=True)]


def _integer_ranges(values: Array, tolerance: Array, kind: np.dtype[Any]) -> list[Array]:
    """The module orders bits as it would a float's, so each side of the top bit is a range of its own."""
    limits = np.iinfo(kind)
    reach = np.maximum(np.ceil(tolerance) - 1, 0).astype(np.int64)
    low, high = ((values.astype(np.int64) + step).clip(limits.min, limits.max) for step in (-reach, reach))
    turn = 0 if limits.min else limits.max // 2 + 1
    crosses = (low < turn) & (turn <= high)
    ranges = []
    for ends in (low, np.where(crosses, turn - 1, high)), (np.where(crosses, turn, low), high):
        ranges += list(np.sort([_place(end, kind) for end in ends], axis=0))
    return ranges


def _place(values: Array, kind: np.dtype[Any]) -> Array:
    bits = values.astype(kind).view(f"i{kind.itemsize}")
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
