"""The right result, computed with BLAS from the very values that IREE gets, a block at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from matgate.cases.axes import MX_BLOCK
from matgate.cases.elements import Element
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import convert, dtype, limits, narrowed
from matgate.oracle.stream import Array

_BLOCK_ELEMENTS = 2**21  # Bounds the memory that checking takes.
_LIMB_BITS = 16
_LIMB_TERMS = 2 ** (53 - 2 * _LIMB_BITS)

Block = tuple[slice, slice, slice]  # Of [batch, m, n].


@dataclass(frozen=True)
class Expected:
    values: Array
    tolerance: Array | None  # None where the comparison is exact.


def blocks(inputs: Inputs) -> Iterator[Block]:
    sizes = inputs.contraction.sizes
    m, n, k = (max(size, 1) for size in inputs.contraction.case.mnk)
    side = max(_BLOCK_ELEMENTS // k, 1)
    columns = min(n, side)
    rows = min(m, side, max(_BLOCK_ELEMENTS // columns, 1))
    batches = max(_BLOCK_ELEMENTS // max(rows * k, columns * k, rows * columns), 1)
    starts = range(0, sizes["b"], batches), range(0, sizes["m"], rows), range(0, sizes["n"], columns)
    for b, i, j in itertools.product(*starts):
        yield slice(b, b + batches), slice(i, i + rows), slice(j, j + columns)


def expected_block(inputs: Inputs, block: Block) -> Expected:
    contraction = inputs.contraction
    case = contraction.case
    acc, result = case.elements.acc, contraction.result.element
    addends = [_part(inputs.values[name], block) for name in ("acc", "bias") if name in inputs.values]
    tolerance = None
    with np.errstate(all="ignore"):
        if acc.is_integer:
            values = _integer_product(inputs, block)
            for addend in addends:
                values += addend
        else:
            values, tolerance = _float_sum(inputs, block, addends)
        if case.epilogue == "relu":
            values = np.maximum(values, 0)
        elif case.epilogue == "tril":
            rows, columns = _positions(block, values)
            above = columns > rows
            values = np.where(above, 0, values)
            tolerance = None if tolerance is None else np.where(above, 0, tolerance)
        elif case.epilogue == "narrow" and tolerance is not None:
            tolerance = (
                tolerance + np.abs(values) * _rounding_unit(result) + float(limits(result).smallest_normal)
            )
        elif case.epilogue == "narrow":
            values = narrowed(values, result)
    return Expected(values, tolerance)


def _part(addend: Array, block: Block) -> Array:
    return addend[
        tuple(part if size > 1 else slice(None) for part, size in zip(block, addend.shape, strict=True))
    ]


def _positions(block: Block, values: Array) -> tuple[Array, Array]:
    """The rows and the columns of a block's values, in the whole result."""
    _, rows, columns = values.shape
    return np.arange(rows)[:, None] + block[1].start, np.arange(columns) + block[2].start


def _rounding_unit(element: Element) -> float:
    """Twice that of rounding to nearest, since matrix units may truncate."""
    return 2.0 ** (1 - element.precision)


def _float_sum(inputs: Inputs, block: Block, addends: list[Array]) -> tuple[Array, Array | None]:
    case = inputs.contraction.case
    acc = case.elements.acc
    working: type[np.generic] = np.float64
    if acc.kind == "complex":
        working = np.complex128
    elif acc.bits <= 32 and case.data not in ("real", "special"):
        working = np.float32  # What is exact in the accumulator is exact in this too, and twice as quick.
    lhs, rhs = (_float_operand(inputs, side, block, working) for side in ("lhs", "rhs"))
    addends = [convert(addend, working) for addend in addends]
    values = _product_with_specials(lhs, rhs) if case.data == "special" else lhs @ rhs.mT
    for addend in addends:
        values += addend
    if case.data == "special":
        values = values.astype(dtype(acc)).astype(
            working
        )  # A subnormal may be too small for the accumulator.
    if not inputs.rounding_units:
        return values, None
    magnitude = np.abs(lhs) @ np.abs(rhs).mT + sum(np.abs(addend) for addend in addends)
    tolerance = np.minimum(
        magnitude * (inputs.rounding_units * _rounding_unit(acc)), inputs.largest_tolerance
    )
    return values, np.nan_to_num(tolerance, nan=0)


def _float_operand(inputs: Inputs, side: str, block: Block, working: type[np.generic]) -> Array:
    part = block[0], block[1 if side == "lhs" else 2]
    values = convert(inputs.values[side][part], working)
    if (scales := inputs.values.get(f"{side}_scales")) is not None:
        values = values * scales[part].astype(working).repeat(MX_BLOCK, axis=-1)
    return values


def _product_with_specials(lhs: Array, rhs: Array) -> Array:
    """A BLAS may skip zeros, and so miss that zero times infinity is NaN."""
    finite = np.isfinite(lhs).all(axis=(0, 1)) & np.isfinite(rhs).all(axis=(0, 1))
    values: Array = lhs[..., finite] @ rhs[..., finite].mT
    for k in np.flatnonzero(~finite):
        values += lhs[:, :, None, k] * rhs[:, None, :, k]
    return values


def _integer_product(inputs: Inputs, block: Block) -> Array:
    """Wrapped to the accumulator. Floats carry the sums, in pieces small enough to be exact."""
    lhs_type, rhs_type, acc = inputs.contraction.case.elements
    lhs, rhs = inputs.values["lhs"][block[0], block[1]], inputs.values["rhs"][block[0], block[2]]
    k = lhs.shape[-1]
    if k << (lhs_type.precision + rhs_type.precision) <= 2**24:
        product: Array = lhs.astype(np.float32) @ rhs.astype(np.float32).mT
        return product.astype(np.int32).astype(dtype(acc), copy=False)
    total = np.zeros((*lhs.shape[:2], rhs.shape[1]), np.int64)
    for start in range(0, k, _LIMB_TERMS):
        sides = (_limbs(side[..., start : start + _LIMB_TERMS]) for side in (lhs, rhs))
        for (lhs_shift, lhs_limb), (rhs_shift, rhs_limb) in itertools.product(*sides):
            if lhs_shift + rhs_shift < acc.bits:
                total += (lhs_limb @ rhs_limb.mT).astype(np.int64) << (lhs_shift + rhs_shift)
    return total.astype(dtype(acc))


def _limbs(values: Array) -> list[tuple[int, Array]]:
    """Pieces with their shifts. Only the highest carries the sign."""
    *lower, highest = range(0, values.itemsize * 8, _LIMB_BITS)
    limbs = [(shift, (values >> shift) & (2**_LIMB_BITS - 1)) for shift in lower]
    return [(shift, limb.astype(np.float64)) for shift, limb in [*limbs, (highest, values >> highest)]]


def may_be_flushed(inputs: Inputs, block: Block, expected: Array) -> Array:
    """Where zero is right too, because the only term, or the result, is subnormal."""
    result = inputs.contraction.result.element
    if result.is_integer:
        return np.zeros(expected.shape, bool)
    rows, columns = _positions(block, expected)
    flushable = inputs.flushable
    in_line = np.isin(rows, flushable.get("lhs", [])) | np.isin(columns, flushable.get("rhs", []))
    subnormal: Array = np.abs(expected) < float(limits(result).smallest_normal)
    return subnormal | (in_line & np.isfinite(expected))
