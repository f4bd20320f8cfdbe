"""Showing a wrong result to people: where it is wrong, and the values around the first such element."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from matgate.graphs.graph import Graph
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor
from matgate.oracle.layout import Region, as_matrices, span, take
from matgate.oracle.lost_terms import find_lost_terms
from matgate.oracle.mismatch import matrix_dims
from matgate.oracle.numbers import Array, rounded_to
from matgate.oracle.reference import Reference

_MOST_INPUTS = 10


def describe_mismatch(reference: Reference, tensor: Tensor, result: Array, wrong: Array, size: int) -> str:
    """`size` is how many rows and columns a table has at most."""
    graph = reference.inputs.graph
    groups = matrix_dims(graph, tensor)
    batch_dims, row_dims, column_dims = groups
    marks = as_matrices(wrong, tensor.dims, groups)
    first = [int(index) for index in np.unravel_index(marks.argmax(), marks.shape)]
    of_result = f" of {tensor.name}" if len(graph.results) > 1 else ""
    lines = [
        f"wrong values: {np.count_nonzero(wrong)} of {wrong.size} elements{of_result}",
        _whereabouts(marks, first, has_batch=bool(batch_dims)),
    ]

    place: dict[str, int] = {}
    for dims, index in zip(groups, first, strict=True):
        indices = np.unravel_index(index, [tensor.sizes[dim] for dim in dims])
        place |= zip(dims, map(int, indices), strict=True)
    if len(tensor.dims) > 3:
        lines[-1] += f" In the result's own order, the first is at {[place[dim] for dim in tensor.dims]}."
    actual = result[tuple(place[dim] for dim in tensor.dims)]
    if lost := find_lost_terms(reference.inputs, tensor, place, actual):
        lines.append(lost.in_words)
        place[lost.dim] = lost.first
    window = _Window(_with_inputs_places(graph, place), size)
    row, column = _last(row_dims), _last(column_dims)
    region = window.region(tensor, row, column)
    expected, error = reference.estimate(tensor, region)
    marked = take(wrong, tensor.dims, region)
    if error is not None and error[marked].flat[0]:
        lines.append(f"It may be off by {error[marked].flat[0]:.3g}.")
    if reference.inputs.accuracy.is_measured:
        expected = rounded_to(tensor.element, expected)
    lines += window.table("expected", tensor, expected, row, column, marked)
    lines += window.table("actual", tensor, take(result, tensor.dims, region), row, column, marked)
    for source in _inputs_to_show(graph):
        title, down, across = _orientation(graph, source, row, column)
        values = take(reference.inputs.values[source.name], source.dims, window.region(source, down, across))
        lines += window.table(title, source, values, down, across)
    return "\n".join(lines)


def _whereabouts(marks: Array, first: list[int], has_batch: bool) -> str:
    spans, indices = [], []
    for axis, (one, several) in enumerate([("batch", "batches"), ("row", "rows"), ("column", "columns")]):
        if axis or has_batch:
            other_axes = tuple({0, 1, 2} - {axis})
            hit = np.flatnonzero(marks.any(axis=other_axes))
            spans.append(f"{several} {hit[0]} to {hit[-1]}")
            indices.append(f"{one} {first[axis]}")
    return f"They lie in {', '.join(spans)}. The first is at {', '.join(indices)}. * marks them."


def _inputs_to_show(graph: Graph) -> list[Tensor]:
    """As a product takes them, if one does."""
    factors = {factor.name: factor for step in graph.contractions for factor in step.factors}
    shown = graph.inputs if len(graph.inputs) <= _MOST_INPUTS else graph.arguments[:_MOST_INPUTS]
    return [factors.get(tensor.name, tensor) for tensor in shown]


def _with_inputs_places(graph: Graph, place: dict[str, int]) -> dict[str, int]:
    """An image is shown where the element's window lies, and other inputs at its indices."""
    by_letter = {dim[0]: index for dim, index in place.items()}
    for step in graph.contractions:
        for dim, terms in step.windows.items():
            stride = next(iter(terms.values()))
            by_letter[dim[0]] = stride * by_letter.get(dim[0], 0)
    return {dim: by_letter.get(dim[0], 0) for tensor in graph.inputs for dim in tensor.dims} | place


def _orientation(graph: Graph, source: Tensor, row: str, column: str) -> tuple[str, str, str]:
    """An input's title, and its dimensions that run down and across its table."""
    for step in graph.contractions:
        summed = _last(tuple(dim for dim in step.groups.summed if dim in source.dims))
        is_as_the_result = (_last(step.groups.rows), _last(step.groups.columns)) == (row, column)
        if source in step.factors and is_as_the_result and not step.windows:
            is_left = source in step.factors[0::2]
            return (
                (f"{source.name} (M by K)", row, summed)
                if is_left
                else (f"{source.name} (K by N)", summed, column)
            )
    if set(source.dims) <= set(graph.results[0].dims):
        return source.name, row, column
    *_, down, across = "", "", *source.dims
    letters = [dim[0].upper() for dim in (down, across) if dim]
    are_telling = bool(set(letters) - {"D"})  # A file's dimensions have no names.
    return f"{source.name} ({' by '.join(letters)})" if are_telling else source.name, down, across


def _last(dims: Dims) -> str:
    return dims[-1] if dims else ""


@dataclass(frozen=True)
class _Window:
    place: Mapping[str, int]  # Its centre, by dimension. It starts at 0 along any other.
    size: int

    def region(self, tensor: Tensor, down: str, across: str) -> Region:
        region = {}
        for dim, length in tensor.sizes.items():
            shown = self.size if dim in (down, across) else 1
            # At an edge the window moves in, and does not shrink.
            start = max(min(self.place.get(dim, 0) - shown // 2, length - shown), 0)
            region[dim] = slice(start, min(start + shown, length))
        return region

    def table(
        self, title: str, tensor: Tensor, values: Array, down: str, across: str, marks: Array | None = None
    ) -> list[str]:
        """`values` and `marks` are those of the window's region."""
        if not values.size:
            return []
        if marks is None:
            marks = np.zeros(values.shape, bool)
        others = tuple(dim for dim in tensor.dims if dim not in (down, across))
        groups = others, (down,), (across,)
        [matrix], [marked] = (as_matrices(each, tensor.dims, groups) for each in (values, marks))
        region = self.region(tensor, down, across)
        rows, columns = (span(region, dim, tensor.sizes.get(dim, 1)) for dim in (down, across))

        grid = [["", *(f"{column} " for column in columns)]]
        for row, line, line_marks in zip(rows, matrix, marked, strict=True):
            cells = [
                as_text(value) + ("*" if mark else " ") for value, mark in zip(line, line_marks, strict=True)
            ]
            grid.append([f"{row}:", *cells])
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        return [f"{title}:", *("  " + " ".join(map(str.rjust, cells, widths)).rstrip() for cells in grid)]


def as_text(value: np.generic) -> str:
    """With the digits that tell it from every other value of its type, or of f32 if that is wider."""
    number = value.item()
    if isinstance(number, float) and number.is_integer() and abs(number) < 2**32:
        return str(int(number))
    return str(np.float32(number) if isinstance(number, float) and value.itemsize <= 4 else value)
