"""These rules say where an integer op of arith breaks a promise such as `nsw`, and so gives poison."""

from collections.abc import Callable, Sequence

import numpy as np

from matgate.graphs.elements import Element
from matgate.models.reference.trace import IntegerRange, Poison, Step
from matgate.oracle.numbers import Array, in_double

# The operations that can wrap, without wrapping.
_IN_DOUBLES: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "shift_left": lambda value, amount: value * 2.0**amount,
    "cast": np.positive,
}


def broken_promises(op: str, flags: frozenset[str], types: Sequence[Element], step: Step) -> Poison | None:
    """Gives the poison of one op. `types` are those of its operands, and then that of its result."""
    operands, result = step.arrays, step.result.array
    marks = np.zeros((), bool)
    for flag in flags & {"nsw", "nuw"}:
        *read, wrapped = (
            _as_doubles(values, element, is_signed=flag == "nsw")
            for values, element in zip([*operands, result], types, strict=True)
        )
        # Doubles are not exact for i64, but a result that has wrapped is off by far more than they are.
        marks = marks | (np.abs(_IN_DOUBLES[op](*read) - wrapped) >= 2.0 ** (types[-1].bits - 1))
    if "nneg" in flags:
        marks = marks | (operands[0] < 0)
    if "exact" in flags:
        divisor = np.ones_like(operands[1]) << operands[1] if op == "shift_right" else operands[1]
        is_inexact = result * divisor != operands[0]
        if is_inexact.any() and not step.operands[1].sources:
            multiple = int(np.lcm.reduce(np.abs(divisor), axis=None))
            return step.poison_where(marks | is_inexact, "is not exact", IntegerRange(multiple_of=multiple))
        marks = marks | is_inexact
    ranges = [IntegerRange(lowest=0)] if flags & {"nuw", "nneg"} else []
    return step.poison_where(
        np.asarray(marks), f"breaks its promise of {' and '.join(sorted(flags))}", *ranges
    )


def wrapping_sums(
    flags: frozenset[str], element: Element, add_up: Callable[..., Array], step: Step
) -> Poison | None:
    """Gives the poison of a sum whose additions promise not to wrap. `add_up` sums doubles in its place."""
    marks = np.zeros((), bool)
    for flag in flags & {"nsw", "nuw"}:
        magnitudes = add_up(*(np.abs(in_double(operand)) for operand in step.arrays))
        marks = marks | (magnitudes >= 2.0 ** (element.bits - (flag == "nsw")))
        marks = marks | (flag == "nuw" and any((operand < 0).any() for operand in step.arrays))
    return step.poison_where(np.asarray(marks), f"could break its promise of {' and '.join(sorted(flags))}")


def _as_doubles(values: Array, element: Element, is_signed: bool) -> Array:
    doubles = in_double(values)
    return doubles if is_signed else np.where(doubles < 0, doubles + 2.0**element.bits, doubles)
