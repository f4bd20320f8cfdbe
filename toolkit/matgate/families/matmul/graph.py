"""A matmul's graph: what the sum starts from, the product, and the epilogue."""

import hashlib

from matgate.families.case import Case
from matgate.families.matmul.axes import parse_shape
from matgate.families.matmul.epilogues import EPILOGUES, Scope
from matgate.families.matmul.ops import MX_BLOCK, OPS
from matgate.families.types import parse_types
from matgate.graphs.elements import MX_SCALE, Element
from matgate.graphs.graph import Graph
from matgate.graphs.scalars import Read, Scalar
from matgate.graphs.steps import Contraction, Map, Step
from matgate.graphs.tensor import Tensor


class MatmulBuilder:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._op = OPS[case["op"]]
        self._types = parse_types(case.types)
        m, n, k = parse_shape(case.shapes)
        # In a scaled product `k` counts blocks, and `c` counts within one.
        blocks = k // MX_BLOCK if self._op.is_scaled else k
        self._sizes = {"b": int(case["batch"]), "m": m, "n": n, "k": blocks, "c": MX_BLOCK}
        self._inputs: list[Tensor] = []
        self._steps: list[Step] = []

    def build(self) -> Graph:
        total = self._add_product()
        result = self._add_epilogue(total)
        return Graph(
            tuple(self._inputs), tuple(self._steps), (result,), is_guarded=self._case["check"] == "bounds"
        )

    def _add_product(self) -> Tensor:
        op, types = self._op, self._types
        summed = "kc" if op.is_scaled else "k"
        baked = self._case["weights"] == "constant"
        lhs_dims = self._stored(op.lhs, place=0)
        rhs_dims = self._stored(op.rhs, place=1)
        lhs = self._add_input("lhs", types.lhs, lhs_dims.replace("k", summed))
        rhs = self._add_input("rhs", types.rhs, rhs_dims.replace("k", summed), baked)
        scales = []
        if op.is_scaled:
            scales.append(self._add_input("lhs_scales", MX_SCALE, lhs_dims))
            scales.append(self._add_input("rhs_scales", MX_SCALE, rhs_dims, baked))
        product = Contraction(
            result=self._like_result("sum", types.acc),
            loops=tuple(op.result + summed),
            lhs=lhs,
            rhs=rhs,
            scales=tuple(scales),
            start=self._add_start(),
            is_generic=self._case["form"] == "generic",
        )
        self._steps.append(product)
        return product.result

    def _add_start(self) -> Tensor | None:
        init = self._case["init"]
        if init == "zero":
            return None
        if init == "bias":
            return self._add_map("start", self._read_vector("acc"))
        dims = self._stored(self._op.result, place=2)
        return self._add_input("acc", self._types.acc, dims, is_constant=init == "constant")

    def _add_epilogue(self, total: Tensor) -> Tensor:
        formula = EPILOGUES[self._case["epilogue"]].formula
        if formula is None:
            return total
        scope = Scope(self._types, tuple(self._op.result), self._read_vector)
        return self._add_map("result", formula(Read(total), scope))

    def _add_map(self, name: str, formula: Scalar) -> Tensor:
        result = self._like_result(name, formula.element)
        self._steps.append(Map(result=result, loops=tuple(self._op.result), formula=formula))
        return result

    def _read_vector(self, name: str) -> Read:
        last_dim = self._op.result[-1:]
        return Read(self._add_input(name, self._types.acc, last_dim))

    def _add_input(self, name: str, element: Element, dims: str, is_constant: bool = False) -> Tensor:
        dynamic = () if is_constant else self._dynamic_dims(name, dims)
        tensor = Tensor(name, element, tuple(dims), self._shape(dims), dynamic, is_constant)
        self._inputs.append(tensor)
        return tensor

    def _like_result(self, name: str, element: Element) -> Tensor:
        dims = self._stored(self._op.result, place=2)
        init = self._case["init"]
        # The result has the type of an accumulator that it is given.
        dynamic = () if init == "constant" else self._dynamic_dims("acc" if init == "acc" else "result", dims)
        return Tensor(name, element, tuple(dims), self._shape(dims), dynamic)

    def _shape(self, dims: str) -> tuple[int, ...]:
        return tuple(self._sizes[dim] for dim in dims)

    def _stored(self, dims: str, place: int) -> str:
        """The order of a tensor's dimensions, by its letter of the layout."""
        is_transposed = self._case["layout"][place : place + 1] == "t"
        return dims[:-2] + dims[-1] + dims[-2] if is_transposed else dims

    def _dynamic_dims(self, tensor: str, dims: str) -> tuple[str, ...]:
        choice = self._case["dynamic"]
        candidates = dims.replace("c", "")
        if choice == "static":
            return ()
        if choice == "dynamic":
            return tuple(candidates)
        if choice == "mixed":
            return tuple(dim for dim in candidates if self._toss(f"{tensor} {dim}"))
        return tuple(dim for dim in candidates if dim in choice)

    def _toss(self, question: str) -> bool:
        return hashlib.sha256(f"{self._case.seed} {question}".encode()).digest()[0] < 128
