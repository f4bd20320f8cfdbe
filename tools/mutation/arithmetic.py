"""Faults in how numbers are held: a cast where none belongs, or a wrong last step."""

import math

import numpy as np

from matgate.graphs.elements import ELEMENTS, Element
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.room import room_of
from matgate.oracle.numbers import Array, dtype, rounded_to
from mutation.subject import Change, Mutant, Subject

_FLOATS = [ELEMENTS[name] for name in ("f32", "tf32", "f16", "bf16", "f8E4M3FN", "f8E5M2")]
_INTEGERS = [ELEMENTS[name] for name in ("i32", "i16", "i8")]
# From a value in units of the result's last bit, to a whole number.
_ROUNDINGS: dict[str, Change] = {
    "ties away from zero": lambda units: np.trunc(units + np.copysign(0.5, units)),
    "ties towards zero": lambda units: np.copysign(np.ceil(np.abs(units) - 0.5), units),
    "ties upwards": lambda units: np.floor(units + 0.5),
    "towards zero": np.trunc,
    "downwards": np.floor,
}


def cast(subject: Subject) -> Mutant | None:
    if subject.acc.kind == "complex":
        return None
    return subject.chance.choice([_cast_input, _limit_input, _cast_within])(subject)


def rounding(subject: Subject) -> Mutant | None:
    """Of the sum to its type, or of the result. Or the epilogue is left out."""
    epilogue = subject.case["epilogue"]
    if epilogue == "narrow":
        return _saturating_result(subject) if subject.acc.is_integer else _rounding_result(subject)
    has_negative_sums = subject.addends or any(each.element.kind != "unsigned" for each in subject.operands)
    is_left_out = {"bias": True, "relu": has_negative_sums, "tril": subject.step.sizes.get("n", 1) > 1}
    if is_left_out.get(epilogue) and subject.chance.random() < 0.5:
        return Mutant(description=f"{epilogue} left out", epilogue=np.asarray)
    largest_sum = subject.k * math.prod(2**each.element.precision - 1 for each in subject.operands)
    if subject.acc.is_integer and subject.acc.bits < 64 and largest_sum < 2**62:
        can_wrap = subject.step.start or largest_sum >= 2**subject.acc.precision
        return (
            Mutant(description="the sum saturates", partial_sum=_saturating(subject.acc))
            if can_wrap
            else None
        )
    return None


def _cast_input(subject: Subject) -> Mutant | None:
    tensor = subject.chance.choice([*subject.operands, *subject.addends])
    element = tensor.element
    if element.is_integer and tensor in subject.operands and subject.chance.random() < 0.5:
        return _wrong_extension(subject, tensor)
    through = subject.chance.choice(_INTEGERS if element.is_integer else _FLOATS)
    if _width(through) >= min(_width(element), _width(subject.result.element)):
        return None
    return Mutant(
        description=f"{tensor.name} through {through.name}", tensors={tensor.name: _through(through)}
    )


def _wrong_extension(subject: Subject, tensor: Tensor) -> Mutant | None:
    bits = tensor.element.bits
    if bits >= min(subject.result.element.bits if subject.acc.is_integer else 64, 64):
        return None

    def misread(values: Array) -> Array:
        unsigned = values.astype(np.int64) % 2**bits
        signed = unsigned - (unsigned >> (bits - 1) << bits)
        return np.asarray(unsigned if tensor.element.kind == "signed" else signed)

    return Mutant(
        description=f"{tensor.name} with the other signedness",
        tensors={tensor.name: misread},
        terms=np.asarray,
    )


def _limit_input(subject: Subject) -> Mutant | None:
    """Anywhere in the range that the operand shares with the accumulator."""
    tensor = subject.chance.choice(subject.operands)
    if tensor.element.is_integer:
        return None
    room = room_of(tensor.element, subject.acc)
    exponent = subject.chance.randint(room.lowest + 1, room.top)
    limit = 2.0**exponent
    changes: dict[str, Change] = {
        f"is 0 below 2**{exponent}": lambda values: np.where(np.abs(values) < limit, 0, values),
        f"is at most 2**{exponent}": lambda values: values.clip(-limit, limit),
        "loses its fractions": np.trunc,
    }
    how = subject.chance.choice(list(changes))
    return Mutant(
        description=f"{tensor.name} {how}",
        tensors={tensor.name: lambda values: changes[how](values.astype(np.float64)).astype(values.dtype)},
    )


def _cast_within(subject: Subject) -> Mutant | None:
    """Of each product, or of each partial sum."""
    through = subject.chance.choice(_INTEGERS if subject.acc.is_integer else _FLOATS)
    product_bits = sum(
        each.element.bits if subject.acc.is_integer else each.element.precision for each in subject.operands
    )
    is_of_sums = subject.chance.random() < 0.5
    needed = _width(subject.acc) if is_of_sums and subject.step.start else product_bits
    if _width(through) >= min(needed, _width(subject.result.element)):
        return None
    if is_of_sums:
        return Mutant(description=f"sums through {through.name}", partial_sum=_through(through))
    return Mutant(description=f"products through {through.name}", terms=_through(through))


def _rounding_result(subject: Subject) -> Mutant | None:
    element = subject.result.element
    between = [each for each in _FLOATS if element.precision + 1 < each.precision < subject.acc.precision]
    if between and subject.k > 1 and subject.chance.random() < 0.25:
        first = subject.chance.choice(between)
        return Mutant(
            description=f"rounded to {first.name} first",
            epilogue=lambda total: rounded_to(element, _to_bits(total, first.precision, np.rint)),
        )
    how = subject.chance.choice(list(_ROUNDINGS))
    return Mutant(
        description=f"rounded {how}",
        epilogue=lambda total: _to_bits(total, element.precision, _ROUNDINGS[how]),
    )


def _width(element: Element) -> int:
    return element.bits if element.is_integer else element.precision


def _saturating_result(subject: Subject) -> Mutant:
    return Mutant(description="narrow saturates", epilogue=_saturating(subject.result.element))


def _saturating(element: Element) -> Change:
    limits = np.iinfo(dtype(element))
    return lambda values: values.astype(np.int64).clip(limits.min, limits.max)


def _to_bits(values: Array, bits: int, to_whole: Change) -> Array:
    fraction, exponent = np.frexp(values.astype(np.float64))
    rounded: Array = np.ldexp(to_whole(fraction * 2**bits), exponent - bits)
    return rounded


def _through(element: Element) -> Change:
    """A float loses only bits, and no range: that is the milder fault."""
    if element.is_integer:
        return lambda values: values.astype(dtype(element)).astype(values.dtype)
    return lambda values: _to_bits(values, element.precision, np.rint).astype(values.dtype)
