"""Which named linalg op says a contraction, if any does."""

from dataclasses import dataclass

from matgate.graphs.steps import Contraction
from matgate.versions import VersionRange


@dataclass(frozen=True)
class NamedOp:
    name: str
    lhs: str  # Its dimensions without indexing maps, a letter each.
    rhs: str
    result: str
    takes_maps: VersionRange | None = None
    takes_unsigned: bool = False

    def needs_maps(self, step: Contraction) -> bool:
        return (step.lhs.dims, step.rhs.dims) != (tuple(self.lhs), tuple(self.rhs))


# By their loops.
_NAMED_OPS = {
    "mnk": NamedOp("linalg.matmul", "mk", "kn", "mn", VersionRange.parse(">=3.1"), takes_unsigned=True),
    "bmnk": NamedOp("linalg.batch_matmul", "bmk", "bkn", "bmn", VersionRange.parse(">=3.3")),
    "mk": NamedOp("linalg.matvec", "mk", "k", "m"),
    "nk": NamedOp("linalg.vecmat", "k", "kn", "n"),
    "k": NamedOp("linalg.dot", "k", "k", ""),
}


def named_op(step: Contraction, version: str) -> NamedOp | None:
    op = _NAMED_OPS.get("".join(step.loops))
    if op is None or step.is_generic or step.scales:
        return None
    has_its_dims = set(step.lhs.dims) == set(op.lhs) and set(step.rhs.dims) == set(op.rhs)
    if not has_its_dims or step.result.dims != tuple(op.result):
        return None

    unsigned = [operand.element.kind == "unsigned" for operand in (step.lhs, step.rhs)]
    if any(unsigned) and not (all(unsigned) and op.takes_unsigned):
        return None
    types = {tensor.element.name for tensor in (step.lhs, step.rhs, step.result)}
    if step.result.element.bits == 16 and {"f16", "bf16"} <= types:
        return None  # Older named ops have no cast between these.
    if op.needs_maps(step) and not (op.takes_maps and version in op.takes_maps):
        return None
    return op
