"""What the writers of all dialects share: the walk through a graph, names, and dynamic sizes."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from matgate.graphs.elements import Element
from matgate.graphs.graph import Program
from matgate.graphs.steps import Contraction, Idiom, Map, Rearrangement, Reduction
from matgate.graphs.tensor import Tensor

# Each takes the writer. One for an idiom gives None, and writes nothing, if its op cannot say this instance.
IdiomWriters = Mapping[str, Callable[[Any, Idiom], Tensor | None]]
RearrangementWriters = Mapping[str, Callable[[Any, Rearrangement], Tensor]]

_MINUS_INFINITY = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000", "f64": "0xFFF0000000000000"}


class Writer(ABC):
    """A value is written when it is first asked for, so the steps within an idiom are left out."""

    idioms: ClassVar[IdiomWriters]
    rearrangements: ClassVar[RearrangementWriters]

    def __init__(
        self, program: Program, version: str, constants: dict[str, bytes], schedule: str | None
    ) -> None:
        self.graph = program.graph
        self.form = program.form
        self.version = version
        self.constants = constants
        self.schedule = schedule
        self.lines: list[str] = []
        self._names = {tensor.name: tensor.name for tensor in self.graph.inputs}
        self._uses = Counter(tensor.name for tensor in self.graph.tensors)
        self._sizes: dict[str, Any] = {}

    @abstractmethod
    def write(self) -> str:
        """The function after its name."""

    @abstractmethod
    def contraction(self, step: Contraction) -> Tensor: ...

    @abstractmethod
    def map(self, step: Map) -> Tensor: ...

    @abstractmethod
    def reduction(self, step: Reduction) -> Tensor: ...

    @abstractmethod
    def measure(self, tensor: Tensor, dim: str) -> Any:
        """A size as a value, in whatever way the dialect holds one."""

    @abstractmethod
    def compute_size(self, op: str, size: Any, other: Any) -> Any:
        """`op` is add, multiply or divide. `other` is a size or an int."""

    def value(self, tensor: Tensor) -> Tensor:
        """The tensor under the name that it has in the text."""
        if tensor.name not in self._names:
            self._names[tensor.name] = self._write(tensor).name
        return replace(tensor, name=self._names[tensor.name])

    def _write(self, tensor: Tensor) -> Tensor:
        for idiom in self.graph.idioms_of(tensor).values():
            if self.says(idiom) and (written := self.idioms[idiom.name](self, idiom)):
                return written
        match step := self.graph.producers[tensor.name]:
            case Contraction():
                return self.contraction(step)
            case Map():
                return self.map(step)
            case Reduction():
                return self.reduction(step)
            case Rearrangement():
                return self.rearrangements[step.op](self, step)

    def says(self, idiom: Idiom) -> bool:
        return idiom.name in self.idioms and self.form != "generic"

    def size(self, dim: str) -> Any:
        if dim not in self._sizes:
            source = next((tensor for tensor in self.graph.inputs if dim in tensor.dims), None)
            self._sizes[dim] = self.measure(source, dim) if source else self._derive_size(dim)
        return self._sizes[dim]

    def _derive_size(self, dim: str) -> Any:
        (first, *others), factor, offset, divisor = self.graph.derived_sizes[dim]
        size = self.size(first)
        for other in others:
            size = self.compute_size("add", size, self.size(other))
        for op, number, neutral in ("multiply", factor, 1), ("add", offset, 0), ("divide", divisor, 1):
            if number != neutral:
                size = self.compute_size(op, size, number)
        return size

    def define(self, name: str, text: str) -> str:
        self.lines.append(f"%{name} = {text}")
        return f"%{name}"

    def unique(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"

    def function(self, arguments: list[str], names: list[str], types: list[str], attributes: str = "") -> str:
        """`names` and `types` are those of the results."""
        returned = f"({listed(types)})" if len(types) > 1 else types[0]
        head = f"({listed(arguments)}) -> {returned} {attributes}{{"
        return "\n  ".join([head, *self.lines, f"return {listed(names)} : {listed(types)}"]) + "\n}\n"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def literal(value: float, element: Element) -> str:
    if element.is_integer:
        return str(int(value))
    if value == -math.inf:
        return _MINUS_INFINITY[element.name]
    text = repr(float(value))
    return text if "." in text else text.replace("e", ".0e")  # MLIR needs the point.


def dense(content: bytes) -> str:
    return f'dense<"0x{content.hex()}">' if content else "dense<>"


def starting_value(step: Reduction) -> float:
    return {"add": 0, "maximum": -math.inf}[step.op]
