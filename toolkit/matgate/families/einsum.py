"""Any product of two tensors, as an equation says it."""

import random
import re
import string
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from matgate.families import common_axes
from matgate.families.axis import Axis
from matgate.families.case import AxisValues, Case
from matgate.families.composed import ComposedFamily
from matgate.families.products import CaseBuilder
from matgate.families.sizes import draw_sizes_within, numbers_in, shapes_axis
from matgate.families.types import TYPES_AXIS
from matgate.graphs.building import require
from matgate.graphs.tensor import Tensor

_MOST_LETTERS = 10
_MOST_PRODUCTS = 300_000


class Equation(NamedTuple):
    lhs: str
    rhs: str
    result: str

    def __str__(self) -> str:
        return "_".join(self)

    @property
    def letters(self) -> str:
        return "".join(dict.fromkeys(self.lhs + self.rhs))


def parse_equation(text: str) -> Equation:
    """As NumPy writes it, or as ids do."""
    found = re.fullmatch(r"([a-z]+)[,_]([a-z]+)(?:->|_)([a-z]*)", "".join(text.split()))
    if not found:
        raise ValueError(f"equation {text!r} must be like 'bmk,kn->bmn' or bmk_kn_bmn, in small letters")
    equation = Equation(*found.groups())
    for letter in "".join(equation):
        if any(part.count(letter) > 1 for part in equation) or sum(letter in part for part in equation) < 2:
            raise ValueError(f"equation {text!r}: {letter} must be in two or three tensors, and once in each")
    if len(equation.letters) > _MOST_LETTERS:
        raise ValueError(f"equation {text!r} has more than {_MOST_LETTERS} letters")
    return equation


def _draw_equation(chance: random.Random) -> str:
    batch = chance.choice(("", "", "a", "ab"))
    rows = chance.choice(("", "l", "l", "lm", "lm"))
    columns = chance.choice(("", "n", "n", "no"))
    summed = chance.choice(("", "k", "k", "k", "jk", "jk"))
    parts = [batch + rows + summed, batch + summed + columns, batch + rows + columns]
    shuffled = ["".join(chance.sample(part, len(part))) if chance.random() < 0.6 else part for part in parts]
    return "_".join(shuffled)


class Einsum(ComposedFamily):
    name = "einsum"
    weight = 2
    axes: ClassVar[Mapping[str, Axis]] = {
        "op": common_axes.op_axis({"einsum": 1}),
        "shapes": shapes_axis("a size for each letter", "2x16x32x8", counts=range(1, _MOST_LETTERS + 1)),
        "types": TYPES_AXIS,
        "equation": Axis(
            parse=lambda text: str(parse_equation(text)),
            help="As in bmk_kn_bmn",
            draw=_draw_equation,
            includes=lambda shrunk, other: True,
        ),
        "dynamic": common_axes.dynamic_axis(string.ascii_lowercase, {"static": 3, "dynamic": 2}),
        "init": common_axes.INIT,
        "weights": common_axes.WEIGHTS,
        "left": common_axes.LEFT,
        "right": common_axes.RIGHT,
        "after": common_axes.AFTER,
        "form": common_axes.FORM,
        "dialect": common_axes.DIALECT,
        "data": common_axes.DATA,
        "check": common_axes.CHECK,
    }

    def letters(self, case: Case) -> str:
        return parse_equation(case["equation"]).letters

    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        equation = parse_equation(builder.case["equation"])
        has_its_sizes = len(numbers_in(builder.case.shapes)) == len(equation.letters)
        require(has_its_sizes, f"{equation} needs a shape with sizes for {', '.join(equation.letters)}")
        lhs = builder.left("lhs", equation.lhs)
        rhs = builder.right("rhs", equation.rhs)
        return [builder.after(builder.product(lhs, rhs, tuple(equation.result)))]

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        letters = parse_equation(axes["equation"]).letters
        return {"shapes": draw_sizes_within(chance, [65] * len(letters), _MOST_PRODUCTS)}
