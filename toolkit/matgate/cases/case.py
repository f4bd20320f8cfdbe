"""One test case, and the id that rebuilds it."""

import hashlib
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, structs

from matgate.cases.axes import AXES, MX_BLOCK, OPS, Shape, parse_evidence, parse_shape
from matgate.cases.elements import Types, parse_types

_NAMED_IN_ID = ("batch", "layout", "dynamic", "init", "weights", "epilogue", "form", "data", "check")
_LONGEST_ID = 240  # An id names files and folders.
MAX_TENSOR_BYTES = 64_000_000_000
MAX_CONSTANT_BYTES = 256_000_000


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """One value of each axis, under the axis's name in suite files."""

    op: str = "matmul"
    shapes: str
    types: str
    batch: str = "1"
    layout: str = "nn"
    dynamic: str = "static"
    init: str = "zero"
    weights: str = "argument"
    epilogue: str = "none"
    form: str = "named"
    data: str = "exact"  # Or the patterns of the LHS, RHS and accumulator, as in `identity_random_zero`.
    check: str = "result"
    variants: str = "default"
    evidence: tuple[str, ...] = ()  # `with_WORD` or `without_WORD`.
    flags: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        parts = [self.shapes, self.types] if self.op == "matmul" else [self.op, self.shapes, self.types]
        for axis in _NAMED_IN_ID:
            value = getattr(self, axis)
            if value != DEFAULTS[axis]:
                parts.append(axis if value == axis else f"{axis}_{value}")
        if self.variants != "default":
            parts.append(self.variants)
        parts += self.evidence
        if self.flags:
            parts.append(f"flags_{flags_digest(self.flags)}")
        return "-".join(parts)

    @property
    def seed(self) -> int:
        return int.from_bytes(hashlib.sha256(self.id.encode()).digest()[:16])

    @property
    def mnk(self) -> Shape:
        return parse_shape(self.shapes)

    @property
    def elements(self) -> Types:
        return parse_types(self.types)

    @property
    def tensor_bytes(self) -> tuple[int, int, int]:
        """Of the LHS, the RHS, and the result with its accumulator argument."""
        (m, n, k), (lhs, rhs, acc), batch = self.mnk, self.elements, int(self.batch)
        results = 2 if self.init == "acc" else 1
        return batch * m * k * lhs.bytes, batch * k * n * rhs.bytes, batch * m * n * acc.bytes * results

    @property
    def patterns(self) -> list[str]:
        return self.data.split("_") if "_" in self.data else ["random"] * 3


DEFAULTS = {field.name: field.default for field in structs.fields(Case) if not field.required}


def flags_digest(flags: tuple[str, ...]) -> str:
    return hashlib.sha256("\0".join(flags).encode()).hexdigest()[:8]


def why_meaningless(case: Case) -> str | None:
    """Why a product of axes leaves this combination out."""
    op = OPS[case.op]
    m, n, k = case.mnk
    lhs, rhs, acc = case.elements
    for index, size in ("m", m), ("n", n):
        if size != 1 and index not in op.result:
            return f"{case.op} needs {index.upper()} = 1"
    for indices, letter in zip((op.lhs, op.rhs, op.result), case.layout, strict=False):
        if letter == "t" and len(indices) < 2:
            return f"{case.op} has no layout {case.layout}"
    if case.dynamic not in ("static", "dynamic", "mixed") and not set(case.dynamic) & set(op.sized_indices):
        return f"{case.op} has no dimension {case.dynamic}"
    if op.scaled and k % MX_BLOCK:
        return f"{case.op} needs a K that is a multiple of {MX_BLOCK}"
    if op.scaled and (acc.name != "f32" or any(side.is_integer or side.bits > 8 for side in (lhs, rhs))):
        return f"{case.op} needs floats of at most 8 bits, into f32"
    if case.epilogue == "narrow" and not (
        lhs.bits in (8, 16, 32) and lhs.bits < acc.bits and lhs.is_integer == acc.is_integer
    ):
        return "narrow needs a whole-byte LHS type that is narrower than the accumulator, and of its kind"
    if case.epilogue == "tril" and len(op.result) < 2:
        return "tril needs a matrix as its result"
    if acc.kind == "complex" and (case.epilogue == "relu" or case.data == "special"):
        return "complex numbers have no relu and no special data"
    if case.data == "real" and (lhs.is_integer or rhs.is_integer):
        return "real data needs float operands"
    if case.data == "special" and not acc.is_integer and (lhs.is_integer or rhs.is_integer):
        return "special data needs operands of the accumulator's kind"
    return None


def canonical(case: Case) -> Case:
    """The one spelling of a case, so that two ways to write it give one id."""
    op = OPS[case.op]
    changes = {}
    if case.batch != "1" and "b" not in op.result:
        changes["batch"] = "1"
    if case.dynamic not in ("static", "dynamic", "mixed"):
        letters = "".join(letter for letter in case.dynamic if letter in op.sized_indices)
        changes["dynamic"] = "dynamic" if letters == op.sized_indices else letters
    if "_" in case.data:
        lhs, rhs, acc = case.patterns
        if lhs == rhs == "random" and (acc == "random" or case.init == "zero"):
            changes["data"] = "exact"
        elif case.init == "zero":
            changes["data"] = f"{lhs}_{rhs}_zero"
    return structs.replace(case, **changes) if changes else case


def make_case(axes: Mapping[str, str], evidence: tuple[str, ...] = (), flags: tuple[str, ...] = ()) -> Case:
    """A checked, canonical case from axis values as people type them. Raises ValueError."""
    values = {axis: AXES[axis](text) for axis, text in axes.items()}
    case = Case(**values, evidence=evidence, flags=flags)
    if reason := why_meaningless(case):
        raise ValueError(reason)
    return check_limits(canonical(case))


def check_limits(case: Case) -> Case:
    _, rhs, result = sizes = case.tensor_bytes
    if sum(sizes) > MAX_TENSOR_BYTES:
        raise ValueError(
            f"{case.id} has {sum(sizes):,} bytes of tensors, over the limit of {MAX_TENSOR_BYTES:,}"
        )
    baked = rhs * (case.weights == "constant") + result * (case.init == "constant")
    if baked > MAX_CONSTANT_BYTES:
        raise ValueError(
            f"{case.id} has {baked:,} bytes of constants, over the limit of {MAX_CONSTANT_BYTES:,}"
        )
    if len(case.id) > _LONGEST_ID:
        raise ValueError(f"the id {case.id} is longer than {_LONGEST_ID} characters")
    return case


def parse_id(case_id: str) -> Case:
    """Raises ValueError. An id with a digest of flags must be looked up in its suite instead."""
    parts = case_id.split("-")
    axes = {"op": parts.pop(0)} if parts[0] in OPS else {}
    if len(parts) < 2:
        raise ValueError("an id starts with a shape and types, as in 64x32x16-f16_f32")
    axes["shapes"], axes["types"], *rest = parts
    evidence = []
    for part in rest:
        name, _, value = part.partition("_")
        if name == "flags":
            raise ValueError("it holds a digest of flags, so name its suite or its results file too")
        if name in ("with", "without"):
            evidence.append(parse_evidence(value if name == "with" else f"not {value}"))
            continue
        axis, value = (name, value or name) if name in _NAMED_IN_ID else ("variants", part)
        if axis in axes:
            raise ValueError(f"it gives {axis} twice: {axes[axis]!r} and {value!r}")
        axes[axis] = value
    return make_case(axes, tuple(sorted(evidence)))
