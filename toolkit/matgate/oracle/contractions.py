"""A region of a contraction's result, computed with BLAS, a stretch of the sum at a time."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from matgate.graphs.elements import Element
from matgate.graphs.steps import Contraction, Dims
from matgate.graphs.tensor import Tensor
from matgate.oracle.inputs import Accuracy, Estimate, NoBound
from matgate.oracle.layout import (
    BLOCK_ELEMENTS,
    Region,
    as_matrices,
    from_matrices,
    matrices_shape,
    span,
    take,
)
from matgate.oracle.numbers import Array, convert, dtype, rounded_to, rounding_unit

_LIMB_BITS = 16
_F32_BITS = 24
_WORTH_A_SEARCH = 20_000  # Elements.


def contract(
    step: Contraction, region: Region, factors: list[Array], start: Estimate | None, accuracy: Accuracy
) -> Estimate:
    """`factors` are whole, in the order of the step's. `start` is of the region."""
    if start and start.error is not None:
        raise NoBound(f"{step.result.name} starts from an inexact value")
    dims, groups = step.result.dims, step.groups.of_result
    region_shape = tuple(
        len(span(region, dim, size)) for dim, size in zip(dims, step.result.shape, strict=True)
    )
    shape = matrices_shape(dims, region_shape, groups)
    addend = as_matrices(start.values, dims, groups) if start else None
    stretches = _stretches(step, region, factors, lines=shape[0] * max(shape[1:]))
    if step.result.element.is_integer:
        values, error = _integer_sum(step, stretches, addend, shape), None
    else:
        values, error = _float_sum(step, stretches, addend, shape, accuracy)
    if error is not None:
        error = from_matrices(error, dims, region_shape, groups)
    return Estimate(from_matrices(values, dims, region_shape, groups), error)


def sum_of_products(step: Contraction, lhs: Array, rhs: Array) -> Array:
    """Of any doubles in the place of its operands, whole and without its start."""
    dims, groups = step.result.dims, step.groups.of_result
    shape = matrices_shape(dims, step.result.shape, groups)
    values = np.zeros(shape)
    for [left], [right] in _stretches(step, {}, [lhs, rhs], lines=shape[0] * max(shape[1:])):
        values += _product(left, right)
    return from_matrices(values, dims, step.result.shape, groups)


class _Stretch(NamedTuple):
    """Some of the terms, as [batch, rows or columns, k]. Each side is its operand, and then any scale."""

    lhs: list[Array]
    rhs: list[Array]


def _stretches(step: Contraction, region: Region, factors: list[Array], lines: int) -> Iterator[_Stretch]:
    """They are cut along the outermost summed loop, so that an operand's part is no larger than a block."""
    groups = step.groups
    parts: list[Region] = [{}]
    if groups.summed:
        outermost, *inner = groups.summed
        inner_terms = math.prod(step.sizes[loop] for loop in inner)
        length = max(BLOCK_ELEMENTS // max(lines * inner_terms, 1), 1)
        if length < step.sizes[outermost]:
            parts = [
                {outermost: slice(first, first + length)} for first in range(0, step.sizes[outermost], length)
            ]

    views = [over_loops(step, tensor, values) for tensor, values in zip(step.factors, factors, strict=True)]
    sides = itertools.cycle([groups.of_lhs, groups.of_rhs])
    for part in parts:
        wanted = {**{dim: region[dim] for dim in step.result.dims if dim in region}, **part}
        matrices = [
            as_matrices(take(view, loops, wanted), loops, side)
            for (view, loops), side in zip(views, sides, strict=False)
        ]
        yield _Stretch(lhs=matrices[0::2], rhs=matrices[1::2])


def over_loops(step: Contraction, tensor: Tensor, values: Array) -> tuple[Array, Dims]:
    """A view with one dimension for each of its own loops and each summed one, and those loops."""
    if not step.windows and all(loop in tensor.dims for loop in step.groups.summed):
        return values, tensor.dims
    strides = dict.fromkeys(step.groups.summed, 0)
    for dim, stride in zip(tensor.dims, values.strides, strict=True):
        for loop, factor in step.windows.get(dim, {dim: 1}).items():
            strides[loop] = strides.get(loop, 0) + stride * factor
    shape = [step.sizes[loop] for loop in strides]
    bits = values.view(f"V{values.itemsize}")  # as_strided does not know the types of ml_dtypes.
    return as_strided(bits, shape, list(strides.values()), writeable=False).view(values.dtype), tuple(strides)


def _float_sum(
    step: Contraction,
    stretches: Iterator[_Stretch],
    addend: Array | None,
    shape: tuple[int, int, int],
    accuracy: Accuracy,
) -> tuple[Array, Array | None]:
    acc = step.result.element
    working = _working_type(acc, accuracy)
    multiply = _product_with_specials if accuracy.has_specials else _product
    values = np.zeros(shape, working) if addend is None else addend.astype(working, order="C")
    magnitude = np.abs(values) if accuracy.rounding_units else None
    for stretch in stretches if accuracy.has_specials else map(_without_idle_ks, stretches):
        lhs = _factor(stretch.lhs, step.lhs.element, acc, working)
        rhs = _factor(stretch.rhs, step.rhs.element, acc, working)
        values += multiply(lhs, rhs)
        if magnitude is not None:
            magnitude += _product(np.abs(lhs), np.abs(rhs))
    if accuracy.has_specials:
        values = rounded_to(acc, values)  # A subnormal may be too small for the accumulator.
    if magnitude is None:
        return values, None
    error = np.minimum(magnitude * accuracy.rounding_units * rounding_unit(acc), accuracy.largest_error)
    return values, np.nan_to_num(error, nan=0)


def _without_idle_ks(stretch: _Stretch) -> _Stretch:
    """Many calls use a few ks alone. The others add nothing, as long as all values are finite."""
    lhs, rhs = stretch.lhs[0], stretch.rhs[0]
    if lhs.size + rhs.size < _WORTH_A_SEARCH:
        return stretch
    bits = lhs.view(f"u{lhs.itemsize}")
    if bits[0, 0].all():
        return stretch
    used = np.flatnonzero(np.bitwise_or.reduce(bits, axis=(0, 1)))
    if used.size > lhs.shape[-1] // 2:
        return stretch
    return _Stretch(*([values[..., used] for values in side] for side in stretch))


def _working_type(acc: Element, accuracy: Accuracy) -> type[np.generic]:
    if acc.kind == "complex":
        return np.complex128
    # What is exact in such an accumulator is exact in f32 too, which is twice as quick as f64.
    return np.float32 if acc.bits <= 32 and accuracy.sums_are_exact else np.float64


def _factor(side: list[Array], element: Element, acc: Element, working: type[np.generic]) -> Array:
    """An operand as it enters a product: cast to the accumulator's type, and scaled."""
    operand, *scales = side
    if element.precision > acc.precision:
        operand = rounded_to(acc, operand)
    operand = convert(operand, working)
    return operand * convert(scales[0], working) if scales else operand


def _product(lhs: Array, rhs: Array) -> Array:
    product: Array = lhs @ rhs.mT
    return product


def _product_with_specials(lhs: Array, rhs: Array) -> Array:
    """A BLAS may skip zeros, and so miss that zero times infinity is NaN."""
    is_finite = np.isfinite(lhs).all(axis=(0, 1)) & np.isfinite(rhs).all(axis=(0, 1))
    values = _product(lhs[..., is_finite], rhs[..., is_finite])
    for k in np.flatnonzero(~is_finite):
        values += lhs[:, :, None, k] * rhs[:, None, :, k]
    return values


def _integer_sum(
    step: Contraction, stretches: Iterator[_Stretch], addend: Array | None, shape: tuple[int, int, int]
) -> Array:
    """It wraps as the accumulator does. Floats carry the sums, in pieces small enough to be exact."""
    acc = step.result.element
    values = np.zeros(shape, dtype(acc)) if addend is None else addend.copy()
    largest_term = 2 ** (step.lhs.element.precision + step.rhs.element.precision)
    for [lhs], [rhs] in stretches:
        terms = lhs.shape[-1]
        if terms * largest_term <= 2**_F32_BITS:
            product = _product(lhs.astype(np.float32), rhs.astype(np.float32))
            values += product.astype(np.int32).astype(values.dtype, copy=False)
            continue
        # A stretch has at most 2**21 terms, so sums of products of limbs fit in an f64.
        for (lhs_shift, lhs_limb), (rhs_shift, rhs_limb) in itertools.product(_limbs(lhs), _limbs(rhs)):
            shift = lhs_shift + rhs_shift
            if shift < acc.bits:
                shifted = _product(lhs_limb, rhs_limb).astype(np.int64) << shift
                values += shifted.astype(values.dtype)
    return values


def _limbs(values: Array) -> list[tuple[int, Array]]:
    """Pieces with their shifts. Only the highest carries the sign."""
    *lower, highest = range(0, values.itemsize * 8, _LIMB_BITS)
    limbs = {shift: (values >> shift) & (2**_LIMB_BITS - 1) for shift in lower}
    limbs[highest] = values >> highest
    return [(shift, limb.astype(np.float64)) for shift, limb in limbs.items()]
