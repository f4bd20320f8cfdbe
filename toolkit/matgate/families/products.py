"""A product of a case, with what its axes put around it: producers, quantisation, a start and consumers."""

from collections.abc import Callable, Iterable, Mapping

from matgate.families.case import Case
from matgate.families.chains import NO_CHAIN, add_consumers, add_operand
from matgate.families.links import Kind
from matgate.families.quantization import Quantization, add_quantization
from matgate.families.types import parse_types
from matgate.graphs.building import GraphBuilder, require
from matgate.graphs.scalars import Read
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor


class CaseBuilder(GraphBuilder):
    def __init__(self, case: Case, sizes: Mapping[str, int], is_dynamic: Callable[[str, str], bool]) -> None:
        super().__init__(sizes, is_dynamic)
        self.case = case
        self.types = parse_types(case.types)
        self.bakes_weights = case.axes.get("weights") == "constant"
        self.is_generic = case["form"] == "generic"
        self._quantized: dict[str, Quantization] = {}  # By the name of the LHS.

    def left(self, name: str, dims: Iterable[str]) -> Tensor:
        return add_operand(self, name, Kind(self.types.lhs, tuple(dims)), self.case["left"], is_baked=False)

    def right(self, name: str, dims: Iterable[str]) -> Tensor:
        chain = self.case.axes.get("right", NO_CHAIN)
        return add_operand(self, name, Kind(self.types.rhs, tuple(dims)), chain, self.bakes_weights)

    def after(self, result: Tensor) -> Tensor:
        return add_consumers(self, result, self.case["after"], self.types.lhs, self.bakes_weights)

    def addend(self, dims: Dims, bias_dims: Dims) -> Tensor | None:
        """The input that a sum with these dimensions starts from."""
        init = self.case["init"]
        if init == "zero":
            return None
        return self.input("acc", self.types.acc, bias_dims if init == "bias" else dims, init == "constant")

    def start(self, addend: Tensor | None, dims: Dims, loops: Dims = ()) -> Tensor | None:
        if addend and self.case["init"] == "bias":
            return self.map("start", Read(addend), dims, loops)
        return addend

    def product(self, lhs: Tensor, rhs: Tensor, dims: Dims, order: Dims = ()) -> Tensor:
        """`order` is that of the loops over the result, if it is not that of `dims`."""
        order = order or dims
        summed = tuple(dim for dim in rhs.dims if dim not in dims)
        quantization = add_quantization(self, self.case, [lhs, rhs], summed, self._quantized.get(lhs.name))
        self._quantized[lhs.name] = quantization
        if quantization.sums_groups_apart:
            return self._product_of_groups(quantization, lhs, rhs, dims)
        start = self.start(self.addend(dims, order[-1:]), dims, order)

        def contract(lhs: Tensor, rhs: Tensor) -> Tensor:
            details = {"loops": order + summed, "start": start, "is_generic": self.is_generic}
            return self.contract("sum", self.types.acc, dims, lhs, rhs, **details)

        left, right = quantization.lhs, quantization.rhs
        if not self.types.acc.is_integer:
            return contract(quantization.dequantized(lhs, left), quantization.dequantized(rhs, right))
        total = contract(quantization.centred(lhs, left.zero), quantization.centred(rhs, right.zero))
        operands = {"lhs": lhs, "rhs": rhs, "lhs_zero": left.zero, "rhs_zero": right.zero}
        return quantization.rescaled(self.idiom("integer_product", total, operands))

    def _product_of_groups(self, quantization: Quantization, lhs: Tensor, rhs: Tensor, dims: Dims) -> Tensor:
        require(self.case["init"] == "zero", "an integer sum with scales for groups needs 'init: zero'")
        assert quantization.groups
        lhs = quantization.grouped(quantization.centred(lhs, quantization.lhs.zero))
        rhs = quantization.grouped(quantization.centred(rhs, quantization.rhs.zero))
        by_group = *dims, quantization.groups.outer
        return quantization.rescaled(
            self.contract("sum", self.types.acc, by_group, lhs, rhs, is_generic=True)
        )
