"""Operations on elements: what each is in NumPy, and how each dialect spells it. A new one is one row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ScalarOp:
    # Takes the numpy module and the operands. NumPy is passed in because only workers may load it.
    compute: Callable[..., Any]
    linalg: dict[str, str]  # Its spelling in the body of a generic op, by the kind of its last operand.
    frontends: dict[str, str] = field(default_factory=dict)  # By dialect.
    rounds: bool = False  # Its exact result may not fit its type.
    # Compilers do not round it correctly: it may be off by so many rounding units of an f32 or an f64.
    approximation: int = 0
    # Takes what `compute` does, and marks where even an approximation gives a result that fits its type.
    is_easy: Callable[..., Any] = lambda np, *operands: False
    # Likewise, and marks where the result may be anything.
    is_undefined: Callable[..., Any] | None = None
    is_curved: bool = False  # Only operands of about the size of 1 show what it does.
    clips: bool = False  # It hides the values on one side of a bound.
    compares: bool = False  # It gives a truth value.
    jumps: bool = False  # It gives a whole number.


def _spelt(floats: str, signed: str = "", unsigned: str = "", complexes: str = "") -> dict[str, str]:
    spellings = {"float": floats, "signed": signed, "unsigned": unsigned or signed, "complex": complexes}
    return {kind: spelling for kind, spelling in spellings.items() if spelling}


def _in_frontends(onnx: str, torch: str, stablehlo: str) -> dict[str, str]:
    return {"onnx": onnx, "torch": torch, "stablehlo": stablehlo}


def _erf(np: Any, values: Any) -> Any:
    """NumPy has none."""
    flat = np.fromiter(map(math.erf, np.ravel(values).tolist()), float, np.size(values))
    return flat.reshape(np.shape(values))


def _round_away(np: Any, values: Any) -> Any:
    """Adding a half first would round once more, as for the largest float below 0.5."""
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _curve(compute: Callable[..., Any], spelling: str, approximation: int = 4) -> ScalarOp:
    return ScalarOp(compute, _spelt(spelling), rounds=True, approximation=approximation, is_curved=True)


def _whole(compute: Callable[..., Any], spelling: str) -> ScalarOp:
    return ScalarOp(compute, _spelt(spelling), jumps=True)


def _division(compute: Callable[..., Any], signed: str, unsigned: str = "") -> ScalarOp:
    """Of integers."""

    def is_undefined(np: Any, a: Any, b: Any) -> Any:
        return (b == 0) | ((a == np.iinfo(a.dtype).min) & (b.astype(np.int64) == -1) & (a < 0))

    return ScalarOp(compute, _spelt("", signed, unsigned), rounds=True, is_undefined=is_undefined)


def _shift(compute: Callable[..., Any], signed: str, unsigned: str = "") -> ScalarOp:
    def is_undefined(np: Any, a: Any, b: Any) -> Any:
        return (b < 0) | (b >= 8 * a.itemsize)

    return ScalarOp(compute, _spelt("", signed, unsigned), rounds=True, is_undefined=is_undefined)


# Only users' files have these.
_READ_ONLY = {
    "assume": ScalarOp(
        lambda np, lowest, highest, divisor, a: a,
        {},
        is_undefined=lambda np, lowest, highest, divisor, a: (
            (a < lowest) | (a > highest) | (a % divisor != 0)
        ),
    ),
    "absolute": ScalarOp(lambda np, a: np.abs(a), _spelt("math.absf", "math.absi")),
    "copysign": ScalarOp(lambda np, a, b: np.copysign(a, b), _spelt("math.copysign")),
    "fmax": ScalarOp(lambda np, a, b: np.fmax(a, b), _spelt("arith.maxnumf"), clips=True),
    "fmin": ScalarOp(lambda np, a, b: np.fmin(a, b), _spelt("arith.minnumf"), clips=True),
    "equal": ScalarOp(lambda np, a, b: a == b, _spelt("arith.cmpf oeq,", "arith.cmpi eq,"), compares=True),
    "bitwise_and": ScalarOp(lambda np, a, b: a & b, _spelt("", "arith.andi")),
    "bitwise_or": ScalarOp(lambda np, a, b: a | b, _spelt("", "arith.ori")),
    "bitwise_xor": ScalarOp(lambda np, a, b: a ^ b, _spelt("", "arith.xori")),
    "shift_left": _shift(lambda np, a, b: a << b, "arith.shli"),
    "shift_right": _shift(lambda np, a, b: a >> b, "arith.shrsi", "arith.shrui"),
    "quotient": _division(lambda np, a, b: (a - np.fmod(a, b)) // b, "arith.divsi", "arith.divui"),
    "remainder": _division(lambda np, a, b: np.fmod(a, b), "arith.remsi", "arith.remui"),
    "floor_quotient": _division(lambda np, a, b: a // b, "arith.floordivsi"),
    "ceiling_quotient": _division(
        lambda np, a, b: a // b + (a % b != 0), "arith.ceildivsi", "arith.ceildivui"
    ),
    "floor": _whole(lambda np, a: np.floor(a), "math.floor"),
    "ceiling": _whole(lambda np, a: np.ceil(a), "math.ceil"),
    "truncate": _whole(lambda np, a: np.trunc(a), "math.trunc"),
    "round_away": _whole(_round_away, "math.round"),
    "sqrt": _curve(lambda np, a: np.sqrt(a), "math.sqrt", approximation=1),
    "rsqrt": _curve(lambda np, a: 1 / np.sqrt(a), "math.rsqrt"),
    "exp2": _curve(lambda np, a: np.exp2(a), "math.exp2"),
    "expm1": _curve(lambda np, a: np.expm1(a), "math.expm1"),
    "log": _curve(lambda np, a: np.log(a), "math.log"),
    "log2": _curve(lambda np, a: np.log2(a), "math.log2"),
    "log1p": _curve(lambda np, a: np.log1p(a), "math.log1p"),
    "tanh": _curve(lambda np, a: np.tanh(a), "math.tanh"),
    "sin": _curve(lambda np, a: np.sin(a), "math.sin"),
    "cos": _curve(lambda np, a: np.cos(a), "math.cos"),
    "atan": _curve(lambda np, a: np.arctan(a), "math.atan"),
    "power": _curve(lambda np, a, b: np.power(a, b), "math.powf", approximation=16),
}
SCALAR_OPS = {
    **_READ_ONLY,
    "add": ScalarOp(
        lambda np, a, b: a + b,
        _spelt("arith.addf", "arith.addi", complexes="complex.add"),
        _in_frontends("Add", "add.Tensor", "stablehlo.add"),
        rounds=True,
    ),
    "subtract": ScalarOp(
        lambda np, a, b: a - b,
        _spelt("arith.subf", "arith.subi", complexes="complex.sub"),
        _in_frontends("Sub", "sub.Tensor", "stablehlo.subtract"),
        rounds=True,
    ),
    "multiply": ScalarOp(
        lambda np, a, b: a * b,
        _spelt("arith.mulf", "arith.muli", complexes="complex.mul"),
        _in_frontends("Mul", "mul.Tensor", "stablehlo.multiply"),
        rounds=True,
    ),
    "divide": ScalarOp(
        lambda np, a, b: a / b,
        _spelt("arith.divf"),
        _in_frontends("Div", "div.Tensor", "stablehlo.divide"),
        rounds=True,
        approximation=1,  # GPUs multiply by a reciprocal.
        is_easy=lambda np, a, b: (a == 0) | (np.abs(np.frexp(b)[0]) == 0.5),
    ),
    "negate": ScalarOp(
        lambda np, a: -a, _spelt("arith.negf"), _in_frontends("Neg", "neg", "stablehlo.negate")
    ),
    "exp": ScalarOp(
        lambda np, a: np.exp(a),
        _spelt("math.exp"),
        _in_frontends("Exp", "exp", "stablehlo.exponential"),
        rounds=True,
        approximation=2,
        is_easy=lambda np, a: (a == 0) | (a == -np.inf),
        is_curved=True,
    ),
    "erf": ScalarOp(
        _erf,
        _spelt("math.erf"),
        _in_frontends("Erf", "erf", "chlo.erf"),
        rounds=True,
        approximation=4,
        is_easy=lambda np, a: a == 0,
        is_curved=True,
    ),
    "round": ScalarOp(
        lambda np, a: np.rint(a),
        _spelt("math.roundeven"),
        _in_frontends("Round", "round", "stablehlo.round_nearest_even"),
        jumps=True,
    ),
    "maximum": ScalarOp(
        lambda np, a, b: np.maximum(a, b),
        _spelt("arith.maximumf", "arith.maxsi", "arith.maxui"),
        _in_frontends("Max", "maximum", "stablehlo.maximum"),
        clips=True,
    ),
    "minimum": ScalarOp(
        lambda np, a, b: np.minimum(a, b),
        _spelt("arith.minimumf", "arith.minsi", "arith.minui"),
        _in_frontends("Min", "minimum", "stablehlo.minimum"),
        clips=True,
    ),
    "greater": ScalarOp(
        lambda np, a, b: a > b,
        _spelt("arith.cmpf ogt,", "arith.cmpi sgt,", "arith.cmpi ugt,"),
        _in_frontends("Greater", "gt.Tensor", "stablehlo.compare GT,"),
        compares=True,
    ),
    "at_most": ScalarOp(
        lambda np, a, b: a <= b,
        _spelt("arith.cmpf ole,", "arith.cmpi sle,", "arith.cmpi ule,"),
        _in_frontends("LessOrEqual", "le.Tensor", "stablehlo.compare LE,"),
        compares=True,
    ),
    "select": ScalarOp(
        lambda np, condition, a, b: np.where(condition, a, b),
        _spelt("arith.select", "arith.select", complexes="arith.select"),
        _in_frontends("Where", "where.self", "stablehlo.select"),
    ),
}
