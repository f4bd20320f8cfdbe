"""The axes of a convolution."""

import random
from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar

from matgate.families import common_axes
from matgate.families.axis import Axis, one_of
from matgate.families.case import AxisValues, Case
from matgate.families.composed import ComposedFamily
from matgate.families.convolution.geometry import DEPTHWISE, SAME, spatial_letters
from matgate.families.convolution.graph import LAYOUTS, Convolution
from matgate.families.products import CaseBuilder
from matgate.families.quantization import QUANTIZATION_AXES
from matgate.families.sizes import draw_sizes_within, joined, numbers_in, shapes_axis
from matgate.families.types import TYPES_AXIS
from matgate.graphs.building import require
from matgate.graphs.dialects import is_of_bytes
from matgate.graphs.elements import I32
from matgate.graphs.tensor import Tensor

_PER_DIMENSION = ("kernel", "stride", "dilation", "padding")
_MOST_PRODUCTS = 60_000  # For each tap.


def _parse_per_dimension(axis: str, least: int, text: str) -> str:
    if axis == "padding" and text.lower() == SAME:
        return SAME
    numbers = numbers_in(text)
    if not 1 <= len(numbers) <= 3 or min(numbers) < least:
        raise ValueError(
            f"{axis} {text!r} must be a number from {least} up, or one for each dimension, as in 3x1"
        )
    return joined(numbers)


def _smaller_per_dimension(axis: str, least: int, case: Case) -> Iterator[str]:
    numbers = numbers_in(case[axis])
    yield from map(str, range(least, min(numbers, default=2) + 1))
    for index, number in enumerate(numbers):
        if number > least:
            yield joined([*numbers[:index], number - 1, *numbers[index + 1 :]])


def _per_dimension(axis: str, least: int, weights: Mapping[str, int]) -> Axis:
    """The first of `weights` is the default."""
    return Axis(
        parse=partial(_parse_per_dimension, axis, least),
        help="One number, or one for each dimension, as in 3x1" + (f", or {SAME}" if SAME in weights else ""),
        default=next(iter(weights)),
        simplest=str(least),
        weights=weights,
        simplifiers=(partial(_smaller_per_dimension, axis, least),),
        includes=lambda shrunk, other: shrunk == str(least) or other != str(least),
    )


def _parse_groups(text: str) -> str:
    if text.lower() == DEPTHWISE:
        return DEPTHWISE
    if len(numbers_in(text)) != 1 or not int(text):
        raise ValueError(f"groups {text!r} must be a whole number from 1 up, or {DEPTHWISE}")
    return str(int(text))


class Conv(ComposedFamily):
    name = "conv"
    weight = 4
    axes: ClassVar[Mapping[str, Axis]] = {
        "op": common_axes.op_axis({"conv": 1}),
        "shapes": shapes_axis(
            "NxHxWxCxF, with one to three sizes of the image", "1x8x8x4x16", counts=(4, 5, 6)
        ),
        "types": TYPES_AXIS,
        "kernel": _per_dimension(
            "kernel", 1, {"3": 8, "1": 3, "2": 2, "5": 1, "3x1": 1, "1x4": 1, "2x3x1": 1}
        ),
        "stride": _per_dimension("stride", 1, {"1": 8, "2": 4, "3": 1, "2x1": 1, "1x2": 1}),
        "dilation": _per_dimension("dilation", 1, {"1": 8, "2": 2, "1x3": 1}),
        "padding": _per_dimension("padding", 0, {"0": 5, "1": 3, SAME: 3, "0x2": 1}),
        "groups": Axis(
            parse=_parse_groups,
            help=f"A number, or {DEPTHWISE}",
            default="1",
            weights={"1": 5, "2": 1, "3": 1, DEPTHWISE: 2},
            includes=lambda shrunk, other: shrunk == "1" or other != "1",
        ),
        "layout": one_of("layout", dict(zip(LAYOUTS, (3, 3, 1), strict=True))),
        "dynamic": common_axes.dynamic_axis(
            "ndhwcf", {"static": 8, "dynamic": 3, "n": 2, "w": 1, "nhwcf": 1}
        ),
        "init": common_axes.INIT,
        "weights": common_axes.WEIGHTS,
        **QUANTIZATION_AXES,
        "left": common_axes.LEFT,
        "right": common_axes.RIGHT,
        "after": common_axes.AFTER,
        "form": common_axes.FORM,
        "dialect": common_axes.DIALECT,
        "data": common_axes.DATA,
        "check": common_axes.CHECK,
    }

    def letters(self, case: Case) -> str:
        return f"n{spatial_letters(case)}cf"

    def all_dynamic(self, case: Case) -> str:
        return f"n{spatial_letters(case)}"

    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        lhs, rhs, acc = builder.types
        if builder.case["dialect"] == "onnx" and acc.is_integer:
            require(is_of_bytes(lhs, rhs) and acc is I32, "onnx convolves only bytes into i32, or floats")
        return [builder.after(Convolution(builder).add())]

    def canonical(self, case: Case) -> Case:
        alike = [axis for axis in _PER_DIMENSION if len(set(numbers_in(case[axis]))) == 1]
        changes = {axis: str(numbers_in(case[axis])[0]) for axis in alike}
        channels = self.sizes(case)["c"]
        if case["groups"] in (DEPTHWISE, str(channels)):
            changes["groups"] = DEPTHWISE if channels > 1 else "1"
        return super().canonical(case.with_axes(**changes))

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        listed = max(len(numbers_in(axes[axis])) for axis in _PER_DIMENSION)
        rank = listed if listed > 1 else chance.choice((1, 2, 2, 2, 2, 3))
        if "shapes" in axes:
            rank = len(numbers_in(axes["shapes"])) - 3
        drawn = draw_sizes_within(chance, [3, *[33] * rank, 65, 65], _MOST_PRODUCTS)
        *rest, channels, filters = numbers_in(drawn)
        if axes["groups"] == DEPTHWISE:
            return {"shapes": joined([*rest, channels, channels * chance.choice((1, 1, 1, 2))])}
        groups = int(axes["groups"])
        return {"shapes": joined([*rest, channels * groups, filters * groups])}
