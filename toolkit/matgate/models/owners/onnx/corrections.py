"""The ops in which ONNX's evaluator departs from ONNX's specification, or from its other ops."""

from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_conv import Conv

from matgate.oracle.numbers import Array


class MatMulInteger(OpRun):
    """The evaluator's own lays a vector of zero points along K."""

    op_domain = ""

    def _run(self, *operands: Array) -> tuple[Array]:
        return (_centred_product(*operands),)


class QLinearMatMul(OpRun):
    """Likewise, and a vector of scales along N."""

    op_domain = ""

    def _run(self, *operands: Array) -> tuple[Array]:
        lhs, lhs_scale, lhs_zero, rhs, rhs_scale, rhs_zero, scale, zero = operands
        sums = _centred_product(lhs, rhs, lhs_zero, rhs_zero)
        return (_requantized(sums * _per_row(lhs_scale) * rhs_scale, scale, zero),)


class QLinearConv(OpRun):
    """The evaluator's own adds the zero point before it rounds, so an odd one turns every tie around."""

    op_domain = ""

    def _run(self, *operands: Array, **window: Any) -> tuple[Array]:
        image, image_scale, image_zero, weights, weights_scale, weights_zero, scale, zero, *bias = operands
        spatial = (1,) * (image.ndim - 2)
        centred_image = image.astype(np.float64) - image_zero
        centred_weights = weights.astype(np.float64) - weights_zero.reshape(-1, 1, *spatial)
        sums = Conv.eval(centred_image, centred_weights, *bias, **window)  # type: ignore[arg-type]
        return (_requantized(sums * image_scale * weights_scale.reshape(-1, *spatial), scale, zero),)


CORRECTED_OPS = [MatMulInteger, QLinearMatMul, QLinearConv]


def _per_row(parameter: Array) -> Array:
    return parameter.reshape(-1, 1) if parameter.ndim == 1 and parameter.size > 1 else parameter


def _centred_product(
    lhs: Array, rhs: Array, lhs_zero: Array | None = None, rhs_zero: Array | None = None
) -> Array:
    centred_lhs = lhs.astype(np.int32) - (0 if lhs_zero is None else _per_row(lhs_zero))
    centred_rhs = rhs.astype(np.int32) - (0 if rhs_zero is None else rhs_zero)
    return np.asarray(centred_lhs @ centred_rhs)


def _requantized(values: Array, scale: Array, zero: Array) -> Array:
    limits = np.iinfo(zero.dtype)
    shifted = np.rint(values / scale) + zero
    return np.asarray(np.clip(shifted, limits.min, limits.max), zero.dtype)
