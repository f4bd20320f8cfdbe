"""The steps that can stand before an operand or after a result. A new one is one row of `LINKS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from matgate.graphs import functions
from matgate.graphs.building import STATIC, GraphBuilder, replacing, require
from matgate.graphs.dialects import is_of_bytes
from matgate.graphs.elements import ELEMENTS, F32, I64, Element
from matgate.graphs.scalars import Read, apply
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Role, Tensor

_BROADCAST_SIZE = 5
_NARROWER = {"f64": "f32", "f32": "f16", "i64": "i32", "i32": "i8", "i16": "i8"}
_WIDER = {"f32": "f64", "f16": "f32", "bf16": "f32", "i32": "i64", "i16": "i32", "i8": "i32", "ui8": "i32"}


class Kind(NamedTuple):
    """A tensor that has not been made yet."""

    element: Element
    dims: Dims


@dataclass(frozen=True)
class Site:
    """Where a link stands."""

    builder: GraphBuilder
    name: str
    place: int | None  # Of its dimension, counted from the last. None for the first.
    wanted: Kind | None  # What it must give, in front of an operand.
    narrow: Element  # The LHS's type, which a result is narrowed to if it can be.
    bakes: bool  # Its own inputs are constants.

    def axis(self, rank: int, least: int = 0) -> int:
        axis = 0 if self.place is None else rank - self.place
        require(least <= axis < rank, f"{self.name} needs a tensor of more dimensions")
        return axis

    def dim(self, of: Tensor | Kind) -> str:
        return of.dims[self.axis(len(of.dims))]

    def size(self, of: Tensor | Kind) -> int:
        return self.builder.sizes[self.dim(of)]

    def resized(self, kind: Kind, size: int) -> Kind:
        require(size > 0, f"{self.name} needs a larger size")
        dim = self.builder.new_dim(self.dim(kind), size)
        return Kind(kind.element, replacing(kind.dims, self.axis(len(kind.dims)), dim))

    def growth(self, source: Tensor, otherwise: int) -> int:
        return self.size(self.wanted) - self.size(source) if self.wanted else otherwise

    def input(self, name: str, element: Element, dims: Dims, role: Role = "data") -> Tensor:
        return self.builder.input(name, element, dims, self.bakes, role)


@dataclass(frozen=True)
class Link:
    add: Callable[[Site, Tensor], Tensor]
    # From what it must give to what it then takes. None if it can only follow a result.
    source: Callable[[Site, Kind], Kind] | None = lambda site, wanted: wanted
    has_place: bool = False  # A number after its name picks a dimension.
    place: int | None = 1  # Without such a number.
    needs_floats: bool = False
    weight: int = 2  # For exploring.


def _swapped(site: Site, dims: Dims) -> Dims:
    axis = site.axis(len(dims), least=1)
    return replacing(dims, axis - 1, dims[axis], dims[axis - 1], count=2)


def _transpose(site: Site, source: Tensor) -> Tensor:
    moved = site.builder.map("transpose", Read(source), _swapped(site, source.dims))
    return site.builder.idiom("transpose", moved, {"source": source})


def _sliced(site: Site, source: Tensor, margin: int, stride: int) -> Tensor:
    """From the second element on, and without the last `margin`."""
    require(site.size(source) > 1, f"{site.name} needs a larger size")
    axis = site.axis(len(source.dims))
    dim = site.builder.derived_dim(site.dim(source), offset=stride - 2 - margin, divisor=stride)
    starts = [1 if each == axis else 0 for each in range(len(source.dims))]
    strides = [stride if each == axis else 1 for each in range(len(source.dims))]
    dims = replacing(source.dims, axis, dim)
    return site.builder.rearrange("slice", dims, source, starts=starts, strides=strides)


def _slice(site: Site, source: Tensor) -> Tensor:
    return _sliced(site, source, margin=min(site.size(source) - 2, 2), stride=1)


def _reverse(site: Site, source: Tensor) -> Tensor:
    return site.builder.rearrange("reverse", source.dims, source, axis=site.axis(len(source.dims)))


def _pad(site: Site, source: Tensor) -> Tensor:
    growth = site.growth(source, otherwise=3)
    return site.builder.pad(source, {site.dim(source): (1, growth - 1)})


def _unpadded(site: Site, wanted: Kind) -> Kind:
    size = site.size(wanted)
    return site.resized(wanted, max(size - 3, 1) if size > 1 else 0)


def _concat(site: Site, source: Tensor) -> Tensor:
    axis = site.axis(len(source.dims))
    growth = site.growth(source, otherwise=math.ceil(site.size(source) / 2))
    other = site.input("appended", *site.resized(Kind(source.element, source.dims), growth))
    dim = site.builder.derived_dim(site.dim(source), site.dim(other))
    return site.builder.rearrange("concat", replacing(source.dims, axis, dim), source, other, axis=axis)


def _broadcast(site: Site, source: Tensor) -> Tensor:
    axis = site.axis(len(source.dims) + 1)
    dim = site.builder.new_dim(STATIC, site.size(site.wanted) if site.wanted else _BROADCAST_SIZE)
    repeated = site.builder.map("broadcast", Read(source), replacing(source.dims, axis, dim, count=0))
    return site.builder.idiom("broadcast", repeated, {"source": source})


def _unbroadcast(site: Site, wanted: Kind) -> Kind:
    return Kind(wanted.element, replacing(wanted.dims, site.axis(len(wanted.dims))))


def _halves(site: Site, dim: str, inner: int | None = None) -> tuple[str, str]:
    """Two dimensions for one. The inner is a small factor of its size, unless it is given."""
    size = site.builder.sizes[dim]
    inner = inner or next(factor for factor in (4, 2, 3, 5, 7, 1) if size % factor == 0)
    return site.builder.new_dim(dim, size // inner), site.builder.new_dim(STATIC, inner)


def _joined(site: Site, dims: Dims) -> Dims:
    """With one dimension for the link's own and the one before it."""
    axis = site.axis(len(dims), least=1)
    outer, inner = dims[axis - 1 : axis + 1]
    dim = site.builder.new_dim(outer, site.builder.sizes[outer] * site.builder.sizes[inner])
    return replacing(dims, axis - 1, dim, count=2)


def _reshape(site: Site, source: Tensor) -> Tensor:
    dim = site.dim(source)
    inner = site.size(site.wanted) if site.wanted else None
    return site.builder.split(source, dim, *_halves(site, dim, inner))


def _flatten(site: Site, source: Tensor) -> Tensor:
    axis = site.axis(len(source.dims), least=1) - 1
    return site.builder.merge(source, source.dims[axis], _joined(site, source.dims)[axis])


def _unflattened(site: Site, wanted: Kind) -> Kind:
    halves = _halves(site, site.dim(wanted))
    return Kind(wanted.element, replacing(wanted.dims, site.axis(len(wanted.dims)), *halves))


def _gather(site: Site, source: Tensor) -> Tensor:
    """There are more indices than entries, so that some repeat and none is left out."""
    count = site.size(source) + site.growth(source, otherwise=2)
    dims = site.resized(Kind(source.element, source.dims), count).dims
    axis = site.axis(len(dims))
    indices = site.input("indices", I64, (dims[axis],))
    return site.builder.rearrange("gather", dims, source, indices, axis=axis)


def _tril(site: Site, source: Tensor) -> Tensor:
    site.axis(len(source.dims), least=1)
    return functions.tril(site.builder, source)


def _other_type(site: Site, table: dict[str, str], element: Element) -> Element:
    require(element.name in table, f"{site.name} has no type to go with {element.name}")
    return ELEMENTS[table[element.name]]


def _upcast(site: Site, source: Tensor) -> Tensor:
    element = site.wanted.element if site.wanted else _other_type(site, _WIDER, source.element)
    return functions.converted(site.builder, source, element)


def _downcast(site: Site, source: Tensor) -> Tensor:
    narrow, wide = site.narrow, source.element
    if site.wanted:
        narrow = site.wanted.element
    elif not narrow.has_arithmetic or narrow.bits >= wide.bits or narrow.is_integer != wide.is_integer:
        narrow = _other_type(site, _NARROWER, wide)
    return functions.converted(site.builder, source, narrow)


def _of_other_type(table: dict[str, str]) -> Callable[[Site, Kind], Kind]:
    return lambda site, wanted: Kind(_other_type(site, table, wanted.element), wanted.dims)


def _combined(op: str, name: str, is_vector: bool) -> Callable[[Site, Tensor], Tensor]:
    def add(site: Site, source: Tensor) -> Tensor:
        other = site.input(name, source.element, (site.dim(source),) if is_vector else source.dims)
        return site.builder.map(f"with_{name}", apply(op, Read(source), Read(other)))

    return add


def _square(site: Site, source: Tensor) -> Tensor:
    return site.builder.map("square", apply("multiply", Read(source), Read(source)))


def _keep(site: Site, source: Tensor) -> Tensor:
    require(not site.bakes, "keep has no use for a constant")
    site.builder.more_results.append(source)
    return source


def _quantize(site: Site, source: Tensor) -> Tensor:
    element = site.narrow if is_of_bytes(site.narrow) else ELEMENTS["i8"]
    scale = site.input("output_scale", F32, (), "scale")
    zero = site.input("output_zero", site.wanted.element if site.wanted else element, ())
    return functions.quantize(site.builder, functions.converted(site.builder, source, F32), scale, zero)


def _unquantized(site: Site, wanted: Kind) -> Kind:
    require(is_of_bytes(wanted.element), "quantize gives i8 or ui8")
    return Kind(F32, wanted.dims)


def _dequantize(site: Site, source: Tensor) -> Tensor:
    require(is_of_bytes(source.element), "dequantize takes i8 or ui8")
    element = site.wanted.element if site.wanted else F32
    require(element.name in ("f32", "f16", "bf16"), "dequantize gives f32, f16 or bf16")
    scale = site.input("input_scale", element, (), "scale")
    zero = site.input("input_zero", source.element, ())
    return functions.dequantize(site.builder, source, scale, zero)


def _function(function: Callable[[GraphBuilder, Tensor], Tensor]) -> Callable[[Site, Tensor], Tensor]:
    return lambda site, source: function(site.builder, source)


LINKS = {
    "transpose": Link(
        _transpose, lambda site, kind: Kind(kind.element, _swapped(site, kind.dims)), has_place=True, weight=4
    ),
    "slice": Link(_slice, lambda site, kind: site.resized(kind, site.size(kind) + 3), has_place=True),
    "stridedslice": Link(
        lambda site, source: _sliced(site, source, margin=0, stride=2),
        lambda site, kind: site.resized(kind, 2 * site.size(kind) + 1),
        has_place=True,
    ),
    "reverse": Link(_reverse, has_place=True),
    "pad": Link(_pad, _unpadded, has_place=True),
    "concat": Link(_concat, lambda site, kind: site.resized(kind, site.size(kind) // 2), has_place=True),
    "broadcast": Link(_broadcast, _unbroadcast, has_place=True, place=None),
    "reshape": Link(
        _reshape, lambda site, kind: Kind(kind.element, _joined(site, kind.dims)), has_place=True
    ),
    "flatten": Link(_flatten, _unflattened, has_place=True),
    "gather": Link(
        _gather,
        lambda site, kind: site.resized(kind, math.ceil(site.size(kind) * 2 / 3)),
        has_place=True,
        place=None,
    ),
    "tril": Link(_tril),
    "upcast": Link(_upcast, _of_other_type(_NARROWER)),
    "downcast": Link(_downcast, _of_other_type(_WIDER)),
    "bias": Link(_combined("add", "offsets", is_vector=True), has_place=True),
    "scale": Link(_combined("multiply", "factors", is_vector=True), has_place=True),
    "residual": Link(_combined("add", "residual", is_vector=False)),
    "relu": Link(_function(functions.relu)),
    "gelu": Link(_function(functions.gelu), needs_floats=True, weight=1),
    "silu": Link(_function(functions.silu), needs_floats=True, weight=1),
    "softmax": Link(
        lambda site, source: functions.softmax(site.builder, source, site.dim(source)),
        has_place=True,
        needs_floats=True,
        weight=1,
    ),
    "square": Link(_square, weight=1),
    "sum": Link(
        lambda site, source: site.builder.reduce("summed", "add", source, site.dim(source)),
        source=None,
        has_place=True,
    ),
    "keep": Link(_keep),
    "quantize": Link(_quantize, _unquantized),
    "dequantize": Link(_dequantize, lambda site, kind: Kind(ELEMENTS["i8"], kind.dims)),
}
