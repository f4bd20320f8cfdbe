"""ATen's ops, as torch-mlir's importer writes them."""

from collections.abc import Sequence
from typing import NamedTuple

from matgate.graphs.elements import I64, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.steps import Contraction, Dims, Reduction
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.frontend import NumpyLikeFrontend, builtin_type, signed_name, vtensor_type
from matgate.mlir.writer import listed

SCALAR_TYPES = {
    "ui8": 0,
    "i8": 1,
    "i16": 2,
    "i32": 3,
    "i64": 4,
    "f16": 5,
    "f32": 6,
    "f64": 7,
    "i1": 11,
    "bf16": 15,
}
_SIZE_OPS = {"add": "add.int", "multiply": "mul.int", "divide": "floordiv.int"}
_INT = "!torch.int"


class _Operand(NamedTuple):
    name: str
    type: str


class TorchOps(NumpyLikeFrontend):
    def op(self, name: str, element: Element, dims: Dims, *arguments: object) -> Tensor:
        """An argument is a tensor, a size, or a value as Python would pass it. `name` has its namespace."""
        result = self.new_value(name.split(".")[1].strip("_"), element, dims)
        self._call(name, _Operand(result.name, self.type_of(result)), arguments)
        return result

    def _call(self, op: str, result: _Operand, arguments: Sequence[object]) -> _Operand:
        names, types = zip(*map(self._operand, arguments), strict=True)
        operands = listed(f"%{name}" for name in names)
        self.define(result.name, f"torch.{op} {operands} : {listed(types)} -> {result.type}")
        return result

    def _operand(self, argument: object) -> _Operand:
        match argument:
            case _Operand():
                return argument
            case Tensor():
                return _Operand(argument.name, self.type_of(argument))
            case list():
                return self._list(argument)
            case None:
                kind, text = "none", ""
            case bool():
                kind, text = "bool", f" {str(argument).lower()}"
            case str():
                kind, text = "str", f' "{argument}"'
            case float():
                kind, text = "float", f" {argument:.17e}"
            case _:
                kind, text = "int", f" {argument}"
        operand = _Operand(self.unique(kind), f"!torch.{kind}")
        self.define(operand.name, f"torch.constant.{kind}{text}")
        return operand

    def _list(self, items: list[object]) -> _Operand:
        operands = list(map(self._operand, items))
        kind = "vtensor" if items and isinstance(items[0], Tensor) else "int"
        result = _Operand(self.unique("list"), f"!torch.list<{kind}>")
        names = listed(f"%{operand.name}" for operand in operands)
        types = listed(operand.type for operand in operands)
        self.define(result.name, f"torch.prim.ListConstruct {names} : ({types}) -> {result.type}")
        return result

    def type_of(self, value: Tensor) -> str:
        return vtensor_type(value)

    def constant_op(self, attribute: str, value: Tensor) -> str:
        content = f"{attribute} : {builtin_type(value, signed_name(value.element))}"
        return f"torch.vtensor.literal({content}) : {self.type_of(value)}"

    def measure(self, tensor: Tensor, dim: str) -> _Operand:
        return self._call(
            "aten.size.int", _Operand(self.unique("size"), _INT), [tensor, tensor.dims.index(dim)]
        )

    def compute_size(self, op: str, size: _Operand, other: _Operand | int) -> _Operand:
        return self._call(f"aten.{_SIZE_OPS[op]}", _Operand(self.unique("size"), _INT), [size, other])

    def shape(self, dims: Dims) -> list[object]:
        return [self.static_size(dim) or self.size(dim) for dim in dims]

    def transpose(self, value: Tensor, order: list[int], result: Dims) -> Tensor:
        moved = [axis for axis, source in enumerate(order) if axis != source]
        if len(moved) == 2 and self.form == "named":
            return self.op("aten.transpose.int", value.element, result, value, *moved)
        return self.op("aten.permute", value.element, result, value, order)

    def unsqueeze(self, value: Tensor, axis: int, result: Dims) -> Tensor:
        return self.op("aten.unsqueeze", value.element, result, value, axis)

    def broadcast(self, value: Tensor, dims: Dims) -> Tensor:
        return self.op("aten.expand", value.element, dims, self.aligned(value, dims), self.shape(dims), False)

    def convert(self, value: Tensor, element: Element) -> Tensor:
        return self.op(
            "aten.to.dtype", element, value.dims, value, SCALAR_TYPES[element.name], False, False, None
        )

    def positions(self, dim: str) -> Tensor:
        return self.op("aten.arange", I64, (dim,), *self.shape((dim,)), SCALAR_TYPES["i64"], None, None, None)

    def elementwise(self, op: str, operands: Sequence[Tensor], element: Element, dims: Dims) -> Tensor:
        alpha = [1] if op in ("add", "subtract") else []
        aligned = [self.aligned(operand, dims) for operand in operands]
        return self.op(f"aten.{SCALAR_OPS[op].frontends['torch']}", element, dims, *aligned, *alpha)

    def reduction(self, step: Reduction) -> Tensor:
        operand, element, dims = self.value(step.operand), step.result.element, step.result.dims
        axes = [axis for axis, dim in enumerate(operand.dims) if dim not in dims]
        if step.op == "maximum":
            return self.op("aten.amax", element, dims, operand, axes, False)
        # Without a type, integers would be summed in i64.
        sum_type = SCALAR_TYPES[element.name] if element.is_integer or self.is_explicit else None
        return self.op("aten.sum.dim_IntList", element, dims, operand, axes, False, sum_type)

    def einsum(self, equation: str, lhs: Tensor, rhs: Tensor, result: Tensor) -> Tensor:
        return self.op("aten.einsum", result.element, result.dims, equation, [lhs, rhs], None)

    def matmul(self, step: Contraction, lhs: Tensor, rhs: Tensor) -> Tensor:
        _, rows, columns, summed = step.groups
        element, start = step.result.element, self.start_of(step)
        has_bias_at_most = not start or start.dims == columns
        if columns and rhs.dims == columns + summed and has_bias_at_most and not self.is_explicit:
            lhs = self.arranged(lhs, rows + summed)
            return self.op("aten.linear", element, rows + columns, lhs, rhs, start and self.value(start))
        lhs, rhs, dims = self.as_matrices(step, lhs, rhs)
        ranks = len(lhs.dims), len(rhs.dims)
        if start and (with_addend := {(2, 2): "addmm", (3, 3): "baddbmm"}.get(ranks)):
            return self.op(
                f"aten.{with_addend}", element, dims, self.aligned(self.value(start), dims), lhs, rhs, 1, 1
            )
        # The named form leaves it to matmul to choose among these.
        own = {(2, 2): "mm", (3, 3): "bmm", (2, 1): "mv", (1, 1): "dot"} if self.is_explicit else {}
        return self.combined(
            "add", self.op(f"aten.{own.get(ranks, 'matmul')}", element, dims, lhs, rhs), start
        )
