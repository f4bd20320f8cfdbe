"""Showing a wrong result: how many elements, where, and the values around the first."""

import hashlib
from collections.abc import Iterable

import numpy as np

from matgate.oracle.inputs import Inputs, held_result
from matgate.oracle.reference import blocks, expected_block
from matgate.oracle.stream import Array
from matgate.verdicts.results import Mismatch

_PICTURE_CELLS = 32


def locate(inputs: Inputs, result: Array, wrong: Array) -> Mismatch:
    _, rows, columns = wrong.shape
    counts = wrong.any(axis=0)
    areas = np.ones((1, 1))
    for axis, size in enumerate((rows, columns)):
        edges = np.linspace(0, size, min(size, _PICTURE_CELLS) + 1).astype(int)
        counts = np.stack([part.sum(axis=axis) for part in np.split(counts, edges[1:-1], axis)], axis)
        areas = areas * np.expand_dims(np.diff(edges), 1 - axis)
    picture = ["".join(map(str, row)) for row in np.ceil(9 * counts / areas).astype(int)]
    actual = held_result(inputs.contraction, result)
    answer, errors = hashlib.sha256(np.packbits(wrong).data), [0.0]
    for block in blocks(inputs):
        values = actual[block][wrong[block]]
        with np.errstate(all="ignore"):
            # NaNs differ in their bits from one CPU to another.
            answer.update(np.where(values == values, values, np.zeros_like(values)).tobytes())
            answer.update(np.packbits(values != values).data)
            expected = expected_block(inputs, block).values[wrong[block]]
            errors.append(np.abs(values.astype(complex) - expected.astype(complex)).max(initial=0))
    largest = float(np.max(errors))
    return Mismatch(
        wrong=int(np.count_nonzero(wrong)),
        total=wrong.size,
        rows=rows,
        columns=columns,
        picture=picture,
        digest=answer.hexdigest()[:12],
        largest_error=largest if np.isfinite(largest) else None,
    )


def describe(inputs: Inputs, result: Array, wrong: Array, size: int) -> str:
    contraction = inputs.contraction
    b, i, j = (int(index) for index in np.unravel_index(wrong.argmax(), wrong.shape))
    rows, columns = _around(i, wrong.shape[1], size), _around(j, wrong.shape[2], size)
    block = slice(b, b + 1), rows, columns
    expected = expected_block(inputs, block)
    spans = [
        f"{name} {hit[0]} to {hit[-1]}"
        for axis, name in enumerate(("batches", "rows", "columns"))
        if axis or "b" in contraction.loops
        for hit in [np.flatnonzero(wrong.any(axis=tuple({0, 1, 2} - {axis})))]
    ]
    batch = f"batch {b}, " if "b" in contraction.loops else ""
    lines = [
        f"wrong values: {np.count_nonzero(wrong)} of {wrong.size} elements",
        f"They lie in {', '.join(spans)}. The first is at {batch}row {i}, column {j}. * marks them.",
    ]
    if expected.tolerance is not None:
        lines.append(f"It may be off by {expected.tolerance[0, i - rows.start, j - columns.start]:.3g}.")
    lines += _table("expected", expected.values[0], rows, columns, wrong[block][0])
    lines += _table("actual", held_result(contraction, result)[block][0], rows, columns, wrong[block][0])
    for name, values in inputs.values.items():
        ks = _around(0, values.shape[2], size)
        if name.startswith("lhs"):
            lines += _table(f"{name} (M by K)", values[b, rows, ks], rows, ks)
        elif name.startswith("rhs"):
            lines += _table(f"{name} (K by N)", values[b, columns, ks].T, ks, columns)
        else:
            lines += _table(name, np.broadcast_to(values, wrong.shape)[block][0], rows, columns)
    return "\n".join(lines)


def _around(index: int, length: int, size: int) -> slice:
    """At an edge the window moves in, and does not shrink."""
    start = max(min(index - size // 2, length - size), 0)
    return slice(start, min(start + size, length))


def _table(title: str, values: Array, rows: slice, columns: slice, marks: Array | None = None) -> list[str]:
    marks = np.zeros(values.shape, bool) if marks is None else marks
    grid = [["", *(f"{column} " for column in range(columns.start, columns.stop))]]
    for row, (line, marked) in enumerate(zip(values, marks, strict=True), rows.start):
        grid.append(
            [f"{row}:", *(_number(value) + " *"[int(mark)] for value, mark in zip(line, marked, strict=True))]
        )
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return [f"{title}:", *(_join(cells, widths) for cells in grid)]


def _join(cells: Iterable[str], widths: list[int]) -> str:
    return "  " + " ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()


def _number(value: np.generic) -> str:
    """As a double, whose shortest form tells it from every other value of any narrower type."""
    return repr(value.item()).removesuffix(".0")
