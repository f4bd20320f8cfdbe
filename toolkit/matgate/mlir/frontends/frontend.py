"""What the frontends share: their ops take dimensions by position, where a graph has them by name."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

from matgate.graphs.dialects import is_matrix_product
from matgate.graphs.elements import I64, Element
from matgate.graphs.scalars import Cast, Constant, Operation, Position, Read, Scalar, walk
from matgate.graphs.steps import Contraction, Dims, Idiom, Map, Rearrangement
from matgate.graphs.tensor import Tensor
from matgate.mlir.writer import Writer, dense, literal


def unit_dim(dim: str) -> str:
    """A dimension of size 1 that stands in this one's place."""
    return f"1{dim}"


class Frontend(Writer):
    attributes = ""  # Of the function.

    @abstractmethod
    def type_of(self, value: Tensor) -> str: ...

    @abstractmethod
    def constant_op(self, attribute: str, value: Tensor) -> str:
        """`attribute` is `dense<...>`."""

    @abstractmethod
    def transpose(self, value: Tensor, order: list[int], result: Dims) -> Tensor: ...

    @abstractmethod
    def broadcast(self, value: Tensor, dims: Dims) -> Tensor:
        """To these dimensions, in their order."""

    @abstractmethod
    def convert(self, value: Tensor, element: Element) -> Tensor: ...

    @abstractmethod
    def positions(self, dim: str) -> Tensor: ...

    @abstractmethod
    def elementwise(self, op: str, operands: Sequence[Tensor], element: Element, dims: Dims) -> Tensor:
        """An operand has any of the result's dimensions, in any order."""

    def write(self) -> str:
        for tensor in self.graph.constants:
            self.define(tensor.name, self.constant_op(dense(self.constants[tensor.name]), tensor))
        arguments = [f"%{tensor.name}: {self.type_of(tensor)}" for tensor in self.graph.arguments]
        results = [self.value(tensor) for tensor in self.graph.results]
        names = [f"%{result.name}" for result in results]
        return self.function(arguments, names, list(map(self.type_of, results)), self.attributes)

    @property
    def is_explicit(self) -> bool:
        return self.form == "explicit"

    @cached_property
    def _dims(self) -> dict[str, int | None]:
        """The size of each, or None if it is dynamic."""
        idioms = self.graph.idioms
        taken = (tensor for step in self.graph.steps for tensor in step.inputs)
        named = (tensor for idiom in idioms for tensor in (idiom.result, *idiom.operands.values()))
        tensors = (*self.graph.tensors, *taken, *named)
        return {
            dim: size
            for tensor in tensors
            for dim, size in zip(tensor.dims, tensor.static_shape, strict=True)
        }

    def static_size(self, dim: str) -> int | None:
        return self._dims.get(dim, 1)

    def new_value(self, name: str, element: Element, dims: Iterable[str]) -> Tensor:
        """Only its static sizes are true."""
        dims = tuple(dims)
        dynamic = tuple(dim for dim in dims if self.static_size(dim) is None)
        shape = tuple(self.static_size(dim) or 1 for dim in dims)
        return Tensor(self.unique(name), element, dims, shape, dynamic)

    def constant(self, value: float, element: Element, dims: Dims = ()) -> Tensor:
        result = self.new_value("constant", element, dims)
        self.define(result.name, self.constant_op(f"dense<{literal(value, element)}>", result))
        return result

    def vector(self, numbers: Sequence[int]) -> Tensor:
        result = Tensor(self.unique("numbers"), I64, ("entries",), (len(numbers),))
        self.define(result.name, self.constant_op(f"dense<{list(numbers)}>", result))
        return result

    def cast(self, value: Tensor, element: Element) -> Tensor:
        return value if value.element is element else self.convert(value, element)

    def arranged(self, value: Tensor, order: Dims) -> Tensor:
        """With its dimensions in this order, which may name more."""
        dims = tuple(dim for dim in order if dim in value.dims)
        return value if dims == value.dims else self.transpose(value, list(map(value.dims.index, dims)), dims)

    def combined(self, op: str, value: Tensor, other: Tensor | None) -> Tensor:
        """With a tensor of the graph, if there is one. That has no dimension which the value lacks."""
        if other is None:
            return value
        operand = self.cast(self.value(other), value.element)
        return self.elementwise(op, [value, operand], value.element, value.dims)

    def start_of(self, step: Contraction) -> Tensor | None:
        """A bias as the vector that it is, since a frontend's ops broadcast it themselves."""
        producer = self.graph.producers.get(step.start.name) if step.start else None
        return producer.inputs[0] if isinstance(producer, Map) and producer.only_moves else step.start

    def map(self, step: Map) -> Tensor:
        order = step.result.dims
        values: dict[Scalar, Tensor] = {}
        for part in walk(step.formula):
            match part:
                case Read():
                    values[part] = self.value(part.tensor)
                case Constant():
                    values[part] = self.constant(part.value, part.element)
                case Position():
                    values[part] = self.positions(part.dim)
                case Cast():
                    values[part] = self.cast(values[part.operand], part.element)
                case Operation():
                    operands = [values[operand] for operand in part.operands]
                    dims = tuple(dim for dim in order if any(dim in operand.dims for operand in operands))
                    values[part] = self.elementwise(part.op, operands, part.element, dims)
        result = values[step.formula]
        return (
            self.arranged(result, order) if len(result.dims) == len(order) else self.broadcast(result, order)
        )


class NumpyLikeFrontend(Frontend):
    """Its ops broadcast as NumPy's do, and its products have the type of their operands."""

    @abstractmethod
    def unsqueeze(self, value: Tensor, axis: int, result: Dims) -> Tensor: ...

    @abstractmethod
    def matmul(self, step: Contraction, lhs: Tensor, rhs: Tensor) -> Tensor:
        """With the step's start. The operands are in their own order, and the result may be in any."""

    @abstractmethod
    def einsum(self, equation: str, lhs: Tensor, rhs: Tensor, result: Tensor) -> Tensor: ...

    def aligned(self, value: Tensor, order: Dims) -> Tensor:
        """So that it broadcasts against a tensor with these dimensions."""
        value = self.arranged(value, order)
        first = order.index(value.dims[0]) if value.dims else len(order)
        for axis, dim in enumerate(order[first:]):
            if dim not in value.dims:
                value = self.unsqueeze(value, axis, (*value.dims[:axis], unit_dim(dim), *value.dims[axis:]))
        return value

    def contraction(self, step: Contraction) -> Tensor:
        lhs, rhs = (self.cast(self.value(factor), step.result.element) for factor in step.factors)
        if is_matrix_product(step) and not step.is_generic:
            return self.arranged(self.matmul(step, lhs, rhs), step.result.dims)
        letters = {loop: chr(ord("a") + number) for number, loop in enumerate(step.loops)}
        first, second, result = (
            "".join(map(letters.__getitem__, each.dims)) for each in (lhs, rhs, step.result)
        )
        product = self.einsum(f"{first},{second}->{result}", lhs, rhs, step.result)
        return self.combined("add", product, self.start_of(step))

    def as_matrices(self, step: Contraction, lhs: Tensor, rhs: Tensor) -> tuple[Tensor, Tensor, Dims]:
        """The operands as `matmul` takes them, and the dimensions that it gives."""
        lhs_order, rhs_order = matrix_orders(step)
        batch, rows, columns, _ = step.groups
        return self.arranged(lhs, lhs_order), self.aligned(rhs, rhs_order), batch + rows + columns

    def convolution_operands(self, idiom: Idiom, element: Element | None = None) -> list[Tensor]:
        """The image and the filter, with their channels first. Cast to `element`, if that is given."""
        operands = []
        for role, order in ("lhs", "image_dims"), ("rhs", "filter_dims"):
            value = self.value(idiom.operands[role])
            operands.append(
                self.arranged(self.cast(value, element or value.element), idiom.attributes[order])
            )
        return operands


def matrix_orders(step: Contraction) -> tuple[Dims, Dims]:
    batch, rows, columns, summed = step.groups
    return batch + rows + summed, (batch + rows[:-1] if batch else ()) + summed + columns


def attention_operands(writer: NumpyLikeFrontend, idiom: Idiom) -> list[Tensor | None]:
    """The query, the key, the value and the mask, with their heads second. A causal mask is no operand."""
    key_heads = idiom.attributes["key_heads"]
    orders = {"query": tuple("bhld"), "key": ("b", key_heads, "s", "d"), "value": ("b", key_heads, "s", "v")}
    operands = [writer.arranged(writer.value(idiom.operands[role]), order) for role, order in orders.items()]
    mask = None if idiom.attributes["is_causal"] else idiom.operands.get("mask")
    return [*operands, mask and writer.aligned(writer.value(mask), tuple("bhls"))]


def bias_of(convolution: Idiom) -> Tensor | None:
    start = convolution.operands.get("start")
    return start if start and len(start.dims) == 1 else None


def slice_bounds(step: Rearrangement) -> tuple[int, int, int, int]:
    """Its one axis, and its start, stop and stride as Python has them, whatever the size."""
    source, starts, strides = step.inputs[0], step.parameters["starts"], step.parameters["strides"]
    [axis] = [axis for axis, dim in enumerate(source.dims) if dim != step.result.dims[axis]]
    start, stride = starts[axis], strides[axis]
    left_over = source.shape[axis] - (start + stride * (step.result.shape[axis] - 1) + 1)
    return axis, start, -left_over if left_over >= stride else 2**63 - 1, stride


def vtensor_type(value: Tensor) -> str:
    """The type of a tensor in torch and in ONNX."""
    sizes = ",".join("?" if size is None else str(size) for size in value.static_shape)
    return f"!torch.vtensor<[{sizes}],{signed_name(value.element)}>"


def signed_name(element: Element) -> str:
    return f"s{element.name}" if element.kind == "signed" else element.name


def builtin_type(value: Tensor, element_name: str) -> str:
    sizes = ["?" if size is None else str(size) for size in value.static_shape]
    return f"tensor<{'x'.join([*sizes, element_name])}>"
