"""The graph that a file's ops build, as they are followed with the sizes of one call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from matgate.graphs.building import GraphBuilder
from matgate.graphs.elements import INDEX, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalars import Constant, Lookup, Read, Scalar
from matgate.graphs.steps import Dims, Map, Step
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import DYNAMIC, Unreadable, constant_values, integers
from matgate.models.reading.formulas import formula_of
from matgate.models.reading.known_attributes import require_known
from matgate.models.reading.syntax import Block, Module, Op
from matgate.oracle.evaluator import Evaluator
from matgate.oracle.inputs import Inputs, NoBound
from matgate.oracle.numbers import Array, dtype

# A number is a tensor of rank 0. What cannot be read is a failure only if a result depends on it.
Value = Tensor | Unreadable
_Read = TypeVar("_Read")


MAX_ELEMENTS = 500_000_000  # Of all tensors together, since the reference holds them.


class NeedsValues(Unreadable):
    """The function can be read only with the values of a call."""


class Misfit(Exception):
    """The arguments do not suit the program."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.line = line


def blamed(problem: Unreadable, op: Op) -> Unreadable:
    """Names the op, unless one within it or before it is to blame."""
    problem.op = problem.op or op.name
    problem.line = problem.line or op.line
    return problem


def readable(value: _Read | Unreadable) -> _Read:
    if isinstance(value, Unreadable):
        raise value
    return value


class Tracer(GraphBuilder):
    def __init__(self, module: Module) -> None:
        super().__init__({}, is_dynamic=lambda tensor, letter: False)
        self.module = module
        self.values: dict[str, Value] = {}  # Of the function that is being followed, by their names in it.
        self.given: dict[str, Array] = {}  # Of constants, and of the arguments whose values are known.
        self.undefined: set[str] = set()  # The constants that stand for a `tensor.empty`.
        self.place = ""  # The op that is being read.
        self.places: dict[str, str] = {}  # That of each tensor, by its name.
        self._computed: dict[str, Array] = {}

    def new_dims(self, shape: Iterable[int]) -> Dims:
        shape = list(shape)
        if any(size < 0 for size in shape):
            raise Misfit(f"a tensor would have the sizes {shape}")
        return tuple(self.new_dim("d", size) for size in shape)

    def _tensor(self, name: str, element: Element, dims: Iterable[str]) -> Tensor:
        tensor = super()._tensor(name, element, dims)
        if tensor.size > MAX_ELEMENTS:
            raise Unreadable(f"a tensor of {tensor.size:,} elements, beyond the limit of {MAX_ELEMENTS:,}")
        self.places[tensor.name] = self.place
        return tensor

    def constant(self, element: Element, values: Array) -> Tensor:
        tensor = self.input("constant", element, self.new_dims(values.shape), is_constant=True)
        self.given[tensor.name] = values
        return tensor

    def filled(self, element: Element, shape: Sequence[int], value: float = 0) -> Tensor:
        return self.constant(
            element, np.broadcast_to(np.array(value, dtype(element)), self.sizes_of(self.new_dims(shape)))
        )

    def sizes_of(self, dims: Dims) -> list[int]:
        return [self.sizes[dim] for dim in dims]

    def from_attribute(self, text: str) -> Tensor:
        return self.constant(*constant_values(text, self.module.resources))

    def operands(self, op: Op) -> list[Tensor]:
        return [readable(self.values[name]) for name in op.operands]

    def segments(self, op: Op) -> list[list[Tensor]]:
        """Its operands, in the groups that the op has."""
        operands = iter(self.operands(op))
        return [
            [next(operands) for _ in range(count)] for count in integers(op.attributes["operandSegmentSizes"])
        ]

    def under(self, tensor: Tensor, dims: Dims) -> Tensor:
        """The same tensor, with these names for its dimensions."""
        if list(tensor.shape) != self.sizes_of(dims):
            raise Misfit(
                f"a tensor of the sizes {list(tensor.shape)} is used as one of {self.sizes_of(dims)}"
            )
        return replace(tensor, dims=dims)

    def reshaped(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        if tuple(shape) == tensor.shape:
            return tensor
        if np.prod(shape) != tensor.size:
            raise Misfit(f"a tensor of the sizes {list(tensor.shape)} is reshaped to {list(shape)}")
        return self.rearrange("reshape", self.new_dims(shape), tensor)

    def element_of(self, tensor: Tensor) -> Scalar:
        """A constant that is the same everywhere becomes a number."""
        values = None if tensor.name in self.undefined else self.given.get(tensor.name)
        if values is not None and tensor.is_constant and values.size and not any(values.strides):
            return Constant(values.flat[0].item(), tensor.element)
        return Read(tensor)

    def known(self, tensor: Tensor) -> Array:
        """Its values, for a size or an offset."""
        known = self.given | self._computed
        if tensor.name not in known:
            steps = self.steps_for([tensor], known)
            made = {step.result.name for step in steps}
            sources = {each.name for step in steps for each in step.inputs} - made if steps else {tensor.name}
            if not sources <= known.keys():
                raise NeedsValues("a size or a choice that depends on an argument's values")
            if sources & self.undefined:
                raise Unreadable("a size or a choice that depends on a tensor.empty")
            try:
                computed = Evaluator(Inputs(Graph((), tuple(steps), (tensor,)), known)).everything()
            except NoBound as reason:
                raise Misfit(str(reason)) from None
            self._computed[tensor.name] = known[tensor.name] = computed[tensor.name]
        return known[tensor.name]

    def integer(self, tensor: Tensor) -> int:
        return int(self.known(tensor))

    def mixed(self, static: str, dynamic: Sequence[Tensor]) -> list[int]:
        """A list of numbers, of which some are in an attribute and the others are operands."""
        operands = iter(dynamic)
        return [self.integer(next(operands)) if number == DYNAMIC else number for number in integers(static)]

    def steps_for(self, results: Iterable[Tensor], known: Mapping[str, Array]) -> list[Step]:
        """Those that these tensors depend on, in their order."""
        needed = set()
        waiting = [tensor.name for tensor in results]
        while waiting:
            name = waiting.pop()
            if name in self.steps and name not in needed and name not in known:
                needed.add(name)
                waiting += [tensor.name for tensor in self.steps[name].inputs]
        return [step for name, step in self.steps.items() if name in needed]

    def is_zero(self, tensor: Tensor) -> bool:
        step = self.steps.get(tensor.name)
        value = step.formula if isinstance(step, Map) else self.element_of(tensor)
        return isinstance(value, Constant) and value.value == 0

    def formulas(
        self, block: Block, arguments: Sequence[Scalar | Unreadable], indices: Sequence[Scalar] = ()
    ) -> list[Scalar | Unreadable]:
        """What a region yields for one element. `indices` are those of its op's loops."""
        local: dict[str, Scalar | Unreadable] = dict(zip(block.arguments, arguments, strict=False))
        *ops, end = block.ops
        for op in ops:
            try:
                local |= dict.fromkeys(op.results, self._formula(op, local, indices))
            except Unreadable as problem:
                local |= dict.fromkeys(op.results, blamed(problem, op))
        yielded: list[Scalar | Unreadable] = []
        for name in end.operands:
            try:
                yielded.append(self._operand(name, local))
            except Unreadable as problem:
                yielded.append(problem)
        return yielded

    def _operand(self, name: str, local: Mapping[str, Scalar | Unreadable]) -> Scalar:
        return readable(local[name]) if name in local else self.element_of(readable(self.values[name]))

    def _formula(self, op: Op, local: Mapping[str, Scalar | Unreadable], indices: Sequence[Scalar]) -> Scalar:
        require_known(op)
        match op.name:
            case "linalg.index" | "iree_linalg_ext.index":
                return indices[integers(op.attributes["dim"])[0]]
            case "arith.constant" if not op.result_types[0].startswith("tensor"):
                return self.element_of(self.from_attribute(op.attributes["value"]))
            case "tensor.extract" if op.operands[0] not in local:
                place = tuple(self._operand(name, local) for name in op.operands[1:])
                return Lookup(readable(self.values[op.operands[0]]), place)
            case "tensor.dim" if isinstance(axis := self._operand(op.operands[1], local), Constant):
                return Constant(readable(self.values[op.operands[0]]).shape[int(axis.value)], INDEX)
        if (
            len(op.results) != 1
            or op.regions
            or not all(name in local or name in self.values for name in op.operands)
        ):
            raise Unreadable("this op")
        return formula_of(op, [self._operand(name, local) for name in op.operands])
