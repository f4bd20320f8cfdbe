"""The `types` axis: the element types of two operands and of their sum."""

import random
import re
from functools import cache
from typing import NamedTuple

from matgate.errors import unknown_name
from matgate.families.axis import Axis, Trait
from matgate.graphs.elements import ELEMENTS, Element

_BY_LOWERCASE = {name.lower(): element for name, element in ELEMENTS.items()}


class Types(NamedTuple):
    lhs: Element
    rhs: Element
    acc: Element

    @property
    def name(self) -> str:
        shown = (self.lhs, self.acc) if self.lhs is self.rhs else self
        return "_".join(element.name for element in shown)


@cache
def parse_types(text: str) -> Types:
    """`operands_accumulator` or `lhs_rhs_accumulator`."""
    names = re.sub(r"(?i)complex<(\w+)>", r"c\1", text).split("_")
    if len(names) not in (2, 3):
        raise ValueError(f"types {text!r} must be operands_accumulator or lhs_rhs_accumulator, as in f16_f32")
    elements = [_parse_element(name.strip()) for name in names]
    types = Types(lhs=elements[0], rhs=elements[-2], acc=elements[-1])
    if not types.acc.can_accumulate:
        accumulators = ", ".join(name for name, element in ELEMENTS.items() if element.can_accumulate)
        raise ValueError(f"{types.acc.name} cannot be an accumulator. These can: {accumulators}")
    if types.acc.is_integer and not (types.lhs.is_integer and types.rhs.is_integer):
        raise ValueError(f"types {text!r}: an integer accumulator needs integer operands")
    if len({element.kind == "complex" for element in types}) > 1:
        raise ValueError(f"types {text!r}: complex and real types do not mix")
    return types


def _parse_element(name: str) -> Element:
    if name.lower() not in _BY_LOWERCASE:
        raise ValueError(unknown_name("element type", name, ELEMENTS))
    return _BY_LOWERCASE[name.lower()]


def draw_rare_types(chance: random.Random) -> str:
    """Any operand type, now and then beside another, with an accumulator that is wide enough."""
    lhs, other = chance.choices(list(ELEMENTS.values()), k=2)
    rhs = other if chance.random() < 0.25 else lhs
    accumulators = [
        element.name
        for element in ELEMENTS.values()
        if element.can_accumulate
        and element.is_integer == (lhs.is_integer and rhs.is_integer)
        and (element.kind == "complex") == (lhs.kind == "complex")
        and element.bits >= max(lhs.bits, rhs.bits)
    ]
    return f"{lhs.name}_{rhs.name}_{chance.choice(accumulators or [lhs.name])}"


TYPES_AXIS = Axis(
    parse=lambda text: parse_types(text).name,
    help="operands_accumulator or lhs_rhs_accumulator, as in f16_f32",
    simplest="f32_f32",
    # These favour what IREE has special code for.
    weights={
        **{"f32_f32": 12, "i8_i32": 6, "f16_f32": 5, "bf16_f32": 5, "f16_f16": 2, "bf16_bf16": 2},
        **{"ui8_i32": 1, "ui8_i8_i32": 1, "i8_f32": 1, "f32_i8_f32": 1, "f16_ui4_f32": 1},
    },
)
TYPE_TRAITS = {
    "lhs": Trait(lambda case: parse_types(case.types).lhs.name, ELEMENTS),
    "rhs": Trait(lambda case: parse_types(case.types).rhs.name, ELEMENTS),
    "acc": Trait(lambda case: parse_types(case.types).acc.name, ELEMENTS),
}
