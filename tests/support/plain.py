"""A matmul in slow, plain arithmetic that shares no code with the oracle."""

import numpy as np

from matgate.families.table import parse_id
from matgate.families.types import parse_types
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.numbers import dtype


def wide(values):
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def cast(values, element):
    """ml_dtypes goes from f64 by way of f32. With the last bit set where that is inexact, it rounds once."""
    if values.dtype == np.float64 and element.bits < 32:
        single = values.astype(np.float32)
        bits = single.view(np.uint32) - (np.abs(single) > np.abs(values))
        values = np.where(np.isfinite(values), (bits | (single != values)).view(np.float32), single)
    return values.astype(dtype(element))


class Call:
    """One call of a matmul case. Its arrays have all of the dimensions b, m, n and k that they can have."""

    def __init__(self, case, inputs):
        self.case = case
        self.inputs = inputs
        self.types = parse_types(case.types)
        [self.result] = inputs.graph.results

    def __getitem__(self, name):
        [tensor] = (tensor for tensor in self.inputs.graph.inputs if tensor.name == name)
        order = {"lhs": "bmkc", "rhs": "bnkc"}.get(name[:3], "bmn")
        values = self.inputs.values[name]
        moved = values.transpose([tensor.dims.index(dim) for dim in order if dim in tensor.dims])
        shape = [tensor.sizes.get(dim, 1) for dim in order]
        return moved.reshape(*shape[:2], np.prod(shape[2:], dtype=int))

    def has(self, name):
        return name in self.inputs.values

    def operand(self, side):
        values = wide(cast(self[side], self.types.acc))
        if self.has(f"{side}_scales"):
            return values * wide(self[f"{side}_scales"]).repeat(32, -1)
        return values

    def terms(self):
        """As [batch, m, n, k]."""
        with np.errstate(all="ignore"):
            return self.operand("lhs")[:, :, None, :] * self.operand("rhs")[:, None, :, :]

    def like_a_device(self, order=range, flush=False):
        """Rounds every product and every partial sum to the accumulator."""
        kind = dtype(self.types.acc)
        with np.errstate(all="ignore"):
            terms = self.terms().astype(kind)
            if flush:
                terms[np.abs(wide(terms)) < (2.0**-1022 if kind == np.float64 else 2.0**-126)] = 0
            total = np.zeros(terms.shape[:3], kind)
            if self.has("acc"):
                total += self["acc"]
            for k in order(terms.shape[3]):
                total = (total + terms[..., k]).astype(kind)
            return self.as_stored(self.finish(total))

    def finish(self, total):
        match self.case["epilogue"]:
            case "bias":
                return total + self["bias"]
            case "relu":
                return np.maximum(total, total.dtype.type(0))
            case "tril":
                return np.tril(total)
            case "narrow":
                return cast(total, self.types.lhs)
        return total

    def as_stored(self, values):
        is_transposed = self.result.dims[-2:] == ("n", "m")
        return (values.mT if is_transposed else values).reshape(self.result.shape)

    def wrong(self, result):
        return find_wrong(Evaluator(self.inputs), self.result, result)


def calls_of(case, **options):
    case = parse_id(case) if isinstance(case, str) else case
    return [Call(case, inputs) for inputs in draw_calls(case.program(), **options)]
