"""StableHLO's ops. They broadcast nothing by themselves, and have other names where a shape is dynamic."""

from collections.abc import Sequence

from matgate.graphs.elements import I32, I64, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.steps import Contraction, Dims, Reduction
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.frontend import Frontend, builtin_type
from matgate.mlir.writer import listed, starting_value

_HIGHEST = "#stablehlo<precision HIGHEST>"


def array(numbers: Sequence[object], kind: str = "i64") -> str:
    return f"array<{kind}: {listed(numbers)}>" if numbers else f"array<{kind}>"


class StablehloOps(Frontend):
    def op(
        self, name: str, inputs: Sequence[Tensor], element: Element, dims: Dims, **attributes: str
    ) -> Tensor:
        """In the generic syntax, which does not change between releases."""
        return self._define_op(name, inputs, self.new_value(name, element, dims), attributes)

    def _define_op(
        self, name: str, inputs: Sequence[Tensor], result: Tensor, attributes: dict[str, str]
    ) -> Tensor:
        names = listed(f"%{each.name}" for each in inputs)
        given = (
            f" {{{listed(f'{key} = {value}' for key, value in attributes.items())}}}" if attributes else ""
        )
        self.define(result.name, f'"stablehlo.{name}"({names}){given} : {self._signature(inputs, result)}')
        return result

    def _signature(self, inputs: Sequence[Tensor], result: Tensor) -> str:
        return f"({listed(map(self.type_of, inputs))}) -> {self.type_of(result)}"

    def type_of(self, value: Tensor) -> str:
        return builtin_type(value, value.element.name)

    def constant_op(self, attribute: str, value: Tensor) -> str:
        return f"stablehlo.constant {attribute} : {self.type_of(value)}"

    def measure(self, tensor: Tensor, dim: str) -> Tensor:
        size = self.op("get_dimension_size", [tensor], I32, (), dimension=f"{tensor.dims.index(dim)} : i64")
        return self.op("reshape", [self.convert(size, I64)], I64, ("one",))

    def compute_size(self, op: str, size: Tensor, other: Tensor | int) -> Tensor:
        return self.op(op, [size, self.vector([other]) if isinstance(other, int) else other], I64, ("one",))

    def is_static(self, dims: Dims) -> bool:
        return all(map(self.static_size, dims))

    def joined(self, sizes: Sequence[Tensor | int]) -> Tensor:
        pieces = [self.vector([size]) if isinstance(size, int) else size for size in sizes]
        result = Tensor(self.unique("shape"), I64, ("entries",), (len(pieces),))
        return self._define_op("concatenate", pieces, result, {"dimension": "0 : i64"})

    def sizes(self, dims: Dims) -> list[Tensor | int]:
        return [self.static_size(dim) or self.size(dim) for dim in dims]

    def shape(self, dims: Dims) -> Tensor:
        return self.joined(self.sizes(dims))

    def transpose(self, value: Tensor, order: list[int], result: Dims) -> Tensor:
        return self.op("transpose", [value], value.element, result, permutation=array(order))

    def broadcast(self, value: Tensor, dims: Dims) -> Tensor:
        places = array(list(map(dims.index, value.dims)))
        if self.is_static(dims):
            return self.op("broadcast_in_dim", [value], value.element, dims, broadcast_dimensions=places)
        attributes = {
            "broadcast_dimensions": places,
            "known_nonexpanding_dimensions": array(range(len(value.dims))),
        }
        return self.op(
            "dynamic_broadcast_in_dim", [value, self.shape(dims)], value.element, dims, **attributes
        )

    def convert(self, value: Tensor, element: Element) -> Tensor:
        return self.op("convert", [value], element, value.dims)

    def positions(self, dim: str) -> Tensor:
        if self.is_static((dim,)):
            return self.op("iota", [], I64, (dim,), iota_dimension="0 : i64")
        return self.op("dynamic_iota", [self.size(dim)], I64, (dim,), iota_dimension="0 : i64")

    def elementwise(self, op: str, operands: Sequence[Tensor], element: Element, dims: Dims) -> Tensor:
        whole = [
            self.arranged(each, dims) if len(each.dims) == len(dims) else self.broadcast(each, dims)
            for each in operands
        ]
        result = self.new_value(op, element, dims)
        spelling = SCALAR_OPS[op].frontends["stablehlo"]
        signature = self._signature(whole, result)
        if spelling.startswith("chlo"):
            signature = f"{self.type_of(whole[0])} -> {self.type_of(result)}"
        self.define(result.name, f"{spelling} {listed(f'%{each.name}' for each in whole)} : {signature}")
        return result

    def reduction(self, step: Reduction) -> Tensor:
        operand, element = self.value(step.operand), step.result.element
        start = self.constant(starting_value(step), element)
        result = self.new_value("reduce", element, step.result.dims)
        axes = [axis for axis, dim in enumerate(operand.dims) if dim not in result.dims]
        how = f"applies stablehlo.{step.op} across dimensions = {axes}"
        signature = self._signature([operand, start], result)
        self.define(result.name, f"stablehlo.reduce(%{operand.name} init: %{start.name}) {how} : {signature}")
        return result

    def _factors(self, lhs: Tensor, rhs: Tensor, acc: Element) -> list[Tensor]:
        """A product takes operands of one type, and can give a wider one of their kind."""
        element = lhs.element
        widens = element.is_integer == acc.is_integer and (element is acc or element.bits < acc.bits)
        return (
            [lhs, rhs] if rhs.element is element and widens else [self.cast(each, acc) for each in (lhs, rhs)]
        )

    @property
    def precision(self) -> dict[str, str]:
        return {"precision_config": f"[{_HIGHEST}, {_HIGHEST}]"} if self.is_explicit else {}

    def contraction(self, step: Contraction) -> Tensor:
        element = step.result.element
        lhs, rhs = self._factors(self.value(step.lhs), self.value(step.rhs), element)
        batch, _, _, summed = step.groups
        dims = (*batch, *(dim for dim in lhs.dims + rhs.dims if dim not in batch + summed))
        is_plain = (
            not batch and lhs.dims[-1:] == rhs.dims[:1] == summed and max(len(lhs.dims), len(rhs.dims)) <= 2
        )
        if is_plain and self.form == "named":
            total = self.op("dot", [lhs, rhs], element, dims)
        else:
            numbers = [
                f"{side}_{kind}_dimensions = {list(map(operand.dims.index, group))}"
                for kind, group in (("batching", batch), ("contracting", summed))
                for side, operand in (("lhs", lhs), ("rhs", rhs))
                if group
            ]
            attributes = {"dot_dimension_numbers": f"#stablehlo.dot<{listed(numbers)}>", **self.precision}
            total = self.op("dot_general", [lhs, rhs], element, dims, **attributes)
        return self.combined("add", self.arranged(total, step.result.dims), self.start_of(step))
