"""Scales and zero points: their axes, their inputs, and the steps that apply them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matgate.families.axis import Axis
from matgate.families.case import AxisValues, Case
from matgate.families.types import Types, parse_types
from matgate.graphs.building import STATIC, GraphBuilder, replacing, require
from matgate.graphs.elements import ELEMENTS, F32, Element
from matgate.graphs.functions import centred_of, dequantized_of
from matgate.graphs.scalars import Read, Scalar, apply, cast
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor

NONE = "none"
_GROUP = "group"
_EXTENT = re.compile(rf"{NONE}|tensor|channel|{_GROUP}[1-9][0-9]{{0,5}}")
# Which operands a single word is about.
_CAN_HAVE: dict[str, Callable[[Element], bool]] = {
    "scales": lambda element: element.is_integer or element.bits <= 8,
    "zeropoints": lambda element: element.is_integer and element.bits <= 8,
}


def _parse_extents(axis: str, text: str) -> str:
    words = text.lower().split("_")
    if len(words) > 2 or not all(map(_EXTENT.fullmatch, words)):
        raise ValueError(
            f"{axis} {text!r} must be none, tensor, channel or a group such as group32,"
            " or one of these for each operand, as in tensor_channel"
        )
    return "_".join(words)


def _simpler_extents(axis: str, case: Case) -> list[str]:
    lhs, rhs = _extents(case, axis)
    return [NONE, f"{NONE}_{rhs}", f"{lhs}_{NONE}", *([] if {lhs, rhs} <= {NONE, "tensor"} else ["tensor"])]


def _axis(name: str, weights: dict[str, int]) -> Axis:
    return Axis(
        parse=partial(_parse_extents, name),
        help="none, tensor, channel, groupN, or LHS_RHS",
        default=NONE,
        weights=weights,
        simplifiers=(partial(_simpler_extents, name),),
        includes=lambda shrunk, other: shrunk == NONE or other != NONE,
    )


_OTHER_WEIGHTS = {"channel": 1, "tensor_channel": 2, "none_channel": 1, "group8": 1, "none_group32": 1}
QUANTIZATION_AXES = {
    "scales": _axis("scales", {NONE: 10, "tensor": 3} | _OTHER_WEIGHTS),
    "zeropoints": _axis("zeropoints", {NONE: 20, "tensor": 6, "tensor_none": 2} | _OTHER_WEIGHTS),
}


def _extents(case: Case, axis: str) -> list[str]:
    """How far one value reaches, for the LHS and for the RHS."""
    words = case.axes.get(axis, NONE).split("_")
    if len(words) == 2:
        return words
    lhs, rhs, _ = parse_types(case.types)
    return [words[0] if _CAN_HAVE[axis](element) else NONE for element in (lhs, rhs)]


def canonical_quantization(case: Case) -> AxisValues:
    """One word where that says the same."""
    changes = {}
    for axis in QUANTIZATION_AXES.keys() & case.axes.keys():
        extents = _extents(case, axis)
        alike = (
            word for word in (NONE, *extents) if _extents(case.with_axes(**{axis: word}), axis) == extents
        )
        changes[axis] = next(alike, "_".join(extents))
    return changes


class Parameters(NamedTuple):
    scale: Tensor | None
    zero: Tensor | None


class Groups(NamedTuple):
    """The dimensions that a summed one is split into."""

    whole: str
    outer: str
    inner: str


@dataclass(frozen=True)
class Quantization:
    """Of one product. With a float accumulator, operands are dequantised. Else the sum is rescaled."""

    builder: GraphBuilder
    types: Types
    groups: Groups | None
    lhs: Parameters
    rhs: Parameters

    @property
    def scales(self) -> list[Tensor]:
        return [side.scale for side in (self.lhs, self.rhs) if side.scale]

    @property
    def sums_groups_apart(self) -> bool:
        return self.types.acc.is_integer and any(map(self._is_grouped, self.scales))

    def grouped(self, operand: Tensor) -> Tensor:
        assert self.groups
        return self.builder.split(operand, *self.groups)

    def dequantized(self, operand: Tensor, side: Parameters) -> Tensor:
        """What enters a float product."""
        if not side.scale:
            return self.centred(operand, side.zero)
        scale = side.scale
        values = self._applied("dequantized", operand, side, lambda x: dequantized_of(x, scale, side.zero))
        operands = {"source": operand, "scale": scale, "zero": side.zero}
        return self.builder.idiom("dequantize", values, operands, groups=self.groups)

    def centred(self, operand: Tensor, zero: Tensor | None) -> Tensor:
        if not zero:
            return operand
        side = Parameters(None, zero)
        return self._applied("centred", operand, side, lambda x: centred_of(x, zero, self.types.acc))

    def rescaled(self, total: Tensor) -> Tensor:
        """What becomes of an integer sum."""
        if not self.scales:
            return total
        formula = cast(Read(total), F32)
        for scale in self.scales:
            formula = apply("multiply", formula, Read(scale))
        values = self.builder.map("rescaled", formula)
        if self.groups and self.sums_groups_apart:
            return self.builder.reduce("joined", "add", values, self.groups.outer)
        operands = {"sum": total, "lhs_scale": self.lhs.scale, "rhs_scale": self.rhs.scale}
        return self.builder.idiom("rescale", values, operands)

    def _is_grouped(self, parameter: Tensor | None) -> bool:
        return bool(parameter and self.groups and self.groups.outer in parameter.dims)

    def _applied(
        self, name: str, operand: Tensor, side: Parameters, formula: Callable[[Tensor], Scalar]
    ) -> Tensor:
        if not self.groups or not any(map(self._is_grouped, side)):
            return self.builder.map(name, formula(operand))
        values = self.builder.map(name, formula(self.grouped(operand)))
        return self.builder.merge(values, self.groups.outer, self.groups.whole)


def add_quantization(
    builder: GraphBuilder,
    case: Case,
    operands: list[Tensor],
    summed: Dims,
    earlier: Quantization | None = None,
) -> Quantization:
    """Adds the inputs, which are baked if the weights are. `earlier` is that of a product with this LHS."""
    types = parse_types(case.types)
    extents = {axis: _extents(case, axis) for axis in QUANTIZATION_AXES}
    for axis, sides in extents.items():
        is_asked_for = set(case.axes.get(axis, NONE).split("_")) != {NONE}
        require(not is_asked_for or set(sides) != {NONE}, f"no operand of {case.types} can have {axis}")
    words = {word for sides in extents.values() for word in sides}
    groups = earlier.groups if earlier else _groups(builder, words, summed)

    def add(axis: str, side: int) -> Tensor | None:
        extent, operand = extents[axis][side], operands[side]
        if extent == NONE:
            return None
        require(_CAN_HAVE[axis](operand.element), f"{operand.element.name} cannot have {axis}")
        dims = tuple(dim for dim in operand.dims if dim not in summed and extent == "channel")
        if groups and extent.startswith(_GROUP):
            dims = replacing(operand.dims, operand.dims.index(groups.whole), groups.outer)
        name = ("lhs", "rhs")[side]
        is_baked = case["weights"] == "constant"
        if axis == "scales":
            return builder.input(f"{name}_scale", _scale_type(types), dims, is_baked, "scale")
        return builder.input(f"{name}_zero", _whole_bytes(operand.element), dims, is_baked)

    lhs = earlier.lhs if earlier else Parameters(add("scales", 0), add("zeropoints", 0))
    rhs = Parameters(add("scales", 1), add("zeropoints", 1))
    return Quantization(builder, types, groups, lhs, rhs)


def _groups(builder: GraphBuilder, extents: set[str], summed: Dims) -> Groups | None:
    sizes = [int(word.removeprefix(_GROUP)) for word in extents if word.startswith(_GROUP)]
    if not sizes:
        return None
    require(len(sizes) == 1, "all groups must have one size")
    require(len(summed) == 1, "groups need one summed dimension")
    count, rest = divmod(builder.sizes[summed[0]], sizes[0])
    require(not rest, f"{_GROUP}{sizes[0]} needs a K that is a multiple of {sizes[0]}")
    return Groups(summed[0], builder.new_dim(summed[0], count), builder.new_dim(STATIC, sizes[0]))


def _scale_type(types: Types) -> Element:
    """Weights are dequantised to the type of the activations that they meet."""
    floats = (element for element in types if element.has_arithmetic and not element.is_integer)
    return next(floats, F32)


def _whole_bytes(element: Element) -> Element:
    return ELEMENTS["ui8" if element.kind == "unsigned" else "i8"] if element.is_sub_byte else element
