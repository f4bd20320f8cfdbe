"""The pieces that linalg's ops are made of: empty and filled tensors, sizes, and generic ops."""

from collections.abc import Sequence
from dataclasses import replace

from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor
from matgate.mlir.linalg.scalars import constant
from matgate.mlir.linalg.tensors import ins_and_outs, tensor_type
from matgate.mlir.writer import Writer, listed

_SIZE_OPS = {"add": "arith.addi", "multiply": "arith.muli", "divide": "arith.divui"}


class LinalgBase(Writer):
    """Each step's value has the name of its result."""

    def measure(self, tensor: Tensor, dim: str) -> str:
        return self.dim_of(f"{tensor.name}_{dim}", tensor.name, tensor_type(tensor), tensor.dims.index(dim))

    def dim_of(self, name: str, source: str, kind: str, axis: int) -> str:
        index = self.define(f"{name}_axis", f"arith.constant {axis} : index")
        return self.define(name, f"tensor.dim %{source}, {index} : {kind}")

    def compute_size(self, op: str, size: str, other: str | int) -> str:
        if isinstance(other, int):
            other = self.index(other)
        return self.define(self.unique("size"), f"{_SIZE_OPS[op]} {size}, {other} : index")

    def index(self, number: int) -> str:
        return self.define(self.unique("number"), f"arith.constant {number} : index")

    def sizes(self, tensor: Tensor) -> list[str]:
        """Numbers, and values where they are dynamic."""
        return [self.size(dim) if dim in tensor.dynamic else str(size) for dim, size in tensor.sizes.items()]

    def dynamic_sizes(self, tensor: Tensor) -> list[str]:
        return [self.size(dim) for dim in tensor.dynamic]

    def empty(self, like: Tensor, name: str = "empty") -> Tensor:
        sizes = self.dynamic_sizes(like)
        empty = replace(like, name=self.unique(name))
        self.define(empty.name, f"tensor.empty({listed(sizes)}) : {tensor_type(like)}")
        return empty

    def filled(self, like: Tensor, value: float = 0) -> Tensor:
        empty = self.empty(like)
        scalar = self.define(self.unique("zero"), constant(value, like.element))
        filled = replace(like, name=self.unique("start"))
        kind = tensor_type(like)
        fill = f"linalg.fill ins({scalar} : {like.element.mlir}) outs(%{empty.name} : {kind})"
        self.define(filled.name, f"{fill} -> {kind}")
        return filled

    def scalar(self, tensor: Tensor) -> str:
        """The element of a tensor of rank 0."""
        name = self.value(tensor).name
        return self.define(self.unique(f"{name}_scalar"), f"tensor.extract %{name}[] : {tensor_type(tensor)}")

    def result(self, tensor: Tensor, text: str) -> Tensor:
        self.define(tensor.name, text)
        return tensor

    def generic(
        self,
        result: Tensor,
        loops: Dims,
        maps: str,
        ins: Sequence[Tensor],
        out: Tensor,
        body: list[str],
        attributes: Sequence[str] = (),
    ) -> Tensor:
        kinds = listed('"parallel"' if loop in out.dims else '"reduction"' for loop in loops)
        values = [f"%{tensor.name}_value: {tensor.element.mlir}" for tensor in ins]
        extra = f" attrs = {{{listed(attributes)}}}" if attributes else ""
        self.define(result.name, f"linalg.generic {{{maps}, iterator_types = [{kinds}]}}")
        self.lines += [
            f"    {ins_and_outs(ins, out)}{extra} {{",
            f"^bb0({listed([*values, f'%old: {out.element.mlir}'])}):",
            *(f"  {line}" for line in body),
            f"}} -> {tensor_type(out)}",
        ]
        return result
