"""Ops of arith, math and affine, as formulas for one element."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from matgate.graphs.elements import BOOLEAN, ELEMENTS, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Constant, Scalar, apply, cast
from matgate.models.reading.attributes import AffineMap, Unreadable, affine_formula, integers, parse_type
from matgate.models.reading.known_attributes import flags_of
from matgate.models.reading.syntax import Op

# By its spelling, each operation and whether that reads its integers as unsigned.
_OPERATIONS = {
    spelling: (name, kind == "unsigned" and spelling != op.linalg["signed"])
    for name, op in SCALAR_OPS.items()
    for kind, spelling in op.linalg.items()
    if kind != "complex"
}
_ON_TRUTH_VALUES = ("bitwise_and", "bitwise_or", "bitwise_xor", "select", "multiply")
_SIGNED_CASTS = ("extf", "truncf", "extsi", "trunci", "sitofp", "fptosi", "index_cast")
_UNSIGNED_CASTS = ("extui", "uitofp", "index_castui")
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "uno",
    "true",
)
# A comparison that is true for NaN is the negation of one that is not.
_OPPOSITES = {
    "ueq": "one",
    "ugt": "ole",
    "uge": "olt",
    "ult": "oge",
    "ule": "ogt",
    "une": "oeq",
    "uno": "ord",
    "true": "false",
}
_MOST_FACTORS = 8  # A higher power is not multiplied out.


def is_elementwise(op: Op) -> bool:
    return op.name.startswith(("arith.", "math.", "affine.")) and op.name != "arith.constant"


def formula_of(op: Op, operands: Sequence[Scalar]) -> Scalar:
    """Raises `Unreadable`."""
    if op.name in _OPERATIONS:
        return _operation(*_OPERATIONS[op.name], operands, flags_of(op))
    kind = op.name.removeprefix("arith.")
    if kind in (*_SIGNED_CASTS, *_UNSIGNED_CASTS, "fptoui"):
        source = operands[0]
        if flags := flags_of(op):  # They are checked by a cast of its own, which reads the source as signed.
            target = parse_type(op.result_types[0]).element
            is_narrowing = target.is_integer and target.bits < source.element.bits
            if BOOLEAN in (target, source.element):
                raise Unreadable(f"this op on i1 with {min(flags)}")
            source = Cast(source, target if is_narrowing else source.element, flags)
        return _cast(kind, source, parse_type(op.result_types[0]).element)
    if op.name not in _COMPOSITES:
        raise Unreadable("this op")
    return _COMPOSITES[op.name](op, *operands)


def as_unsigned(value: Scalar) -> Scalar:
    return cast(value, _unsigned(value.element))


def _unsigned(element: Element) -> Element:
    return element if element is BOOLEAN else ELEMENTS[f"ui{element.bits}"]


def _operation(name: str, is_unsigned: bool, operands: Sequence[Scalar], flags: frozenset[str]) -> Scalar:
    element = operands[-1].element
    if element is BOOLEAN and name not in _ON_TRUTH_VALUES and not is_unsigned:
        raise Unreadable("this op on i1")
    if element is BOOLEAN and flags:
        raise Unreadable(f"this op on i1 with {min(flags)}")
    taken = map(as_unsigned, operands) if is_unsigned else operands
    result = replace(apply(name, *taken), flags=flags)
    return cast(result, element) if is_unsigned else result


def _cast(kind: str, value: Scalar, element: Element) -> Scalar:
    if kind in _UNSIGNED_CASTS:
        return cast(as_unsigned(value), element)
    if kind == "fptoui":
        return cast(cast(value, _unsigned(element)), element)
    if element is BOOLEAN and value.element.is_integer:
        one = Constant(1, value.element)
        return apply("equal", apply("bitwise_and", value, one), one)
    if value.element is BOOLEAN:  # As a signed number, true is -1.
        return apply("select", value, Constant(-1, element), Constant(0, element))
    return cast(value, element)


def _negated(truth: Scalar) -> Scalar:
    return apply("bitwise_xor", truth, Constant(1, BOOLEAN))


def _compared(relation: str, a: Scalar, b: Scalar) -> Scalar:
    """False where either is NaN."""
    match relation:
        case "eq":
            return apply("equal", a, b)
        case "gt" | "lt":
            return apply("greater", *((a, b) if relation == "gt" else (b, a)))
        case "le" | "ge":
            return apply("at_most", *((a, b) if relation == "le" else (b, a)))
    either = {"ne": ("lt", "gt"), "rd": ("lt", "ge")}[relation]
    return apply("bitwise_or", *(_compared(each, a, b) for each in either))


def _compare_integers(op: Op, a: Scalar, b: Scalar) -> Scalar:
    predicate = INTEGER_PREDICATES[integers(op.attributes["predicate"])[0]]
    if predicate.startswith("u"):
        a, b = as_unsigned(a), as_unsigned(b)
    elif predicate.startswith("s") and a.element is BOOLEAN:
        a, b = b, a
    return _compared(predicate[-2:], a, b)


def _compare_floats(op: Op, a: Scalar, b: Scalar) -> Scalar:
    predicate = FLOAT_PREDICATES[integers(op.attributes["predicate"])[0]]
    ordered = _OPPOSITES.get(predicate, predicate)
    truth = Constant(0, BOOLEAN) if ordered == "false" else _compared(ordered[1:], a, b)
    return truth if ordered == predicate else _negated(truth)


def _power(op: Op, base: Scalar, exponent: Scalar) -> Scalar:
    if isinstance(exponent, Constant) and exponent.value in range(1, _MOST_FACTORS + 1):
        return functools.reduce(functools.partial(apply, "multiply"), [base] * int(exponent.value))
    return apply("power", base, cast(exponent, base.element))


def assumed(value: Scalar, assumption: str) -> Scalar:
    """Gives a value of `util.assume.int`, which is undefined unless its assumption holds."""
    unsigned = as_unsigned(value)
    element = unsigned.element
    stated = {name: int(number) for name, number in re.findall(r"(\w+) = (\d+)", assumption)}
    highest = min(stated.get("umax", 2**64), element.integer_limits[1])
    bounds = stated.get("umin", 0), highest, stated.get("udiv", 1) or 1
    return cast(apply("assume", *(Constant(bound, element) for bound in bounds), unsigned), value.element)


def _affine(combine: str) -> Callable[..., Scalar]:
    def formula(op: Op, *operands: Scalar) -> Scalar:
        variables, results = AffineMap.parse(op.attributes["map"])
        values = dict(zip(variables, operands, strict=True))
        return functools.reduce(
            functools.partial(apply, combine), [affine_formula(each, values) for each in results]
        )

    return formula


_COMPOSITES: dict[str, Callable[..., Scalar]] = {
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "math.fma": lambda op, a, b, c: apply("add", apply("multiply", a, b), c),
    "math.fpowi": _power,
    "math.isnan": lambda op, a: _negated(apply("equal", a, a)),
    "affine.apply": _affine("add"),
    "affine.min": _affine("minimum"),
    "affine.max": _affine("maximum"),
}
