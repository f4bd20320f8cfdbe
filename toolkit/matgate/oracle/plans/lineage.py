"""What a plan needs to know of where a graph's values come from."""

from functools import cached_property
from typing import NamedTuple

from matgate.graphs.elements import BOOLEAN, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Lookup, Operation, Read, Scalar, tensors_in, walk
from matgate.graphs.steps import Contraction, Map, Rearrangement, Reduction, Step
from matgate.graphs.tensor import Tensor


class ZeroPoint(NamedTuple):
    of: Tensor  # The input that it is subtracted from.
    input: Tensor
    # The two as the subtraction sees them.
    of_read: Tensor
    read: Tensor


class Lineage:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._inputs = {tensor.name: tensor for tensor in graph.inputs}
        # By a tensor's name, the inputs that it depends on.
        self._sources = {name: frozenset([name]) for name in self._inputs}
        self._inexact: set[str] = set()
        self._after_softmax: set[str] = set()
        self._dense: set[str] = {tensor.name for tensor in graph.constants}
        for step in graph.steps:
            name, taken = step.result.name, [tensor.name for tensor in step.inputs]
            self._sources[name] = frozenset().union(*(self._sources[each] for each in taken))
            if self.is_curved(step) or self._inexact.intersection(taken):
                self._inexact.add(name)
            if self.is_softmax(step) or self._after_softmax.intersection(taken):
                self._after_softmax.add(name)
            repeats = isinstance(step, Map) and step.only_moves and step.result.size > step.inputs[0].size
            mixes = isinstance(step, Contraction | Reduction) or self.is_softmax(step)
            if repeats or mixes or self._dense.intersection(taken[:1]):
                self._dense.add(name)

    def sources(self, part: Scalar) -> frozenset[str]:
        return frozenset().union(*(self._sources[tensor.name] for tensor in tensors_in(part)))

    def depends_on_same(self, first: Scalar, second: Scalar) -> bool:
        return bool(self.sources(first) & self.sources(second))

    def is_inexact(self, part: Scalar) -> bool:
        """Whatever the data."""
        return any(tensor.name in self._inexact for tensor in tensors_in(part))

    def has_softmax(self, part: Scalar) -> bool:
        return any(tensor.name in self._after_softmax for tensor in tensors_in(part))

    def can_be_sparse(self, part: Scalar) -> bool:
        """Whether zeros in an argument make zeros of its elements, one by one."""
        tensors = tensors_in(part)
        return bool(tensors) and tensors[0].name not in self._dense and tensors[0].role != "scale"

    @cached_property
    def index_limits(self) -> dict[str, int]:
        """By name, the integer inputs that indices are made of, and how many entries there are for those."""
        uses: list[tuple[Scalar, int]] = []
        for step in self.graph.steps:
            if isinstance(step, Rearrangement) and step.op == "gather":
                uses.append((Read(step.inputs[1]), step.inputs[0].shape[step.parameters["axis"]]))
            for part in walk(step.formula) if isinstance(step, Map) else ():
                uses += zip(part.indices, part.tensor.shape, strict=True) if isinstance(part, Lookup) else ()
        limits: dict[str, int] = {}
        for index, entries in uses:
            for name in self.sources(index):
                if self._inputs[name].element.is_integer and self._inputs[name].element is not BOOLEAN:
                    limits[name] = min(limits.get(name, entries), entries)
        return limits

    def grows_with(self, source: Tensor) -> bool:
        """Whether the results can be as large or as small as this input, since they are linear in it."""
        formulas = (step.formula for step in self.graph.steps if isinstance(step, Map))
        for part in (part for formula in formulas for part in walk(formula) if isinstance(part, Operation)):
            takers = sum(source.name in self.sources(operand) for operand in part.operands)
            op = SCALAR_OPS[part.op]
            if (takers and (op.is_curved or op.jumps)) or (takers > 1 and part.op == "multiply"):
                return False
        return True

    def is_adjustable(self, part: Scalar) -> bool:
        """Whether it can be given any size."""
        inputs = map(self._inputs.__getitem__, self.sources(part))
        has_free_floats = any(_is_wide_float(tensor.element) and not tensor.is_constant for tensor in inputs)
        return has_free_floats and not part.element.is_integer and not self.is_inexact(part)

    @staticmethod
    def is_curved(step: Step) -> bool:
        parts = walk(step.formula) if isinstance(step, Map) else []
        return any(isinstance(part, Operation) and SCALAR_OPS[part.op].is_curved for part in parts)

    def is_softmax(self, step: Step) -> bool:
        """Whether it is the exponential of values less their largest."""
        producers = (self.graph.producers.get(tensor.name) for tensor in step.inputs)
        return self.is_curved(step) and any(
            isinstance(each, Reduction) and each.op == "maximum" for each in producers
        )

    def zero_point(self, part: Operation) -> ZeroPoint | None:
        """If this subtracts one integer input from another, as they are or reshaped."""
        reads = [operand.operand if isinstance(operand, Cast) else operand for operand in part.operands]
        tensors = [read.tensor for read in reads if isinstance(read, Read) and read.element.is_integer]
        if part.op != "subtract" or len(tensors) < 2:
            return None
        values, zero = tensors
        of, zero_input = self._origin(values, any_order=not zero.dims), self._origin(zero, any_order=False)
        return ZeroPoint(of, zero_input, values, zero) if of and zero_input else None

    def _origin(self, tensor: Tensor, any_order: bool) -> Tensor | None:
        """The input whose elements it has."""
        step = self.graph.producers.get(tensor.name)
        if step is None:
            return self._inputs[tensor.name]
        keeps_order = isinstance(step, Rearrangement) and step.op == "reshape"
        only_moves = (isinstance(step, Rearrangement) and step.op != "concat") or (
            isinstance(step, Map) and step.only_moves
        )
        return self._origin(step.inputs[0], any_order) if keeps_order or (only_moves and any_order) else None


def _is_wide_float(element: Element) -> bool:
    return element.bits > 8 and not element.is_integer
