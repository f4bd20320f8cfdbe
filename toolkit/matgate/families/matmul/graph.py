"""A matmul's graph: what the sum starts from, the product, and the epilogue."""

import hashlib

from matgate.families.case import Case
from matgate.families.matmul.epilogues import EPILOGUES, Scope
from matgate.families.matmul.ops import MX_BLOCK, OPS
from matgate.families.products import CaseBuilder
from matgate.graphs.elements import MX_SCALE
from matgate.graphs.scalars import Read
from matgate.graphs.tensor import Tensor


def add_matmul(builder: CaseBuilder) -> Tensor:
    case = builder.case
    op = OPS[case["op"]]
    lhs_dims, rhs_dims, dims = (
        _stored(case, each, place) for place, each in enumerate((op.lhs, op.rhs, op.result))
    )
    if op.is_scaled:
        total = _add_scaled_product(builder, lhs_dims, rhs_dims, dims)
    else:
        lhs = builder.left("lhs", lhs_dims)
        rhs = builder.right("rhs", rhs_dims)
        total = builder.product(lhs, rhs, tuple(dims), order=tuple(op.result))
    return builder.after(_add_epilogue(builder, total))


def _add_scaled_product(builder: CaseBuilder, lhs_dims: str, rhs_dims: str, dims: str) -> Tensor:
    """Here `k` counts blocks, and `c` counts within one."""
    builder.sizes |= {"k": builder.sizes["k"] // MX_BLOCK, "c": MX_BLOCK}
    lhs = builder.left("lhs", lhs_dims.replace("k", "kc"))
    rhs = builder.right("rhs", rhs_dims.replace("k", "kc"))
    lhs_scales = builder.input("lhs_scales", MX_SCALE, lhs_dims)
    rhs_scales = builder.input("rhs_scales", MX_SCALE, rhs_dims, builder.bakes_weights)
    start = builder.start(builder.addend(tuple(dims), ("n",)), tuple(dims), loops=("m", "n"))
    details = {"loops": tuple("mnkc"), "scales": (lhs_scales, rhs_scales), "start": start}
    return builder.contract("sum", builder.types.acc, dims, lhs, rhs, **details)


def _add_epilogue(builder: CaseBuilder, total: Tensor) -> Tensor:
    formula = EPILOGUES[builder.case["epilogue"]].formula
    if formula is None:
        return total
    order = tuple(OPS[builder.case["op"]].result)
    scope = Scope(builder.types, order, lambda name: Read(builder.input(name, builder.types.acc, order[-1:])))
    return builder.map("result", formula(Read(total), scope), total.dims, loops=order)


def _stored(case: Case, dims: str, place: int) -> str:
    """The order of a tensor's dimensions, by its letter of the layout."""
    is_transposed = case["layout"][place : place + 1] == "t"
    return dims[:-2] + dims[-1] + dims[-2] if is_transposed else dims


def is_dynamic_when_bare(case: Case, tensor: str, letter: str) -> bool:
    """In a bare matmul each tensor has its own dynamic dimensions."""
    if tensor in ("start", "sum", "result"):  # They have the type of an accumulator that is given.
        if case["init"] == "constant":
            return False
        tensor = "acc" if case["init"] == "acc" else "result"
    choice = case["dynamic"]
    if choice == "static" or letter == "c":
        return False
    if choice == "mixed":
        return hashlib.sha256(f"{case.seed} {tensor} {letter}".encode()).digest()[0] < 128
    return choice == "dynamic" or letter in choice
