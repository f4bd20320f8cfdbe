"""Ops that make, cut and reshape tensors."""

from collections.abc import Callable, Sequence

import numpy as np

from matgate.graphs.elements import INDEX
from matgate.graphs.scalars import Lookup, Position, Read
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import DYNAMIC, Unreadable, integers, parse_type
from matgate.models.reading.syntax import Op, split_list
from matgate.models.reading.tracer import Misfit, Tracer, readable


def _shape(tracer: Tracer, op: Op, dynamic: Sequence[Tensor]) -> list[int]:
    """Of its result, whose dynamic sizes these are."""
    operands = iter(dynamic)
    sizes = parse_type(op.result_types[0]).shape
    return [tracer.integer(next(operands)) if size is None else size for size in sizes]


def _index(tracer: Tracer, number: int) -> Tensor:
    return tracer.filled(INDEX, (), number)


def _empty(tracer: Tracer, op: Op) -> Tensor:
    tensor = tracer.filled(parse_type(op.result_types[0]).element, _shape(tracer, op, tracer.operands(op)))
    tracer.undefined.add(tensor.name)
    return tensor


def _cast(tracer: Tracer, op: Op) -> Tensor:
    [source] = tracer.operands(op)
    sizes = parse_type(op.result_types[0]).shape
    if any(wanted not in (None, size) for wanted, size in zip(sizes, source.shape, strict=True)):
        raise Misfit(f"a tensor of the sizes {list(source.shape)} is cast to {op.result_types[0]}")
    return source


def _dim(tracer: Tracer, op: Op) -> Tensor:
    source, *axis = tracer.operands(op)
    return _index(
        tracer, source.shape[tracer.integer(axis[0]) if axis else integers(op.attributes["index"])[0]]
    )


def _extract(tracer: Tracer, op: Op) -> Tensor:
    source, *indices = tracer.operands(op)
    return tracer.map("element", Lookup(source, tuple(map(tracer.element_of, indices))), ())


def _from_elements(tracer: Tracer, op: Op) -> Tensor:
    entries = [tracer.reshaped(entry, [1]) for entry in tracer.operands(op)]
    if not entries:
        return _empty(tracer, op)
    vector = tracer.rearrange("concat", tracer.new_dims([len(entries)]), *entries, axis=0)
    return tracer.reshaped(vector, _shape(tracer, op, []))


def _splat(tracer: Tracer, op: Op) -> Tensor:
    value, *dynamic = tracer.operands(op)
    return tracer.map("splat", tracer.element_of(value), tracer.new_dims(_shape(tracer, op, dynamic)))


def _generate(tracer: Tracer, op: Op) -> Tensor:
    dims = tracer.new_dims(_shape(tracer, op, tracer.operands(op)))
    [formula] = tracer.formulas(op.body, list(map(Position, dims)))
    return tracer.map("generated", readable(formula), dims)


def _place(
    tracer: Tracer, op: Op, whole: Tensor, dynamic: list[list[Tensor]]
) -> tuple[list[int], dict[str, list[int]]]:
    """A slice's sizes, and its starts and strides."""
    names = "static_offsets", "static_sizes", "static_strides"
    starts, sizes, strides = (
        tracer.mixed(op.attributes[name], each) for name, each in zip(names, dynamic, strict=True)
    )
    for start, size, stride, length in zip(starts, sizes, strides, whole.shape, strict=True):
        if size and not (0 <= start < length and 0 <= start + (size - 1) * stride < length and stride):
            raise Misfit(f"a slice reaches beyond a tensor of the sizes {list(whole.shape)}")
    return sizes, {"starts": starts, "strides": strides}


def _sliced(tracer: Tracer, source: Tensor, sizes: list[int], place: dict[str, list[int]]) -> Tensor:
    return tracer.rearrange("slice", tracer.new_dims(sizes), source, **place)


def _extract_slice(tracer: Tracer, op: Op) -> Tensor:
    [source], *dynamic = tracer.segments(op)
    sizes, place = _place(tracer, op, source, dynamic)
    # Its type may leave out dimensions, but only those whose size is written as 1.
    wanted = list(parse_type(op.result_types[0]).shape)
    kept = []
    for size, written in zip(sizes, integers(op.attributes["static_sizes"]), strict=True):
        if wanted and wanted[0] == (None if written == DYNAMIC else written):
            kept.append(size)
            del wanted[0]
    return tracer.reshaped(_sliced(tracer, source, sizes, place), kept)


def _inserted(tracer: Tracer, target: Tensor, part: Tensor, place: dict[str, list[int]]) -> Tensor:
    return tracer.rearrange("insert", target.dims, target, part, **place)


def _insert_slice(tracer: Tracer, op: Op) -> Tensor:
    [part], [target], *dynamic = tracer.segments(op)
    sizes, place = _place(tracer, op, target, dynamic)
    return _inserted(tracer, target, tracer.reshaped(part, sizes), place)


def _insert(tracer: Tracer, op: Op) -> Tensor:
    value, target, *indices = tracer.operands(op)
    ones = [1] * len(indices)
    starts = list(map(tracer.integer, indices))
    if not all(0 <= start < size for start, size in zip(starts, target.shape, strict=True)):
        raise Misfit(f"an index is beyond a tensor of the sizes {list(target.shape)}")
    return _inserted(tracer, target, tracer.reshaped(value, ones), {"starts": starts, "strides": ones})


def _padded(tracer: Tracer, source: Tensor, widths: list[tuple[int, int]], fill: Tensor) -> Tensor:
    if any(width < 0 for pair in widths for width in pair):
        raise Unreadable("a negative padding")
    dims = tracer.new_dims(size + sum(pair) for size, pair in zip(source.shape, widths, strict=True))
    return tracer.rearrange("pad", dims, source, fill, widths=widths) if dims else source


def _pad(tracer: Tracer, op: Op) -> Tensor:
    [source], low, high = tracer.segments(op)
    widths = zip(
        tracer.mixed(op.attributes["static_low"], low),
        tracer.mixed(op.attributes["static_high"], high),
        strict=True,
    )
    by_place = Unreadable("a padding whose value depends on its place")
    [fill] = tracer.formulas(op.body, [by_place] * len(source.shape))
    return _padded(tracer, source, list(widths), tracer.map("fill", readable(fill), ()))


def _concat(tracer: Tracer, op: Op) -> Tensor:
    sources = tracer.operands(op)
    [axis] = integers(op.attributes["dim"])
    if len({source.shape[:axis] + source.shape[axis + 1 :] for source in sources}) > 1:
        raise Misfit("the tensors of a tensor.concat differ in their other sizes")
    shape = list(sources[0].shape)
    shape[axis] = sum(source.shape[axis] for source in sources)
    return tracer.rearrange("concat", tracer.new_dims(shape), *sources, axis=axis)


def _expand_shape(tracer: Tracer, op: Op) -> Tensor:
    source, *dynamic = tracer.operands(op)
    return tracer.reshaped(source, tracer.mixed(op.attributes["static_output_shape"], dynamic))


def _collapse_shape(tracer: Tracer, op: Op) -> Tensor:
    [source] = tracer.operands(op)
    groups = map(integers, split_list(op.attributes["reassociation"][1:-1]))
    return tracer.reshaped(source, [int(np.prod([source.shape[axis] for axis in group])) for group in groups])


def _reshape(tracer: Tracer, op: Op) -> Tensor:
    source, shape = tracer.operands(op)
    return tracer.reshaped(source, tracer.known(shape).tolist())


def _transposed(tracer: Tracer, source: Tensor, order: Sequence[int]) -> Tensor:
    return tracer.map("transpose", Read(source), [source.dims[axis] for axis in order])


def _tiling(tracer: Tracer, op: Op, rank: int, dynamic: list[Tensor]) -> tuple[dict[int, int], list[int]]:
    """The tile of each dimension that has one, and where the packed dimensions lie in the split tensor."""
    tiled = integers(op.attributes["inner_dims_pos"])
    tiles = dict(zip(tiled, tracer.mixed(op.attributes["static_inner_tiles"], dynamic), strict=True))
    outer = [axis + sum(other < axis for other in tiled) for axis in range(rank)]
    outer_order = integers(op.attributes.get("outer_dims_perm", "")) or range(rank)
    return tiles, [outer[axis] for axis in outer_order] + [outer[axis] + 1 for axis in tiled]


def _pack(tracer: Tracer, op: Op) -> Tensor:
    [source], [target], fill, dynamic = tracer.segments(op)
    tiles, order = _tiling(tracer, op, len(source.shape), dynamic)
    split = [size for _, size in sorted(zip(order, target.shape, strict=True))]
    counts = iter(split)
    whole = [next(counts) * (next(counts) if axis in tiles else 1) for axis in range(len(source.shape))]
    if fill:
        source = _padded(
            tracer, source, [(0, size - own) for size, own in zip(whole, source.shape, strict=True)], fill[0]
        )
    return _transposed(tracer, tracer.reshaped(source, split), order)


def _unpack(tracer: Tracer, op: Op) -> Tensor:
    source, target, *dynamic = tracer.operands(op)
    rank = len(target.shape)
    tiles, order = _tiling(tracer, op, rank, dynamic)
    split = _transposed(tracer, source, np.argsort(order).tolist())
    counts = iter(split.shape)
    whole = tracer.reshaped(
        split, [next(counts) * (next(counts) if axis in tiles else 1) for axis in range(rank)]
    )
    return _sliced(tracer, whole, list(target.shape), {"starts": [0] * rank, "strides": [1] * rank})


def _constant(tracer: Tracer, op: Op) -> Tensor:
    return tracer.from_attribute(op.attributes["value"])


TENSOR_OPS: dict[str, Callable[[Tracer, Op], Tensor]] = {
    **dict.fromkeys(
        [
            "arith.constant",
            "util.unfoldable_constant",
            "flow.tensor.constant",
            "flow.tensor.dynamic_constant",
        ],
        _constant,
    ),
    "tensor.empty": _empty,
    "tensor.cast": _cast,
    "tensor.dim": _dim,
    "hal.buffer_view.dim": _dim,
    "tensor.rank": lambda tracer, op: _index(tracer, len(tracer.operands(op)[0].shape)),
    "tensor.extract": _extract,
    "tensor.insert": _insert,
    "tensor.from_elements": _from_elements,
    "tensor.splat": _splat,
    "tensor.generate": _generate,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.expand_shape": _expand_shape,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.reshape": _reshape,
    **dict.fromkeys(["linalg.pack", "tensor.pack"], _pack),
    **dict.fromkeys(["linalg.unpack", "tensor.unpack"], _unpack),
}
