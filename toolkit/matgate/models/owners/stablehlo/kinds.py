"""This module says which kind of step each op of StableHLO and CHLO is. An unknown op is opaque."""

import math
from collections.abc import Sequence

from matgate.models.reading.attributes import integers
from matgate.models.reading.syntax import Op
from matgate.models.reference import exact, rounding
from matgate.models.reference.functions import ACCURACIES, Activation, Opaque, function_named
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import StepKind, Value
from matgate.oracle.numbers import Array

_MOVES = {
    *("reshape", "transpose", "broadcast", "broadcast_in_dim", "slice", "reverse", "dynamic_slice", "gather"),
    "torch_index_select",
}
_EXACT = {"negate", "abs", "not", "and", "or", "xor"}
_ARITHMETIC = {
    **dict.fromkeys(["add", "subtract"], rounding.Add),
    **dict.fromkeys(["multiply", "square"], rounding.Multiply),
    "divide": rounding.Divide,
}
_WHOLE = {"floor", "ceil", "round_nearest_even", "round_nearest_afz"}
_PRODUCTS = {"dot", "dot_general", "convolution", "einsum"}
_FUNCTIONS = {name: name for name in ACCURACIES} | {"exponential": "exp", "sine": "sin", "cosine": "cos"}
_FUNCTIONS |= dict.fromkeys(["tan", "atan2", "asin", "acos", "cbrt"], "power")
_ACTIVATIONS = {"logistic", "erfc", "exponential_minus_one", "log_plus_one", "asinh", "acosh", "atanh"}
_THROUGH_EXP = {"sinh", "cosh"}
_LARGEST_EXPONENT = 30


def short_name(op: Op) -> str:
    return op.name.partition(".")[2].removeprefix("broadcast_" if op.name.startswith("chlo.") else "")


def kind_of(op: Op, operands: Sequence[Value], result: Array) -> StepKind:
    name = short_name(op)
    if name in _MOVES:
        return exact.Move()
    if name == "concatenate":
        return exact.Move(data=None)
    if name in ("pad", "dynamic_update_slice"):
        return exact.Move(data=(0, 1))
    if name == "select":
        return exact.Select()
    if name in ("maximum", "minimum"):
        return exact.Bound()
    if name in _PRODUCTS:
        return Sum()
    if op.regions:
        return _with_region(op, result)
    if not any(operand.element for operand in operands):
        is_division = name in ("divide", "remainder")
        return exact.Elementwise(exact.integer_division if is_division else None)
    return _on_floats(name, result)


def combiner_of(op: Op) -> str:
    """Gives the one op in a region, "" if it has none, and "several" if it has more."""
    *ops, _ = op.regions[-1][0].ops
    return "several" if ops[1:] else "".join(map(short_name, ops))


def _with_region(op: Op, result: Array) -> StepKind:
    name, combiner = short_name(op), combiner_of(op)
    if name == "scatter" and not combiner and len(op.results) == 1:
        return exact.Move(data=(0, 2))
    if name in ("reduce", "reduce_window", "scatter") and combiner == "add":
        return Sum(factors=(2 if name == "scatter" else 0,))
    if name in ("reduce", "reduce_window") and combiner in ("maximum", "minimum"):
        axes = integers(op.attributes["dimensions"]) if name == "reduce" else []
        return exact.Extreme(combiner == "maximum", tuple(axes))
    if result.dtype.kind != "f":
        is_unstable = name == "sort" and op.attributes.get("is_stable") != "true"
        return exact.Compare(is_elementwise=False, ties_are_free=is_unstable)
    inner = {short_name(each) for each in op.walk()}
    return Opaque() if inner & {*_ARITHMETIC, *_FUNCTIONS} else StepKind()


def _on_floats(name: str, result: Array) -> StepKind:
    if name in _EXACT:
        return exact.Elementwise()
    if name in ("compare", "sign", "is_finite"):
        return exact.Compare()
    if result.dtype.kind != "f":
        return exact.Compare(is_elementwise=False)
    if name in _WHOLE:
        return rounding.Whole()
    if name in _ARITHMETIC:
        return _ARITHMETIC[name]()
    if name in _FUNCTIONS:
        return function_named(_FUNCTIONS[name])
    if name in _ACTIVATIONS | _THROUGH_EXP:
        return Activation(largest_operand=_LARGEST_EXPONENT if name in _THROUGH_EXP else math.inf)
    return StepKind() if name == "top_k" else Opaque()
