"""What follows the product. A new epilogue is one row of `EPILOGUES`, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from matgate.families.types import Types
from matgate.graphs.functions import relu_of, tril_of
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Constant, Operation, Scalar, apply, walk


@dataclass(frozen=True)
class Scope:
    """What a formula can use beside the sum."""

    types: Types
    dims: tuple[str, ...]  # Of the result, with rows and columns last.
    vector: Callable[[str], Scalar]  # Reads a new argument of this name, with a value for each column.


@dataclass(frozen=True)
class Epilogue:
    formula: Callable[[Scalar, Scope], Scalar] | None  # From an element of the sum to that of the result.
    weight: int = 2  # For exploring.
    needs: str = ""  # In words, what `applies` asks for.
    applies: Callable[[Scope], bool] = lambda scope: True


def _can_narrow(scope: Scope) -> bool:
    lhs, _, acc = scope.types
    return lhs.bits in (8, 16, 32) and lhs.bits < acc.bits and lhs.is_integer == acc.is_integer


EPILOGUES = {
    "none": Epilogue(None, weight=3),
    "bias": Epilogue(lambda total, scope: apply("add", total, scope.vector("bias"))),
    "relu": Epilogue(lambda total, scope: relu_of(total)),
    "narrow": Epilogue(
        lambda total, scope: Cast(total, scope.types.lhs),
        needs="a whole-byte LHS type that is narrower than the accumulator, and of its kind",
        applies=_can_narrow,
    ),
    "tril": Epilogue(
        lambda total, scope: tril_of(total, *scope.dims[-2:]),
        needs="a matrix as its result",
        applies=lambda scope: len(scope.dims) >= 2,
    ),
}


@cache
def why_inapplicable(name: str, types: Types, dims: str) -> str | None:
    epilogue = EPILOGUES[name]
    placeholder = Constant(0, types.acc)
    scope = Scope(types, tuple(dims), vector=lambda _: placeholder)
    if not epilogue.applies(scope):
        return f"{name} needs {epilogue.needs}"
    parts = walk(epilogue.formula(placeholder, scope)) if epilogue.formula else []
    for part in parts:
        if isinstance(part, Operation) and part.operands[-1].element.kind not in SCALAR_OPS[part.op].linalg:
            return f"{types.acc.kind} numbers have no {name}"
    return None
