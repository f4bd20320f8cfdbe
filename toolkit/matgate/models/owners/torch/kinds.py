"""This module says which kind of step each of PyTorch's simple ops is. The others are decomposed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matgate.models.reference import exact, rounding
from matgate.models.reference.functions import ACCURACIES, Activation, Opaque, function_named
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import StepKind, Value
from matgate.oracle.numbers import Array

_MOVES = {
    *(
        "view",
        "_unsafe_view",
        "reshape",
        "t",
        "transpose",
        "permute",
        "squeeze",
        "unsqueeze",
        "expand",
        "repeat",
    ),
    *(
        "clone",
        "alias",
        "detach",
        "lift_fresh_copy",
        "select",
        "slice",
        "split",
        "split_with_sizes",
        "unbind",
    ),
    *(
        "index",
        "_unsafe_index",
        "index_select",
        "gather",
        "embedding",
        "flip",
        "roll",
        "tril",
        "triu",
        "diagonal",
    ),
    *("constant_pad_nd", "reflection_pad1d", "reflection_pad2d", "replication_pad2d", "unfold", "as_strided"),
    *(
        "upsample_nearest1d",
        "upsample_nearest2d",
        "pixel_shuffle",
        "broadcast_in_dim",
        "view_of",
        "split_dim",
    ),
}
_OVERWRITING = {"slice_scatter", "select_scatter", "copy", "cat", "stack"}
SCATTERS = {"index_put", "_index_put_impl", "index_copy", "scatter"}
_EXACT = {"neg", "abs", "logical_not", "logical_and", "logical_or", "logical_xor"}
_EXACT |= {"bitwise_not", "bitwise_and", "bitwise_or", "bitwise_xor"}
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge", "sign", "isnan", "isinf", "isneginf", "signbit"}
_BOUNDS = {"relu", "maximum", "minimum", "clamp_min", "clamp_max", "fmax", "fmin"}
_EXTREMES = {"amax": True, "amin": False, "max": True, "min": False}
_MAX_POOLS = {f"max_pool{rank}d{suffix}" for rank in "123" for suffix in ("", "_with_indices")}
_AVERAGE_POOLS = {"avg_pool2d", "avg_pool3d", "_adaptive_avg_pool2d", "_adaptive_avg_pool3d"}
_SEARCHES = {"argmax", "argmin", "any", "all", "nonzero"}
_SORTS = {"sort", "topk"}
ARITHMETIC = {
    **dict.fromkeys(["add", "sub", "rsub"], rounding.Add),
    "mul": rounding.Multiply,
    **dict.fromkeys(["div", "reciprocal"], rounding.Divide),
}
_WHOLE = {"floor", "ceil", "round", "trunc"}
_PRODUCTS = {"mm", "bmm", "mv", "dot", "convolution", "_int_mm"}
_FUNCTIONS = {name: name for name in ACCURACIES} | {"log10": "log"}
_FUNCTIONS |= dict.fromkeys(["pow", "tan", "asin", "acos", "atan2"], "power")
_ACTIVATIONS = {"sigmoid", "gelu", "silu", "erfc", "asinh", "acosh", "atanh", "expm1", "log1p"}
_THROUGH_EXP = {"softplus", "mish", "sinh", "cosh", "elu", "log_sigmoid_forward"}
_LARGEST_EXPONENT = 30
_RESAMPLING = {"upsample_bilinear2d", "upsample_bicubic2d", "upsample_linear1d"}
_OF_INTEGERS = {"remainder", "fmod", "floor_divide"}
_SHIFTS = {"bitwise_left_shift", "bitwise_right_shift"}

SIMPLE_OPS = {
    *(*_MOVES, *_OVERWRITING, *SCATTERS, *_EXACT, *_COMPARISONS, *_BOUNDS, *_EXTREMES, *_MAX_POOLS, *_SORTS),
    *(
        *_AVERAGE_POOLS,
        *_SEARCHES,
        *ARITHMETIC,
        *_WHOLE,
        *_PRODUCTS,
        *_FUNCTIONS,
        *_ACTIVATIONS,
        *_THROUGH_EXP,
    ),
    *(*_RESAMPLING, *_OF_INTEGERS, *_SHIFTS, "sum", "cumsum"),
}


def kind_of(name: str, operands: Sequence[Value], named: Mapping[str, Any], result: Array) -> StepKind:
    """`operands` are the op's tensors, and `named` has all its arguments by their names."""
    if name in _MOVES:
        return exact.Move()
    if name in _OVERWRITING:
        return exact.Move(data=None)
    if name in SCATTERS and not named.get("accumulate") and not named.get("reduce"):
        return exact.Move(data=(0,) if "value" in named else (0, len(operands) - 1))
    if name in _BOUNDS or (name in _EXTREMES and len(operands) == 2):
        return exact.Bound()
    if name in _PRODUCTS or name in ("sum", "cumsum"):
        return Sum(factors=(0, 1)[: len(operands)])
    gives_values = result.dtype == operands[0].array.dtype
    if name in _EXTREMES and gives_values:
        return exact.Extreme(_EXTREMES[name], reduced_axes(operands[0], named))
    if name in _MAX_POOLS and gives_values:
        return exact.Extreme(is_maximum=True)
    if result.dtype.kind != "f" and not any(operand.element for operand in operands):
        return _on_integers(name, operands)
    return _on_floats(name, operands, named, result)


def reduced_axes(operand: Value, named: Mapping[str, Any]) -> tuple[int, ...]:
    rank = operand.array.ndim
    dims = named.get("dim", named.get("dims"))
    dims = [dims] if isinstance(dims, int) else dims or range(rank)
    return tuple(dim % rank for dim in dims) if rank else ()


def _on_integers(name: str, operands: Sequence[Value]) -> StepKind:
    if name in (*_OF_INTEGERS, "div") and len(operands) == 2:
        return exact.Elementwise(exact.integer_division)
    if name in _SHIFTS and len(operands) == 2:
        return exact.Elementwise(exact.shift)
    return exact.Elementwise() if name in (*_EXACT, *_COMPARISONS, *ARITHMETIC) else StepKind()


def _on_floats(name: str, operands: Sequence[Value], named: Mapping[str, Any], result: Array) -> StepKind:
    if name in _EXACT:
        return exact.Elementwise()
    if name in _COMPARISONS:
        return exact.Compare()
    if name in _SORTS and result.dtype.kind == "f":
        return StepKind()
    if result.dtype.kind != "f":
        return exact.Compare(is_elementwise=False, ties_are_free=name in _SORTS and not named.get("stable"))
    if name in _WHOLE:
        return rounding.Whole()
    if name in ARITHMETIC and not named.get("rounding_mode"):
        return ARITHMETIC[name]()
    if name in _ACTIVATIONS | _THROUGH_EXP:
        return Activation(largest_operand=_LARGEST_EXPONENT if name in _THROUGH_EXP else math.inf)
    if name in _FUNCTIONS:
        is_square = name == "pow" and named.get("exponent") == 2 and len(operands) == 1
        return rounding.Multiply() if is_square else function_named(_FUNCTIONS[name])
    if name in _AVERAGE_POOLS:
        window = math.prod(named.get("kernel_size", [])) ** (
            2 if len(named.get("kernel_size", [])) == 1 else 1
        )
        return Sum(factors=(0,), averages=max(window, operands[0].array.size // max(result.size, 1)), units=2)
    # A resampling rounds its coordinates, so its error grows with the size of the image.
    return Opaque(terms=max(result.shape) ** 2 if name in _RESAMPLING else 0)
