"""Layers of a transformer: several products that share an input."""

import random
from collections.abc import Mapping
from typing import ClassVar

from matgate.families import common_axes
from matgate.families.axis import Axis, one_of
from matgate.families.case import AxisValues, Case
from matgate.families.composed import ComposedFamily
from matgate.families.matmul.axes import SHAPES_AXIS
from matgate.families.products import CaseBuilder
from matgate.families.quantization import QUANTIZATION_AXES
from matgate.families.sizes import draw_sizes_within
from matgate.families.types import TYPES_AXIS
from matgate.graphs import functions
from matgate.graphs.building import require
from matgate.graphs.scalars import Read, apply
from matgate.graphs.tensor import Tensor

_GATES = {"silu": functions.silu, "gelu": functions.gelu, "relu": functions.relu}
_MOST_PRODUCTS = 100_000


def _projection(builder: CaseBuilder, name: str, source: Tensor, columns: str) -> Tensor:
    rows, summed = source.dims
    dims = (summed, columns) if builder.case["layout"] == "nn" else (columns, summed)
    return builder.product(source, builder.right(f"{name}_weights", dims), (rows, columns))


def _qkv(builder: CaseBuilder, tokens: Tensor) -> list[Tensor]:
    require(builder.case["activation"] == "silu", "qkv has no activation")
    return [_projection(builder, name, tokens, "n") for name in ("query", "key", "value")]


def _gated_mlp(builder: CaseBuilder, tokens: Tensor) -> list[Tensor]:
    has_floats = tokens.element.has_arithmetic and not tokens.element.is_integer
    require(has_floats, "gated_mlp needs an LHS of f16, bf16, f32 or f64")
    gate = _GATES[builder.case["activation"]](builder, _projection(builder, "gate", tokens, "n"))
    up = _projection(builder, "up", tokens, "n")
    hidden = builder.map("hidden", apply("multiply", Read(gate), Read(up)))
    return [_projection(builder, "down", functions.converted(builder, hidden, tokens.element), "k")]


_LAYERS = {"gated_mlp": _gated_mlp, "qkv": _qkv}


class Layer(ComposedFamily):
    name = "layer"
    axes: ClassVar[Mapping[str, Axis]] = {
        "op": common_axes.op_axis(dict.fromkeys(_LAYERS, 1)),
        "shapes": SHAPES_AXIS,
        "types": TYPES_AXIS,
        "layout": one_of("layout", {"nn": 1, "nt": 1}),
        "activation": one_of("activation", {"silu": 4, "gelu": 1, "relu": 1}),
        "dynamic": common_axes.dynamic_axis("mnk", {"static": 3, "dynamic": 1, "m": 2}),
        "init": one_of("init", {"zero": 3, "bias": 1}),
        "weights": common_axes.WEIGHTS,
        **QUANTIZATION_AXES,
        "left": common_axes.LEFT,
        "after": common_axes.AFTER,
        "form": common_axes.FORM,
        "dialect": common_axes.DIALECT,
        "data": common_axes.DATA,
        "check": common_axes.CHECK,
    }

    def letters(self, case: Case) -> str:
        return "mnk"

    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        results = _LAYERS[builder.case["op"]](builder, builder.left("tokens", "mk"))
        return list(map(builder.after, results))

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        return {"shapes": draw_sizes_within(chance, [65, 129, 129], _MOST_PRODUCTS)}
