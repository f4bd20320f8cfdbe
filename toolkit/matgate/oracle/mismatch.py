"""A wrong result as a record: how many elements are wrong, where, and which wrong answer it is."""

import hashlib
import itertools
import math
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from matgate.graphs.graph import Graph
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.stream import Stream
from matgate.oracle.layout import MatrixDims, as_matrices, blocks, take
from matgate.oracle.numbers import Array, in_double
from matgate.oracle.reference import Reference
from matgate.records.observation import Mismatch

_PICTURE_CELLS = 32
_DIGEST_LENGTH = 12
_ROUGH_PARTS = 32
_CLEARLY_WRONG = 4  # Times the tolerance.
# Errors that are so many times the tolerance are the same on every CPU to one part in so many.
_RESOLUTIONS = (2**12, 16), (2**7, 2)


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
        digest=_rough_digest(reference, tensor, result)
        if _is_inexact(reference, tensor)
        else _digest(result, wrong),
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
        total=max(each.total for each in alike),
        picture=["".join(map(max, zip(*row, strict=True))) for row in rows],
        digest=hashlib.sha256(digests.encode()).hexdigest()[:_DIGEST_LENGTH],
        largest_error=max(errors) if len(errors) == len(by_call) else None,
    )


def of_several_results(by_result: Mapping[int, Mismatch]) -> Mismatch:
    """Gives one record for the wrong results of a call. Its picture is that of the first in the mapping."""
    wrong = sum(each.wrong for each in by_result.values())
    total = sum(each.total for each in by_result.values())
    return structs.replace(combined(by_result), wrong=wrong, total=total)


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


def _rough_digest(reference: Reference, tensor: Tensor, result: Array) -> str:
    """Digests the leading bits of all errors. The others differ with the order of the sums, and so by CPU."""
    expected, tolerance = reference.estimate(tensor, {})
    assert tolerance is not None
    actual = in_double(result).reshape(-1)
    tolerance = np.broadcast_to(tolerance, tensor.shape).reshape(-1)
    with np.errstate(all="ignore"):
        errors = actual - in_double(expected).reshape(-1)
        errors = np.where(np.isfinite(errors) & (np.abs(errors) > _CLEARLY_WRONG * tolerance), errors, 0)
        largest = np.abs(errors).max()
        clarity = largest / tolerance[errors != 0].max(initial=0)
    resolution = next((steps for least, steps in _RESOLUTIONS if clarity > least), 0)
    # With random signs, a sum changes if any errors do, and also if they change places.
    signed = errors / (largest or 1) * Stream(0, "digest").among(np.array([-1, 1]), errors.size)
    levels = [round(math.log2(largest))] if largest else []
    for part in np.array_split(signed, min(_ROUGH_PARTS, signed.size)):
        size = float(np.linalg.norm(part))
        levels.append(bool(size))
        if size:
            levels += [
                round(resolution * (math.log2(size) + math.log2(largest)) / 2),
                round(resolution * part.sum() / size),
            ]
    digest = hashlib.sha256(repr(levels).encode())
    for marks in np.isnan(actual), np.isposinf(actual), np.isneginf(actual):
        digest.update(np.packbits(marks).data)
    return digest.hexdigest()[:_DIGEST_LENGTH]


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
