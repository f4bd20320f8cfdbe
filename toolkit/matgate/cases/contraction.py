"""A case's tensors, from its op's index strings. The MLIR and the oracle both read this one description."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass

from msgspec import structs

from matgate.cases.axes import MX_BLOCK, OPS
from matgate.cases.case import Case
from matgate.cases.elements import MX_SCALE, Element


@dataclass(frozen=True)
class Tensor:
    name: str
    element: Element
    indices: str  # In the order of storage.
    shape: tuple[int, ...]
    dynamic: str  # The indices whose size the function does not know.
    baked: bool = False  # A constant in the function, not an argument.

    @property
    def carrier_shape(self) -> tuple[int, ...]:
        """The shape that crosses the call: a packed tensor's last dimension counts bytes."""
        if not self.element.is_packed:
            return self.shape
        return (*self.shape[:-1], self.shape[-1] * self.element.bits // 8)


class Contraction:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.op = op = OPS[case.op]
        types = case.elements
        m, n, k = case.mnk
        self.sizes = {
            "b": int(case.batch),
            "m": m,
            "n": n,
            "k": k // MX_BLOCK if op.scaled else k,
            "c": MX_BLOCK,
        }
        lhs, rhs, result = (
            _transposed(indices) if letter == "t" else indices
            for indices, letter in zip((op.lhs, op.rhs, op.result), f"{case.layout}n", strict=False)
        )
        reduction = "kc" if op.scaled else "k"
        self.loops = op.result + reduction
        constant = case.weights == "constant"
        # What the contraction multiplies, then what it starts from and what its epilogue adds.
        self.factors = [
            self._tensor("lhs", types.lhs, lhs.replace("k", reduction)),
            self._tensor("rhs", types.rhs, rhs.replace("k", reduction), constant),
        ]
        if op.scaled:
            self.factors += [
                self._tensor("lhs_scales", MX_SCALE, lhs),
                self._tensor("rhs_scales", MX_SCALE, rhs, constant),
            ]
        self.inputs = list(self.factors)
        vector = op.result[-1:]
        if case.init != "zero":
            indices = vector if case.init == "bias" else result
            self.inputs.append(self._tensor("acc", types.acc, indices, case.init == "constant"))
        if case.epilogue == "bias":
            self.inputs.append(self._tensor("bias", types.acc, vector))
        self.result = self._tensor("result", types.lhs if case.epilogue == "narrow" else types.acc, result)

    @property
    def arguments(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if not tensor.baked]

    @property
    def function_identity(self) -> Hashable:
        """Equal for cases that compile to the same function."""
        if any(tensor.baked for tensor in self.inputs):
            return self.case
        signature = tuple(
            tuple(None if index in tensor.dynamic else self.sizes[index] for index in tensor.indices)
            for tensor in (*self.inputs, self.result)
        )
        return signature, structs.replace(self.case, shapes="", batch="", dynamic="", data="", check="")

    def _tensor(self, name: str, element: Element, indices: str, baked: bool = False) -> Tensor:
        shape = tuple(self.sizes[index] for index in indices)
        dynamic = "" if baked else "".join(index for index in indices if self._is_dynamic(name, index))
        return Tensor(name, element, indices, shape, dynamic, baked)

    def _is_dynamic(self, tensor: str, index: str) -> bool:
        choice = self.case.dynamic
        if choice == "static" or index == "c":
            return False
        if tensor == "result" and self.case.init in ("acc", "constant"):
            return self.case.init == "acc" and self._is_dynamic("acc", index)
        if choice == "mixed":
            return hashlib.sha256(f"{self.case.seed} {tensor} {index}".encode()).digest()[0] < 128
        return choice == "dynamic" or index in choice


def _transposed(indices: str) -> str:
    return indices[:-2] + indices[-1] + indices[-2]
