"""Arrays whose dimensions have names: parts of them, and other orders."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor
from matgate.oracle.numbers import Array

Region = Mapping[str, slice]  # A part of any tensor, by dimension. One that it does not name is whole.
Shape = tuple[int, ...]
MatrixDims = tuple[Dims, Dims, Dims]  # The dimensions that make a batch, its rows and its columns.

BLOCK_ELEMENTS = 2**21  # Bounds the memory that checking takes.
_BLOCK_SIDE = 2048


def take(values: Array, dims: Dims, region: Region) -> Array:
    if not region:
        return values
    # The ellipsis keeps a tensor of rank 0 an array.
    index: tuple[Any, ...] = (*(region.get(dim, slice(None)) for dim in dims), ...)
    part: Array = values[index]
    return part


def arranged(values: Array, dims: Dims, order: Dims) -> Array:
    """With its dimensions in this order, and a size of 1 for each that it lacks."""
    if dims == order:
        return values
    transposed = values.transpose([dims.index(dim) for dim in order if dim in dims])
    return transposed[tuple(slice(None) if dim in dims else None for dim in order)]


def as_matrices(values: Array, dims: Dims, groups: MatrixDims) -> Array:
    """As [batch, rows, columns]."""
    axes, shape = _folding(dims, values.shape, groups)
    return values.transpose(axes).reshape(shape)


def from_matrices(matrices: Array, dims: Dims, shape: Shape, groups: MatrixDims) -> Array:
    """The reverse of `as_matrices`, for a tensor of this shape."""
    axes, _ = _folding(dims, shape, groups)
    unfolded = matrices.reshape([shape[axis] for axis in axes])
    return unfolded.transpose([axes.index(axis) for axis in range(len(axes))])


def matrices_shape(dims: Dims, shape: Shape, groups: MatrixDims) -> tuple[int, int, int]:
    return _folding(dims, shape, groups)[1]


@lru_cache(maxsize=256)
def _folding(dims: Dims, shape: Shape, groups: MatrixDims) -> tuple[list[int], tuple[int, int, int]]:
    """The order of the axes in the matrices, and the matrices' shape."""
    by_group = [[dims.index(dim) for dim in group if dim in dims] for group in groups]
    batch, rows, columns = (math.prod(shape[axis] for axis in axes) for axes in by_group)
    return [axis for axes in by_group for axis in axes], (batch, rows, columns)


def span(region: Region, dim: str, size: int) -> range:
    return range(size)[region.get(dim, slice(None))]


def blocks(tensor: Tensor) -> Iterator[Region]:
    """Regions that cover the tensor once. They are near to square, which suits a product."""
    if tensor.size <= BLOCK_ELEMENTS:
        yield from [{}] if tensor.size else []
        return
    pieces = []
    room = BLOCK_ELEMENTS
    for dim, size in reversed(tensor.sizes.items()):
        length = max(min(size, _BLOCK_SIDE, room), 1)
        room //= length
        pieces.append([(dim, slice(start, start + length)) for start in range(0, size, length)])
    for combination in itertools.product(*reversed(pieces)):
        yield dict(combination)
