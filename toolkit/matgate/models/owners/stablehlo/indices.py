"""StableHLO moves an index beyond a tensor to its edge, or drops it. Random ones would test only that."""

import re
from collections.abc import Sequence

import numpy as np

from matgate.models.owners.stablehlo.kinds import combiner_of, short_name
from matgate.models.reading.attributes import integers
from matgate.models.reading.syntax import Op
from matgate.models.reference.exact import avoid_repeated_indices
from matgate.models.reference.trace import IntegerRange, Trace, Value
from matgate.oracle.numbers import Array


def avoid_idle_indices(trace: Trace, op: Op, operands: Sequence[Value]) -> None:
    """Raises `Unsuitable` for drawn indices beyond a tensor, and for a scatter whose order would matter."""
    match short_name(op):
        case "dynamic_slice":
            _check_slice(trace, operands[0], integers(op.attributes["slice_sizes"]), operands[1:])
        case "dynamic_update_slice":
            _check_slice(trace, operands[0], operands[1].array.shape, operands[2:])
        case "gather":
            numbers, sizes = op.attributes["dimension_numbers"], integers(op.attributes["slice_sizes"])
            places = _places(operands[1], numbers)
            for column, axis in enumerate(_dimensions(numbers, "start_index_map")):
                _check(trace, operands[1], places[:, column], operands[0].array.shape[axis] - sizes[axis])
        case "scatter":
            _check_scatter(trace, op, operands[0], operands[len(op.results)])


def _check_slice(trace: Trace, whole: Value, sizes: Sequence[int], starts: Sequence[Value]) -> None:
    for start, length, size in zip(starts, whole.array.shape, sizes, strict=True):
        _check(trace, start, start.array, length - size)


def _check_scatter(trace: Trace, op: Op, target: Value, indices: Value) -> None:
    numbers = op.attributes["scatter_dimension_numbers"]
    places = _places(indices, numbers)
    for column, axis in enumerate(_dimensions(numbers, "scatter_dims_to_operand_dims")):
        _check(trace, indices, places[:, column], target.array.shape[axis] - 1)
    must_differ = not combiner_of(op) or op.attributes.get("unique_indices") == "true"
    if must_differ and not _dimensions(numbers, "input_batching_dims"):
        avoid_repeated_indices(trace, indices, places)


def _check(trace: Trace, indices: Value, starts: Array, highest: int) -> None:
    if ((starts < 0) | (starts > highest)).any():
        trace.avoid(indices, "gets an index beyond its tensor", IntegerRange(0, highest))


def _places(indices: Value, numbers: str) -> Array:
    """Gives one row for each slice that is gathered or scattered."""
    [axis] = _dimensions(numbers, "index_vector_dim") or [0]
    array = np.expand_dims(indices.array, -1) if axis == indices.array.ndim else indices.array
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


def _dimensions(numbers: str, key: str) -> list[int]:
    found = re.search(rf"\b{key} = (\[[^\]]*\]|\d+)", numbers)
    return integers(found[1]) if found else []
