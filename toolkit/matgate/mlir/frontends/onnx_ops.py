"""ONNX nodes, as IREE's importer writes them."""

from collections.abc import Sequence

from matgate.graphs.elements import I64, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.steps import Contraction, Dims, Reduction
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.frontend import NumpyLikeFrontend, builtin_type, signed_name, vtensor_type
from matgate.mlir.writer import listed

Attribute = int | float | str | Sequence[int]

OPSET = 23
_VERSIONS = f"torch.onnx_meta.ir_version = 11 : si64, torch.onnx_meta.opset_version = {OPSET} : si64"
_DATA_TYPES = {
    **{"f32": 1, "ui8": 2, "i8": 3, "ui16": 4, "i16": 5, "i32": 6, "i64": 7, "i1": 9, "f16": 10, "f64": 11},
    **{"ui32": 12, "ui64": 13, "bf16": 16},
}
_SIZE_OPS = {"add": "Add", "multiply": "Mul", "divide": "Div"}


def _attribute(value: Attribute) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, Sequence):
        return f"[{listed(map(_attribute, value))}]"
    return f"{value:.9e} : f32" if isinstance(value, float) else f"{int(value)} : si64"


class OnnxOps(NumpyLikeFrontend):
    attributes = f"attributes {{{_VERSIONS}}} "

    def node(
        self, op: str, inputs: Sequence[Tensor | None], element: Element, dims: Dims, **attributes: Attribute
    ) -> Tensor:
        """None is an optional input that is left out."""
        return self._define_node(op, inputs, self.new_value(op.lower(), element, dims), attributes)

    def _define_node(
        self, op: str, inputs: Sequence[Tensor | None], result: Tensor, attributes: dict[str, Attribute]
    ) -> Tensor:
        inputs = list(inputs)
        while inputs[-1] is None:
            inputs.pop()
        names = [
            f"%{each.name}" if each else self.define(self.unique("none"), "torch.constant.none")
            for each in inputs
        ]
        types = [self.type_of(each) if each else "!torch.none" for each in inputs]
        given = listed(
            f"torch.onnx.{name} = {_attribute(value)}" for name, value in sorted(attributes.items())
        )
        call = f'torch.operator "onnx.{op}"({listed(names)})' + (f" {{{given}}}" if given else "")
        self.define(result.name, f"{call} : ({listed(types)}) -> {self.type_of(result)}")
        return result

    def optional(self, **given_and_default: tuple[Attribute, Attribute]) -> dict[str, Attribute]:
        """Those that differ from their defaults, or all in the explicit form."""
        pairs = given_and_default.items()
        return {name: given for name, (given, default) in pairs if self.is_explicit or given != default}

    def type_of(self, value: Tensor) -> str:
        return vtensor_type(value)

    def constant_op(self, attribute: str, value: Tensor) -> str:
        content = f"torch.onnx.value = {attribute} : {builtin_type(value, signed_name(value.element))}"
        return f'torch.operator "onnx.Constant"() {{{content}}} : () -> {self.type_of(value)}'

    def measure(self, tensor: Tensor, dim: str) -> Tensor:
        axis = tensor.dims.index(dim)
        return self.node("Shape", [tensor], I64, ("one",), start=axis, end=axis + 1)

    def compute_size(self, op: str, size: Tensor, other: Tensor | int) -> Tensor:
        operand = self.vector([other]) if isinstance(other, int) else other
        return self.node(_SIZE_OPS[op], [size, operand], I64, ("one",))

    def shape(self, dims: Dims) -> Tensor:
        sizes = list(map(self.static_size, dims))
        if all(sizes):
            return self.vector(list(filter(None, sizes)))
        pieces = [
            self.vector([size]) if size else self.size(dim) for dim, size in zip(dims, sizes, strict=True)
        ]
        result = Tensor(self.unique("shape"), I64, ("entries",), (len(dims),))
        return self._define_node("Concat", pieces, result, {"axis": 0})

    def transpose(self, value: Tensor, order: list[int], result: Dims) -> Tensor:
        perm = self.optional(perm=(order, sorted(order, reverse=True)))
        return self.node("Transpose", [value], value.element, result, **perm)

    def unsqueeze(self, value: Tensor, axis: int, result: Dims) -> Tensor:
        return self.node("Unsqueeze", [value, self.vector([axis])], value.element, result)

    def broadcast(self, value: Tensor, dims: Dims) -> Tensor:
        return self.node("Expand", [self.aligned(value, dims), self.shape(dims)], value.element, dims)

    def convert(self, value: Tensor, element: Element) -> Tensor:
        return self.node("Cast", [value], element, value.dims, to=_DATA_TYPES[element.name])

    def positions(self, dim: str) -> Tensor:
        size = self.static_size(dim)
        end = (
            self.constant(size, I64)
            if size
            else self.node("Squeeze", [self.size(dim), self.vector([0])], I64, ())
        )
        return self.node("Range", [self.constant(0, I64), end, self.constant(1, I64)], I64, (dim,))

    def elementwise(self, op: str, operands: Sequence[Tensor], element: Element, dims: Dims) -> Tensor:
        aligned = [self.aligned(operand, dims) for operand in operands]
        return self.node(SCALAR_OPS[op].frontends["onnx"], aligned, element, dims)

    def reduction(self, step: Reduction) -> Tensor:
        operand, result = self.value(step.operand), step.result
        axes = [axis for axis, dim in enumerate(operand.dims) if dim not in result.dims]
        op = {"add": "ReduceSum", "maximum": "ReduceMax"}[step.op]
        attributes = self.optional(noop_with_empty_axes=(0, 0))
        return self.node(
            op, [operand, self.vector(axes)], result.element, result.dims, keepdims=0, **attributes
        )

    def einsum(self, equation: str, lhs: Tensor, rhs: Tensor, result: Tensor) -> Tensor:
        return self.node("Einsum", [lhs, rhs], result.element, result.dims, equation=equation)

    def matmul(self, step: Contraction, lhs: Tensor, rhs: Tensor) -> Tensor:
        _, rows, columns, summed = step.groups
        element, start = step.result.element, self.start_of(step)
        transposed = lhs.dims[:1] == summed, rhs.dims[:1] != summed
        has_more_to_say = start or any(transposed) or self.is_explicit
        if len(lhs.dims) == len(rhs.dims) == len(step.result.dims) == 2 and has_more_to_say:
            addend = self.aligned(self.value(start), rows + columns) if start else None
            attributes = self.optional(
                alpha=(1.0, 1.0), beta=(1.0, 1.0), transA=(transposed[0], 0), transB=(transposed[1], 0)
            )
            return self.node("Gemm", [lhs, rhs, addend], element, rows + columns, **attributes)
        lhs, rhs, dims = self.as_matrices(step, lhs, rhs)
        return self.combined("add", self.node("MatMul", [lhs, rhs], element, dims), start)
