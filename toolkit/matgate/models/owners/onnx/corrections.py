"""The ops in which ONNX's evaluator departs from ONNX's specification, or from its other ops."""

import numpy as np
from onnx.reference.op_run import OpRun

from matgate.oracle.numbers import Array


class MatMulInteger(OpRun):
    """The evaluator's own lays a vector of zero points along K."""

    op_domain = ""

    def _run(self, *operands: Array) -> tuple[Array]:
        return (_centred_product(*operands),)


CORRECTED_OPS: list[type[OpRun]] = [MatMulInteger]


def _per_row(parameter: Array) -> Array:
    return parameter.reshape(-1, 1) if parameter.ndim == 1 and parameter.size > 1 else parameter


def _centred_product(
    lhs: Array, rhs: Array, lhs_zero: Array | None = None, rhs_zero: Array | None = None
) -> Array:
    centred_lhs = lhs.astype(np.float64) - (0 if lhs_zero is None else _per_row(lhs_zero))
    centred_rhs = rhs.astype(np.float64) - (0 if rhs_zero is None else rhs_zero)
    # Doubles hold such sums exactly, and NumPy multiplies them many times faster than integers.
    return np.asarray(centred_lhs @ centred_rhs).astype(np.int64).astype(np.int32)
