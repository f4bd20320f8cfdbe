"""The kinds of step that a graph is made of. Each gives one tensor."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from matgate.graphs.scalars import Read, Scalar, tensors_in
from matgate.graphs.tensor import Tensor
from matgate.records.manifest import MatrixProduct

Dims = tuple[str, ...]


class LoopGroups(NamedTuple):
    """A contraction's loops, sorted so that it is a batch of matrix products."""

    batch: Dims
    rows: Dims
    columns: Dims
    summed: Dims

    @property
    def of_lhs(self) -> tuple[Dims, Dims, Dims]:
        return self.batch, self.rows, self.summed

    @property
    def of_rhs(self) -> tuple[Dims, Dims, Dims]:
        return self.batch, self.columns, self.summed

    @property
    def of_result(self) -> tuple[Dims, Dims, Dims]:
        return self.batch, self.rows, self.columns


@dataclass(frozen=True, kw_only=True)
class Contraction:
    """`start + sum(lhs * rhs)` over the loops that the result lacks, computed in the result's type."""

    result: Tensor
    loops: Dims
    lhs: Tensor
    rhs: Tensor
    scales: tuple[Tensor, ...] = ()  # None, or one for each operand, which multiplies it first.
    start: Tensor | None = None  # Without one, zero.
    # An operand's dimensions that are no loops, as sums of loops with factors: {"y": {"h": 2, "r": 1}}.
    windows: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    is_generic: bool = False  # It is written as a generic op even where a named one could say it.
    is_loose: bool = False  # A compiler may round its factors, or the sum, to the operands' type once more.
    flags: frozenset[str] = frozenset()  # Those of its multiplications and additions, such as `nsw`.

    @property
    def factors(self) -> tuple[Tensor, ...]:
        return self.lhs, self.rhs, *self.scales

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (*self.factors, self.start) if self.start else self.factors

    @property
    def narrows_operands(self) -> bool:
        return any(each.element.precision > self.result.element.precision for each in (self.lhs, self.rhs))

    @cached_property
    def sizes(self) -> dict[str, int]:
        known = self.lhs.sizes | self.rhs.sizes | self.result.sizes
        return {loop: known[loop] for loop in self.loops}

    @cached_property
    def groups(self) -> LoopGroups:
        in_lhs, in_rhs = self.loops_of(self.lhs), self.loops_of(self.rhs)
        kept = [loop for loop in self.loops if loop in self.result.dims]
        return LoopGroups(
            batch=tuple(loop for loop in kept if loop in in_lhs and loop in in_rhs),
            rows=tuple(loop for loop in kept if loop not in in_rhs),
            columns=tuple(loop for loop in kept if loop not in in_lhs),
            summed=tuple(loop for loop in self.loops if loop not in kept),
        )

    @cached_property
    def product_sizes(self) -> tuple[int, ...]:
        """The batch, M, N and K of the same work as a batch of matrix products."""
        return tuple(math.prod(self.sizes[loop] for loop in group) for group in self.groups)

    @property
    def as_matrix_product(self) -> MatrixProduct:
        return MatrixProduct(
            types=(self.lhs.element.name, self.rhs.element.name, self.result.element.name),
            sizes=self.product_sizes,
            transposed=(
                bool(self.lhs.dims) and self.lhs.dims[-1] in self.groups.rows,
                bool(self.rhs.dims) and self.rhs.dims[-1] in self.groups.summed,
            ),
        )

    def loops_of(self, operand: Tensor) -> Dims:
        return tuple(loop for dim in operand.dims for loop in self.windows.get(dim, [dim]))


@dataclass(frozen=True, kw_only=True)
class Map:
    """One formula for each element."""

    result: Tensor
    loops: Dims
    formula: Scalar

    @cached_property
    def inputs(self) -> tuple[Tensor, ...]:
        return tensors_in(self.formula)

    @property
    def only_moves(self) -> bool:
        """Whether it is a transpose or a broadcast."""
        return isinstance(self.formula, Read)


@dataclass(frozen=True, kw_only=True)
class Reduction:
    """Combines the operand along the dimensions that the result lacks."""

    result: Tensor
    operand: Tensor
    op: str  # A key of SCALAR_OPS that is also a NumPy ufunc's name.
    flags: frozenset[str] = frozenset()  # Those of that operation, such as `nsw`.

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.operand,)


@dataclass(frozen=True, kw_only=True)
class Rearrangement:
    """Moves elements and changes none. Transposing and broadcasting are a `Map` that only reads."""

    result: Tensor
    inputs: tuple[Tensor, ...]
    op: str  # A key of REARRANGEMENTS.
    parameters: Mapping[str, Any] = field(default_factory=dict)


Step = Contraction | Map | Reduction | Rearrangement


@dataclass(frozen=True)
class Idiom:
    """Steps that some dialects say with one op, such as a softmax. Its meaning is theirs alone."""

    name: str
    result: Tensor
    operands: Mapping[str, Tensor]
    attributes: Mapping[str, Any]


def _slice(np: Any, shape: tuple[int, ...], source: Any, *, starts: list[int], strides: list[int]) -> Any:
    cuts = (slice(start, None, stride) for start, stride in zip(starts, strides, strict=True))
    open_ended = source[(*cuts, ...)]  # The ellipsis keeps a tensor of rank 0 an array.
    return open_ended[(*map(slice, shape), ...)]


def _insert(np: Any, shape: tuple[int, ...], target: Any, part: Any, **place: list[int]) -> Any:
    changed = target.astype(np.result_type(target, part))
    _slice(np, part.shape, changed, **place)[...] = part
    return changed


# Each takes the numpy module, the result's shape, the inputs and the step's parameters.
REARRANGEMENTS: dict[str, Callable[..., Any]] = {
    "slice": _slice,
    "insert": _insert,
    "pad": lambda np, shape, source, fill=0, *, widths: np.pad(source, widths, constant_values=fill),
    "concat": lambda np, shape, *sources, axis: np.concatenate(sources, axis),
    "reverse": lambda np, shape, source, *, axis: np.flip(source, axis),
    # With `axis`, the dimensions there and after it are one on the other side.
    "reshape": lambda np, shape, source, *, axis=None: source.reshape(shape),
    "gather": lambda np, shape, source, indices, *, axis: np.take(source, indices, axis),
}
