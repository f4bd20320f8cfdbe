"""This module finds the matrix products of a trace, which a benchmark is measured against."""

import numpy as np

from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import Step, Trace, Value
from matgate.records.manifest import MatrixProduct


def products_of(trace: Trace) -> list[MatrixProduct]:
    return [
        step.kind.product or _product_of(step)
        for step in trace.steps
        if isinstance(step.kind, Sum) and len(step.kind.factors) == 2 and step.result.array.size
    ]


def _product_of(step: Step) -> MatrixProduct:
    """Gives a batch of matmuls that does the same work. A sum of ones tells its length."""
    lhs, rhs, *others = step.arrays
    ones = step.recomputed([np.ones_like(lhs), np.ones_like(rhs), *map(np.zeros_like, others)])
    k = max(int(ones.max()), 1)
    batch = max(lhs.size * rhs.size // (ones.size * k * k), 1)
    n = max(rhs.size // (k * batch), 1)
    types = _type_of(step.operands[0]), _type_of(step.operands[1]), _type_of(step.result)
    return MatrixProduct(types, (batch, max(ones.size // (n * batch), 1), n, k), (False, False))


def _type_of(value: Value) -> str:
    return value.element.name if value.element else value.array.dtype.name.replace("int", "i")
