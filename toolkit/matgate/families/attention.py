"""Scaled dot-product attention."""

import math
import random
from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar

from matgate.families import common_axes
from matgate.families.axis import Axis, one_of, smaller_numbers
from matgate.families.case import AxisValues, Case
from matgate.families.composed import ComposedFamily
from matgate.families.products import CaseBuilder
from matgate.families.sizes import draw_sizes_within, joined, numbers_in, shapes_axis
from matgate.families.types import TYPES_AXIS
from matgate.graphs import functions
from matgate.graphs.building import STATIC, require
from matgate.graphs.dialects import LINALG
from matgate.graphs.elements import BOOLEAN, F32
from matgate.graphs.scalars import Constant, Position, Read, Scalar, apply
from matgate.graphs.tensor import Tensor

_USUAL_SCALE = "default"
_MOST_PRODUCTS = 400_000
_SCALES = (1e-4, 1e3)
# The dimensions of the query, the key, the value and the result.
_LAYOUTS = {
    "bhsd": ("bhld", "bhsd", "bhsv", "bhlv"),
    "bshd": ("blhd", "bshd", "bshv", "blhv"),
    "bhds": ("bhld", "bhds", "bhvs", "bhlv"),
}


def _parse_scale(text: str) -> str:
    if text.lower() == _USUAL_SCALE:
        return _USUAL_SCALE
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not _SCALES[0] <= scale <= _SCALES[1]:
        raise ValueError(
            f"scale {text!r} must be {_USUAL_SCALE}, or a number from {_SCALES[0]:g} to {_SCALES[1]:g}"
        )
    return f"{Decimal(repr(scale)).normalize():f}"


def _parse_sharing(text: str) -> str:
    if len(numbers_in(text)) != 1 or not int(text):
        raise ValueError(f"gqa {text!r} must be a whole number, 1 or more")
    return str(int(text))


class _Heads:
    def __init__(self, builder: CaseBuilder) -> None:
        self._builder = builder
        self._case = case = builder.case
        self._sharing = int(case["gqa"])
        require(builder.sizes["h"] % self._sharing == 0, f"gqa {self._sharing} does not divide the heads")
        self._key_heads = "h"
        if self._sharing > 1:
            self._key_heads = builder.new_dim("h", builder.sizes["h"] // self._sharing)
        is_usual = case["scale"] == _USUAL_SCALE
        self._scale = builder.sizes["d"] ** -0.5 if is_usual else float(case["scale"])
        if is_usual and (case["dialect"] in (LINALG, "stablehlo") or case["form"] != "named"):
            builder.static_letters.add("d")  # The function holds a scale that was made from it.

    def add(self) -> Tensor:
        builder, case = self._builder, self._case
        query_order, key_order, value_order, result_order = _LAYOUTS[case["layout"]]
        query = builder.left("query", query_order)
        key = builder.right("key", self._with_key_heads(key_order))
        value = builder.input("value", builder.types.rhs, self._with_key_heads(value_order))
        mask = self._mask()
        operands = {"query": query, "key": key, "value": value, "mask": mask}
        details = {"scale": self._scale, "is_causal": case["mask"] in ("causal", "inline")}

        grouped = query
        if self._sharing > 1:
            grouped = builder.split(query, "h", self._key_heads, builder.new_dim(STATIC, self._sharing))
        result = self._attend(grouped, key, value, mask)
        is_inline = case["mask"] == "inline"
        builder.idiom(
            "grouped_attention", result, operands | {"query": grouped}, is_inline=is_inline, **details
        )
        if self._sharing > 1:
            result = builder.merge(result, self._key_heads, "h")
        assert result.dims == tuple(result_order)
        has_usual_scale = case["scale"] == _USUAL_SCALE
        return builder.idiom(
            "attention",
            result,
            operands,
            has_usual_scale=has_usual_scale,
            key_heads=self._key_heads,
            **details,
        )

    def _with_key_heads(self, order: str) -> list[str]:
        return [self._key_heads if letter == "h" else letter for letter in order]

    def _mask(self) -> Tensor | None:
        builder = self._builder
        match self._case["mask"]:
            case "boolean":
                return builder.input("mask", BOOLEAN, "ls", role="mask")
            case "additive":
                return builder.input("mask", builder.types.lhs, "bls", role="mask")
            case "causal" | "inline":
                return builder.map("mask", apply("at_most", Position("s"), Position("l")), "ls")
        return None

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        builder = self._builder

        def scores_of(product: Scalar) -> Scalar:
            scaled = apply("multiply", product, Constant(self._scale, product.element))
            return functions.masked(scaled, Read(mask)) if mask else scaled

        dims = tuple("v" if dim == "d" else dim for dim in query.dims)
        total = functions.attend(builder, (query, key, value), dims, scores_of, builder.is_generic)
        return functions.converted(builder, total, builder.types.acc)


class Attention(ComposedFamily):
    name = "attention"
    weight = 3
    axes: ClassVar[Mapping[str, Axis]] = {
        "op": common_axes.op_axis({"attention": 1}),
        "shapes": shapes_axis(
            "BxHxLxSxD, and xV if the values have another size", "1x8x64x64x32", counts=(5, 6)
        ),
        "types": TYPES_AXIS,
        "gqa": Axis(
            parse=_parse_sharing,
            help="How many heads of the query share one of the key",
            default="1",
            weights={"1": 5, "2": 1, "3": 1, "4": 1},
            simplifiers=(lambda case: map(str, smaller_numbers(int(case["gqa"]))),),
            includes=lambda shrunk, other: shrunk == "1" or other != "1",
        ),
        "mask": one_of("mask", {"none": 3, "causal": 2, "inline": 1, "boolean": 2, "additive": 2}),
        "scale": Axis(
            parse=_parse_scale,
            help=f"{_USUAL_SCALE}, which is one over the root of D, or a number",
            default=_USUAL_SCALE,
            weights={_USUAL_SCALE: 3, "1": 1, "0.5": 1, "0.3": 1},
        ),
        "layout": one_of("layout", dict(zip(_LAYOUTS, (4, 1, 1), strict=True))),
        "dynamic": common_axes.dynamic_axis("bhlsdv", {"static": 6, "dynamic": 2, "s": 1, "l": 1, "bls": 2}),
        "left": common_axes.LEFT,
        "right": common_axes.RIGHT,
        "after": common_axes.AFTER,
        "form": common_axes.FORM,
        "dialect": common_axes.DIALECT,
        "data": common_axes.DATA,
        "check": common_axes.CHECK,
    }

    def letters(self, case: Case) -> str:
        return "bhlsdv"

    def sizes(self, case: Case) -> dict[str, int]:
        sizes = super().sizes(case)
        return {"v": sizes["d"]} | sizes

    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        case, (lhs, rhs, acc) = builder.case, builder.types
        is_one_float = lhs is rhs and lhs.has_arithmetic and not lhs.is_integer
        require(is_one_float, "attention needs operands of one type: f16, bf16, f32 or f64")
        require(
            acc is lhs or (acc is F32 and lhs.bits < F32.bits), "attention gives its operands' type, or f32"
        )
        has_own_op = case["form"] != "generic" and case["dialect"] != "stablehlo"
        is_linalg_op = has_own_op and case["dialect"] == LINALG
        require(acc is lhs or is_linalg_op or not has_own_op, f"{case['dialect']} gives its operands' type")
        require(case["mask"] != "inline" or is_linalg_op, "only linalg's own op has an inline mask")
        return [builder.after(_Heads(builder).add())]

    def canonical(self, case: Case) -> Case:
        sizes = self.sizes(case)
        letters = "bhlsd" if sizes["v"] == sizes["d"] else "bhlsdv"
        return super().canonical(case.with_axes(shapes=joined(sizes[letter] for letter in letters)))

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        batch, heads, *rest = numbers_in(draw_sizes_within(chance, [3, 3, 65, 129, 65], _MOST_PRODUCTS))
        value = chance.choice((rest[-1], rest[-1], 8, 17, 32))
        return {"shapes": joined([batch, heads * int(axes["gqa"]), *rest, value])}
