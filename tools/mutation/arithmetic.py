"""Faults in how numbers are held: a cast where none belongs, or a wrong last step."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from matgate.graphs.elements import ELEMENTS, Element
from matgate.graphs.scalars import Cast, Operation, Read, tensors_in, walk
from matgate.graphs.steps import Contraction, Map
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.room import room_of
from matgate.oracle.numbers import Array, dtype
from mutation.subject import TOLERANCE_BITS, Change, Mutant, Subject, zeroing

_FLOATS = [ELEMENTS[name] for name in ("f32", "tf32", "f16", "bf16", "f8E4M3FN", "f8E5M2")]
_ROOM_FOR_SUMS = 14  # Binades at the top of a range, which only a bare product is given.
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
    """Of the sum to its type, of a result, or of a quantised value. Or a step is left out."""
    choices = [*_rounding_operations(subject), *_left_out_steps(subject)]
    if choices and (subject.chance.random() < 0.5 or not subject.acc.is_integer):
        return subject.chance.choice(choices)
    if not subject.program.is_one_product or subject.case["epilogue"] == "narrow":
        return None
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
    if _width(through) >= min(_width(element), _visible_width(subject, tensor)):
        return None
    return Mutant(
        description=f"{tensor.name} through {through.name}",
        tensors={tensor.name: _through(through)},
        gross=None if element.is_integer else zeroing(tensor.name),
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
    """Anywhere in the range that the input shares with the types on its way."""
    is_bare = subject.program.is_one_product
    tensor = subject.chance.choice(subject.operands if is_bare else subject.numbers)
    if tensor.element.is_integer or not subject.keeps_proportions(tensor):
        return None
    on_its_way = [subject.acc] if is_bare else [step.result.element for step in subject.steps_after(tensor)]
    rooms = [room_of(tensor.element, element) for element in on_its_way]
    top = min(room.top for room in rooms) - (0 if is_bare else _ROOM_FOR_SUMS)
    exponent = subject.chance.randint(max(room.lowest for room in rooms) + 1, max(top, 0))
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
        gross=zeroing(tensor.name),
    )


def _cast_within(subject: Subject) -> Mutant | None:
    """Of each product, or of each partial sum."""
    through = subject.chance.choice(_INTEGERS if subject.acc.is_integer else _FLOATS)
    product_bits = sum(
        each.element.bits if subject.acc.is_integer else each.element.precision
        for each in subject.step.factors[:2]
    )
    is_of_sums = subject.chance.random() < 0.5
    needed = _width(subject.acc) if is_of_sums and subject.step.start else product_bits
    if any(subject.lineage.is_inexact(Read(factor)) for factor in subject.step.factors):
        needed = subject.step.lhs.element.precision - TOLERANCE_BITS
    if _width(through) >= min(needed, _visible_width(subject, subject.step.result)):
        return None
    if is_of_sums:
        return Mutant(description=f"sums through {through.name}", partial_sum=_through(through))
    return Mutant(description=f"products through {through.name}", terms=_through(through))


def _rounding_operations(subject: Subject) -> Iterator[Mutant]:
    """A float that a later step computes with may keep its bits, and an inexact one has no right rounding."""
    for step in subject.graph.steps:
        if not isinstance(step, Map) or subject.lineage.is_inexact(Read(step.result)):
            continue
        last = step.formula
        is_final = step.result in subject.graph.results and isinstance(last, Cast)
        if is_final and isinstance(last, Cast) and last.operand.element.bits > last.element.bits:
            if not last.element.is_integer and _has_more_bits(subject, last):
                yield _rounding_result(subject, last)
            elif last.operand.element.is_integer:
                yield Mutant(description="narrowing saturates", operations={last: _saturating(last.element)})
        for part in walk(last):
            if isinstance(part, Operation) and part.op == "round":
                how = subject.chance.choice(list(_ROUNDINGS))
                yield Mutant(
                    description=f"quantised {how}", operations={part: _ROUNDINGS[how]}, gross=zeroing(part)
                )


def _has_more_bits(subject: Subject, narrowing: Cast) -> bool:
    """Not if it only undoes a widening, nor if no sum can have them."""
    factors = [factor.element for factor in subject.step.factors]
    if all(each.is_integer or each.is_sub_byte for each in factors) or (
        subject.k == 1 and not subject.addends
    ):
        growth = subject.k.bit_length() if all(each.is_integer for each in factors) else 0
        if sum(each.precision for each in factors) + growth <= narrowing.element.precision + 1:
            return False
    [source] = tensors_in(narrowing)
    before = subject.graph.producers.get(source.name)
    return not (isinstance(before, Map) and isinstance(before.formula, Cast))


def _left_out_steps(subject: Subject) -> Iterator[Mutant]:
    """Those that give what they take, in type and in shape."""
    hides_nothing = {"relu": not _has_negative_sums(subject), "tril": subject.step.sizes.get("n") == 1}
    if hides_nothing.get(subject.case.axes.get("epilogue", "")):
        return
    for step in subject.graph.steps:
        result, first = step.result, step.inputs[0] if step.inputs else None
        if isinstance(step, Map) and step.only_moves and step.inputs[0].dims == result.dims:
            continue  # A bias that has the result's shape is copied as it is.
        if (
            first
            and not isinstance(step, Contraction)
            and (first.element, first.shape) == (result.element, result.shape)
        ):
            yield Mutant(description=f"{result.name} left out", steps={result.name: np.asarray})


def _has_negative_sums(subject: Subject) -> bool:
    return bool(subject.addends) or any(each.element.kind != "unsigned" for each in subject.operands)


def _rounding_result(subject: Subject, narrowing: Cast) -> Mutant:
    element, wide = narrowing.element, narrowing.operand.element
    between = [each for each in _FLOATS if element.precision + 1 < each.precision < wide.precision]
    if between and subject.k > 1 and subject.program.is_one_product and subject.chance.random() < 0.25:
        first = subject.chance.choice(between)
        change: Change = partial(_to_bits, bits=first.precision, to_whole=np.rint)
        return Mutant(description=f"rounded to {first.name} first", operations={narrowing: change})
    how = subject.chance.choice(list(_ROUNDINGS))
    change = partial(_to_bits, bits=element.precision, to_whole=_ROUNDINGS[how])
    return Mutant(description=f"rounded {how}", operations={narrowing: change}, gross=zeroing(narrowing))


def _visible_width(subject: Subject, tensor: Tensor) -> int:
    if subject.program.is_one_product or tensor.element.is_integer:
        return _width(subject.result.element)
    return subject.visible_bits(tensor)


def _width(element: Element) -> int:
    return element.bits if element.is_integer else element.precision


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
