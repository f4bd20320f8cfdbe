"""Following one call of a function through its ops, and through those of the functions that it calls."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matgate.graphs.elements import BOOLEAN, ELEMENTS, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalars import Constant
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import Unreadable
from matgate.models.reading.formulas import assumed, formula_of, is_elementwise
from matgate.models.reading.known_attributes import require_known
from matgate.models.reading.layer_ops import LAYER_OPS
from matgate.models.reading.structured import is_structured, read_structured
from matgate.models.reading.syntax import Block, Module, Op, split_list
from matgate.models.reading.tensor_ops import TENSOR_OPS
from matgate.models.reading.tracer import MAX_ELEMENTS, Misfit, Tracer, Value, blamed, readable
from matgate.oracle.numbers import Array, dtype, rounded_to

MAX_STEPS = 100_000
MAX_TERMS = 2**40
_DEEPEST_CALL = 50
# Their results are their first operands.
_PASSING_ON = (
    *("util.optimization_barrier", "flow.tensor.tie_shape", "flow.tensor.clone"),
    *(
        "hal.tensor.import",
        "hal.tensor.export",
        "hal.tensor.barrier",
        "iree_tensor_ext.compute_barrier.start",
    ),
    "iree_tensor_ext.compute_barrier.end",
)


class Argument(NamedTuple):
    element: Element
    shape: tuple[int, ...]
    is_scalar: bool = False
    values: Array | None = None  # None if they are to be drawn.
    starts_as_zeros: bool = False  # It was given as `4xf32`, which is zeros for iree-run-module.

    def values_or_zeros(self) -> Array:
        return np.zeros(self.shape, dtype(self.element)) if self.values is None else self.values


@dataclass(frozen=True)
class Reading:
    graph: Graph
    given: dict[str, Array]  # The values of its constants, and of the arguments that have some.
    places: dict[str, str]  # The op that each step comes from, by the name of its result.
    undefined: frozenset[str] = frozenset()  # The constants that stand for a `tensor.empty`.
    changes_state: bool = False  # It stores a global that a later call could load.


class Reader(Tracer):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._depth = 0
        self._scalars: set[str] = set()
        self._globals: dict[str, Value] = {}
        self._stored: set[str] = set()  # The globals that the function has changed.
        self._aliased: dict[str, Value] = {}  # What it has written into its arguments, by their names.

    def add_arguments(self, arguments: Sequence[Argument]) -> list[Tensor]:
        tensors = []
        for number, argument in enumerate(arguments):
            element = signless(argument.element)
            tensor = self.input(f"argument{number + 1}", element, self.new_dims(argument.shape))
            tensors.append(tensor)
            if argument.is_scalar:
                self._scalars.add(tensor.name)
            if argument.values is not None:
                self.given[tensor.name] = argument.values.view(dtype(element))
        return tensors

    def follow(self, function: Op, arguments: Sequence[Argument]) -> list[Value]:
        """Gives the results, and leaves the function's `values`. Raises `Misfit` and `Unreadable`."""
        tensors = self.add_arguments(arguments)
        for op in self.module.ops:
            if op.name == "util.initializer":
                self._call(op, [])
        self._stored.clear()
        # Arguments beyond those that are given, such as fences, are of no use.
        self.values = dict.fromkeys(function.body.arguments, Unreadable("this argument"))
        return self._block(function.body, tensors)

    def read(self, function: str, arguments: Sequence[Argument], written: Sequence[int] = ()) -> Reading:
        """The arguments whose numbers are in `written` follow the results, as they are after the call."""
        results = self.follow(self.module.functions[function], arguments)
        tensors = [tensor for tensor in self.inputs if not tensor.is_constant]
        results += [self._aliased.get(tensors[number].name, tensors[number]) for number in written]
        return self._reading_of([readable(value) for value in results])

    def _reading_of(self, results: list[Tensor]) -> Reading:
        steps = self.steps_for(results, known={})
        used = {tensor.name for step in steps for tensor in step.inputs} | {tensor.name for tensor in results}
        inputs = tuple(tensor for tensor in self.inputs if not tensor.is_constant or tensor.name in used)
        graph = Graph(inputs, tuple(steps), tuple(results), scalars=frozenset(self._scalars))
        elements = sum(tensor.size for tensor in graph.tensors)
        for count, limit, what in (elements, MAX_ELEMENTS, "elements"), (graph.terms, MAX_TERMS, "terms"):
            if count > limit:
                raise Unreadable(f"a program of {count:,} {what}, beyond the limit of {limit:,}")
        given = {tensor.name: self.given[tensor.name] for tensor in inputs if tensor.name in self.given}
        changes_state = bool(self._stored & loaded_globals(self.module))
        return Reading(graph, given, self.places, frozenset(self.undefined), changes_state)

    def _call(self, function: Op, arguments: Sequence[Value]) -> list[Value]:
        outer, self.values = self.values, {}
        self._depth += 1
        try:
            return self._block(function.body, arguments)
        finally:
            self.values = outer
            self._depth -= 1

    def _block(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        self.values.update(zip(block.arguments, arguments, strict=False))
        *ops, end = block.ops
        if end.successors:
            raise blamed(Unreadable("branches"), end)
        for op in ops:
            self.place = op.place
            try:
                results = self._op(op)
            except Unreadable as problem:
                if not op.results:  # What it changes cannot be told.
                    raise blamed(problem, op) from None
                results = [problem] * len(op.results)
            except Misfit as misfit:
                misfit.line = misfit.line or op.line
                raise
            for name, result in zip(op.results, results, strict=True):
                self.values[name] = blamed(result, op) if isinstance(result, Unreadable) else result
        return [self.values[name] for name in end.operands]

    def _op(self, op: Op) -> Sequence[Value]:
        if len(self.steps) > MAX_STEPS or self._depth > _DEEPEST_CALL:
            raise Unreadable(f"a program of more than {MAX_STEPS:,} steps, or {_DEEPEST_CALL} calls deep")
        require_known(op)
        if single := TENSOR_OPS.get(op.name) or LAYER_OPS.get(op.name):
            return [single(self, op)]
        if is_structured(op):
            return read_structured(self, op)
        if is_elementwise(op) and len(op.results) == 1:
            return [self._elementwise(op)]
        operands = [self.values[name] for name in op.operands]
        match op.name:
            case "func.call" | "util.call" if callee := self.module.functions.get(op.reference("callee")):
                return self._call(callee, operands)
            case "scf.for":
                return self._loop(op, operands)
            case "scf.if":
                region = op.regions[0 if self.integer(readable(operands[0])) else 1]
                return self._block(region[0], []) if region else []
            case "cf.assert":
                with suppress(Unreadable):
                    if not self.integer(readable(operands[0])):
                        raise Misfit(f"the program asserts: {op.attributes['msg']}")
                return []
            case "util.global.load":
                return [self._load(op.reference("global"))]
            case "util.global.store":
                self._globals[op.reference("global")] = operands[0]
                self._stored.add(op.reference("global"))
                return []
            case "hal.tensor.alias":
                storage = next(
                    each
                    for each, kind in zip(operands, op.operand_types, strict=True)
                    if kind.startswith("!hal.buffer")
                )
                self._aliased[readable(storage).name] = operands[0]
                return operands[:1]
            case "util.assume.int":
                return list(map(self._assumed, operands, split_list(op.attributes["assumptions"][1:-1])))
            case name if name in _PASSING_ON:
                return operands[: len(op.results)]
        raise Unreadable("this op")

    def _elementwise(self, op: Op) -> Tensor:
        operands = self.operands(op)
        dims = max((operand.dims for operand in operands), key=len, default=())
        elements = [self.element_of(self.under(each, dims) if each.dims else each) for each in operands]
        result = self.map("map", formula_of(op, elements), dims)
        # Arithmetic on sizes is done at once, so that regions see numbers.
        if (
            not dims
            and all(isinstance(each, Constant) and each.element.is_integer for each in elements)
            and result.element.is_integer
        ):
            return self.constant(result.element, self.known(result))
        return result

    def _assumed(self, value: Value, assumptions: str) -> Tensor:
        """Of several assumptions one must hold, so values that suit the first one are safe."""
        source = self.element_of(readable(value))
        first = split_list(assumptions[1:-1])[:1]
        result = self.map("assumed", assumed(source, "".join(first)), ())
        return self.constant(result.element, self.known(result)) if isinstance(source, Constant) else result

    def _loop(self, op: Op, operands: list[Value]) -> list[Value]:
        element = readable(operands[0]).element
        first, end, step = (self.integer(readable(bound)) for bound in operands[:3])
        if "unsignedCmp" in op.attributes:
            first, end, step = (bound % 2**element.bits for bound in (first, end, step))
        if step < 1 or (end - first) // step > MAX_STEPS:
            raise Unreadable(f"a loop of more than {MAX_STEPS:,} rounds")
        carried = operands[3:]
        for index in range(first, end, step):
            counter = self.constant(element, rounded_to(element, np.array(index % 2**64, np.uint64)))
            carried = self._block(op.body, [counter, *carried])
        return carried

    def _load(self, name: str) -> Value:
        if name not in self._globals:
            [declared] = [op for op in self.module.ops if op.symbol == name]
            if "initial_value" not in declared.attributes:
                raise Unreadable("a global without a value")
            self._globals[name] = self.from_attribute(declared.attributes["initial_value"])
        return self._globals[name]


def signless(element: Element) -> Element:
    return ELEMENTS[element.mlir] if element.kind == "unsigned" and element is not BOOLEAN else element


def loaded_globals(module: Module) -> set[str]:
    ops = (op for function in module.functions.values() for op in function.walk())
    return {op.reference("global") for op in ops if op.name in ("util.global.load", "util.global.address")}
