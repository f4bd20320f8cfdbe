"""A program as its data sees it: a batch of matrix products, and what is added to them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from matgate.graphs.graph import Program
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Operation, Position, walk
from matgate.graphs.steps import Map
from matgate.graphs.tensor import Tensor
from matgate.oracle.data.room import Room, room_of
from matgate.oracle.data.stream import Stream
from matgate.oracle.inputs import Accuracy
from matgate.oracle.layout import MatrixDims, as_matrices, matrices_shape
from matgate.oracle.numbers import Array, dtype

SCALE_STEPS = 4  # Within a block, MX scales differ by up to 2**3 from one line to another.
_SCALE_BITS = 2 * (SCALE_STEPS - 1)
_BLOCK_LINES = 37  # A prime, so that every place in a tile gets every line of a block.
_LEAST_PRECISION = 8  # What is set aside for scales or an allowance leaves at least this.


class ProductInput(NamedTuple):
    """An input as matrices: [batch, rows or columns, k] for a factor, and else [batch, rows, columns]."""

    tensor: Tensor
    groups: MatrixDims
    shape: tuple[int, int, int]
    room: Room

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def is_baked(self) -> bool:
        return self.tensor.is_constant

    @property
    def lines(self) -> int:
        """Those of all batches."""
        return self.shape[0] * self.shape[1]

    def zeros(self) -> Array:
        """They lie in memory as the tensor does, which saves transposing them for the call."""
        tensor = self.tensor
        return as_matrices(np.zeros(tensor.shape, dtype(tensor.element)), tensor.dims, self.groups)


@dataclass(frozen=True)
class Call:
    matrices: dict[str, Array]  # By the names of the parts.
    accuracy: Accuracy = field(default_factory=Accuracy)
    share_of_terms: float = 1.0


class Product:
    def __init__(self, program: Program, allowance: int) -> None:
        graph = program.graph
        [step] = graph.contractions
        [result] = graph.results
        self.acc = step.result.element
        self.allowance = allowance
        self.batch, self.m, self.n, self.k = step.product_sizes
        self.elements = graph.elements
        self.result = room_of(result.element, self.acc)
        scalars = [part for each in graph.steps if isinstance(each, Map) for part in walk(each.formula)]
        self.hides_signs = any(isinstance(part, Operation) and SCALAR_OPS[part.op].clips for part in scalars)
        self._has_mask = any(isinstance(part, Position) for part in scalars)
        self.stream = Stream(program.seed, "arguments")
        self._seed = program.seed

        sides = step.groups.of_lhs, step.groups.of_rhs
        operands = list(map(self._describe, (step.lhs, step.rhs), sides))
        self.lhs, self.rhs = operands
        self.scales = list(map(self._describe, step.scales, sides))
        others = [tensor for tensor in graph.inputs if tensor not in step.factors]
        self.addends = [self._describe(tensor, step.groups.of_result) for tensor in others]
        self.parts = [*operands, *self.scales, *self.addends]
        self.negatable_operands = [part for part in operands if part.room.is_signed and not part.is_baked]
        self.can_mirror = bool(self.negatable_operands) or any(not each.is_baked for each in self.addends)
        self.has_baked_addend = any(addend.is_baked for addend in self.addends)

        # The sizes of sums must stay below 2**precision units, so that a unit more or less changes them.
        self.precision = min(self.result.bits, self._bits_beside_allowance())
        can_vary_scales = self.scales and self.precision - _SCALE_BITS >= _LEAST_PRECISION
        self.scale_bits = _SCALE_BITS if can_vary_scales else 0
        self.precision -= self.scale_bits

    def _describe(self, tensor: Tensor, groups: MatrixDims) -> ProductInput:
        cast_to = tensor.element if self.acc.is_integer else self.acc  # Integers may wrap on the way.
        shape = matrices_shape(tensor.dims, tensor.shape, groups)
        return ProductInput(tensor, groups, shape, room_of(tensor.element, cast_to))

    def _bits_beside_allowance(self) -> int:
        """An allowance is a share of the sum's size, and must stay well below one unit."""
        return max(self.acc.precision - (8 * self.allowance).bit_length(), _LEAST_PRECISION)

    @property
    def is_empty(self) -> bool:
        return 0 in (self.batch, self.m, self.n)

    @property
    def hides_beyond_mirroring(self) -> bool:
        return self.hides_signs and not self.can_mirror

    @property
    def rounds(self) -> int:
        """How often to draw anew. One call shows too little of a tensor with few elements, or few values."""
        columns = min(self.m, self.n) if self._has_mask else self.n
        sizes = [self.batch * self.m * columns, *(part.tensor.size for part in self.parts)]
        smallest = min(filter(None, sizes))
        if self.hides_beyond_mirroring:  # Only chance can show the sums that relu hides.
            return 8
        if smallest == 1 or any(part.tensor.element.is_sub_byte for part in self.parts):
            return 4
        return 2 if smallest < 8 or self.k == 1 else 1

    def block_lines(self, part: ProductInput) -> int:
        """How many different lines it has in a sparse call."""
        return min(self.n if part is self.rhs else part.lines, _BLOCK_LINES)

    def weights_stream(self, purpose: str) -> Stream:
        """For the RHS and all that it depends on. If that is baked, each call gets the same numbers."""
        return Stream(self._seed, purpose) if self.rhs.is_baked else self.stream

    def exact_in_units_of(self, exponent: int) -> Accuracy:
        return Accuracy(sums_are_exact=True, rounding_units=self.allowance, largest_error=2.0**exponent / 4)
