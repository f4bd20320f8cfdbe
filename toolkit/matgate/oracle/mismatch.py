"""A wrong result as a record: how many elements are wrong, where, and which wrong answer it is."""

import hashlib
import itertools
import math
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from matgate.graphs.graph import Graph
from matgate.graphs.tensor import Tensor
from matgate.oracle.layout import MatrixDims, as_matrices, blocks, take
from matgate.oracle.numbers import Array
from matgate.oracle.reference import Reference
from matgate.records.observation import Mismatch

_PICTURE_CELLS = 32
_DIGEST_LENGTH = 12
_ROUGH_ELEMENTS = 64
_ROUGH_LEVELS = 2 * math.pi  # No simple share of the largest value lies between two levels.


def matrix_dims(graph: Graph, tensor: Tensor) -> MatrixDims:
    """How to lay a result out for people. After a product, rows are M and columns are N in every layout."""
    for step in reversed(graph.contractions):
        if set(step.result.dims) == set(tensor.dims) and all(
            len(group) <= 1 for group in step.groups.of_result
        ):
            return step.groups.of_result
    return tensor.dims[:-2], tensor.dims[-2:-1], tensor.dims[-1:]


def measure_mismatch(reference: Reference, tensor: Tensor, result: Array, wrong: Array) -> Mismatch:
    marks = as_matrices(wrong, tensor.dims, matrix_dims(reference.inputs.graph, tensor))
    _, rows, columns = marks.shape
    return Mismatch(
        wrong=int(np.count_nonzero(wrong)),
        total=wrong.size,
        rows=rows,
        columns=columns,
        picture=_picture(marks.max(axis=0)),
        digest=_rough_digest(result) if _is_inexact(reference, tensor) else _digest(result, wrong),
        largest_error=_largest_error(reference, tensor, result, wrong),
    )


def combined(by_call: Mapping[int, Mismatch]) -> Mismatch:
    """The worst of a case's wrong calls, with a digest of them all: each may show another fault."""
    first = next(iter(by_call.values()))
    alike = [each for each in by_call.values() if (each.rows, each.columns) == (first.rows, first.columns)]
    rows = zip(*(each.picture for each in alike), strict=True)
    errors = [each.largest_error for each in by_call.values() if each.largest_error is not None]
    digests = " ".join(f"{call}:{each.digest}" for call, each in by_call.items())
    return structs.replace(
        first,
        wrong=max(each.wrong for each in alike),
        picture=["".join(map(max, zip(*row, strict=True))) for row in rows],
        digest=hashlib.sha256(digests.encode()).hexdigest()[:_DIGEST_LENGTH],
        largest_error=max(errors) if len(errors) == len(by_call) else None,
    )


def _picture(marks: Array) -> list[str]:
    row_edges, column_edges = (
        np.linspace(0, size, min(size, _PICTURE_CELLS) + 1).astype(int) for size in marks.shape
    )
    picture = []
    for top, bottom in itertools.pairwise(row_edges):
        shares = [marks[top:bottom, left:right].mean() for left, right in itertools.pairwise(column_edges)]
        picture.append("".join(str(math.ceil(9 * share)) for share in shares))
    return picture


def _digest(result: Array, wrong: Array) -> str:
    values = result[wrong]
    with np.errstate(invalid="ignore"):
        is_nan = values != values
    values[is_nan] = 0  # NaNs differ in their bits from one CPU to another.
    digest = hashlib.sha256(np.packbits(wrong).data)
    digest.update(values.tobytes())
    digest.update(np.packbits(is_nan).data)
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _is_inexact(reference: Reference, tensor: Tensor) -> bool:
    return reference.inputs.accuracy.is_measured and reference.estimate(tensor, {}).error is not None


def _rough_digest(result: Array) -> str:
    """Of the leading bits of a few elements. The others differ with the order of the sums, and so by CPU."""
    chosen = np.linspace(0, result.size - 1, _ROUGH_ELEMENTS).astype(int)
    values = result.reshape(-1)[chosen].astype(np.float64)
    is_finite = np.isfinite(values)
    largest = np.abs(values[is_finite]).max(initial=0) or 1
    levels = np.rint(np.where(is_finite, values / largest * _ROUGH_LEVELS, 2 * _ROUGH_LEVELS))
    return hashlib.sha256(levels.astype(np.int8).tobytes()).hexdigest()[:_DIGEST_LENGTH]


def _largest_error(reference: Reference, tensor: Tensor, result: Array, wrong: Array) -> float | None:
    largest = 0.0
    for region in blocks(tensor):
        marks = take(wrong, tensor.dims, region)
        if not marks.any():
            continue
        expected = reference.estimate(tensor, region).values[marks]
        actual = take(result, tensor.dims, region)[marks]
        with np.errstate(all="ignore"):
            error = float(np.abs(actual.astype(complex) - expected.astype(complex)).max())
        if not math.isfinite(error):
            return None
        largest = max(largest, error)
    return largest


def severity(mismatch: Mismatch) -> float:
    return math.inf if mismatch.largest_error is None else mismatch.largest_error
