"""This module says which kind of step each ONNX op is. An op that it does not know is opaque."""

import math
from collections.abc import Sequence

import numpy as np
import onnx

from matgate.models.owners.onnx.rewriting import attributes_of
from matgate.models.reference import exact, rounding
from matgate.models.reference.functions import Activation, Opaque, function_named
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import StepKind, Value

_MOVES = {
    *(
        "Identity",
        "Reshape",
        "Flatten",
        "Squeeze",
        "Unsqueeze",
        "Transpose",
        "Expand",
        "Tile",
        "Slice",
        "Split",
    ),
    *("Gather", "GatherElements", "GatherND", "Compress", "Trilu", "DepthToSpace", "SpaceToDepth"),
    *("ReverseSequence", "Dropout", "CenterCropPad", "Pad"),
}
SCATTERS = {"Scatter", "ScatterElements", "ScatterND"}
_EXACT = {"Neg", "Abs", "Not", "And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"}
_COMPARISONS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Sign", "IsNaN", "IsInf"}
_SEARCHES = {"ArgMax", "ArgMin", "Hardmax", "NonZero", "OneHot"}
_ARITHMETIC = {
    **dict.fromkeys(["Add", "Sub"], rounding.Add),
    "Mul": rounding.Multiply,
    **dict.fromkeys(["Div", "Reciprocal"], rounding.Divide),
}
_FUNCTIONS = {
    **{name: name.lower() for name in ("Sqrt", "Exp", "Log", "Tanh", "Erf", "Sin", "Cos", "Atan")},
    **dict.fromkeys(["Pow", "Tan", "Asin", "Acos"], "power"),
}
_ACTIVATIONS = {"Sigmoid", "Gelu", "HardSigmoid", "HardSwish", "Softsign", "Swish", "Asinh", "Acosh", "Atanh"}
_THROUGH_EXP = {"Softplus", "Mish", "Sinh", "Cosh", "Elu", "Selu", "Celu"}
_LARGEST_EXPONENT = 30
_PRODUCTS = {"MatMul", "Conv", "ConvTranspose", "MatMulInteger", "ConvInteger"}
_EXTREMES = {"ReduceMax", "ReduceMin", "MaxPool", "GlobalMaxPool"}
_RESAMPLING = {"Resize", "Upsample"}
# These are run as they are, although ONNX defines them by other ops.
NOT_EXPANDED = {*_ACTIVATIONS, *_THROUGH_EXP, *_COMPARISONS, *_MOVES, "Relu"}


def kind_of(node: onnx.NodeProto, operands: Sequence[Value], result: np.ndarray, units: float) -> StepKind:
    """`operands` leaves out the inputs that the node omits. `units` is for a sum that is computed in f32."""
    op, attributes = node.op_type, attributes_of(node)
    if op in _MOVES or (op in _RESAMPLING and attributes.get("mode", b"nearest") == b"nearest"):
        return exact.Move()
    if op == "Concat":
        return exact.Move(data=None)
    if op in SCATTERS and attributes.get("reduction", b"none") == b"none":
        return exact.Move(data=(0, 2))
    if op == "Where":
        return exact.Select()
    if op in ("Max", "Min", "Relu"):
        return exact.Bound()
    if op in _EXTREMES and (result.dtype.kind == "f" or op != "MaxPool"):
        return exact.Extreme(op != "ReduceMin", reduced_axes(node, operands) if op != "MaxPool" else ())
    if op in _PRODUCTS or (op == "Einsum" and len(operands) < 3):
        return Sum(factors=(0, 1)[: len(operands)], units=units)
    if op in ("ReduceSum", "CumSum"):
        return Sum(factors=(0,))
    if op == "AveragePool":
        return Sum(factors=(0,), averages=math.prod(attributes["kernel_shape"]), units=2 * units)
    if not any(operand.element for operand in operands):
        return _on_integers(op) if result.dtype.kind != "f" else Opaque()
    return _on_floats(op, result)


def reduced_axes(node: onnx.NodeProto, operands: Sequence[Value]) -> tuple[int, ...]:
    rank, attributes = operands[0].array.ndim, attributes_of(node)
    if node.op_type.startswith("Global"):
        return tuple(range(2, rank))
    axes = operands[1].array.reshape(-1).tolist() if operands[1:] else attributes.get("axes", [])
    if not axes and not attributes.get("noop_with_empty_axes"):
        return tuple(range(rank))
    return tuple(axis % rank for axis in axes)


def _on_integers(op: str) -> StepKind:
    if op in ("Div", "Mod"):
        return exact.Elementwise(exact.integer_division)
    if op == "BitShift":
        return exact.Elementwise(exact.shift)
    return exact.Elementwise() if op in _EXACT | _COMPARISONS | _ARITHMETIC.keys() else StepKind()


def _on_floats(op: str, result: np.ndarray) -> StepKind:
    if op in _EXACT:
        return exact.Elementwise()
    if op in _COMPARISONS:
        return exact.Compare()
    if op in ("Floor", "Ceil", "Round"):
        return rounding.Whole()
    if op in _SEARCHES or op == "TopK" or result.dtype.kind != "f":
        return exact.Compare(is_elementwise=False)
    if op in _ARITHMETIC:
        return _ARITHMETIC[op]()
    if op in _FUNCTIONS:
        return function_named(_FUNCTIONS[op])
    if op in _ACTIVATIONS | _THROUGH_EXP:
        return Activation(largest_operand=_LARGEST_EXPONENT if op in _THROUGH_EXP else math.inf)
    return Opaque(terms=_terms_within(op, result))


def _terms_within(op: str, result: np.ndarray) -> int:
    """A resampling rounds its coordinates, so its error grows with the size of the image."""
    return max(result.shape, default=1) ** 2 if op in _RESAMPLING else 0
