"""The table of families, and making checked cases from axes, ids and stored records."""

import re
from collections.abc import Mapping
from functools import lru_cache

from matgate.errors import choose
from matgate.families.attention import Attention
from matgate.families.case import (
    COMMON_AXES,
    DEFAULT_OP,
    DEFAULT_VARIANT,
    OWN_PREFIXES,
    Case,
    Family,
    evidence_as_written,
    parse_evidence,
)
from matgate.families.convolution.family import Conv
from matgate.families.einsum import Einsum
from matgate.families.files import FILE, Files
from matgate.families.layers import Layer
from matgate.families.matmul.family import Matmul

GENERATED: tuple[Family, ...] = (Matmul(), Einsum(), Layer(), Conv(), Attention())
FILES = Files()
FAMILIES = (*GENERATED, FILES)
BY_OP = {op: family for family in FAMILIES for op in family.axes["op"].weights}
AXIS_NAMES = tuple(dict.fromkeys(name for family in GENERATED for name in family.axes))

MAX_TENSOR_BYTES = 64_000_000_000
MAX_CONSTANT_BYTES = 256_000_000
_LONGEST_ID = 240  # An id names files and folders.
_RESERVED_IN_IDS = (*COMMON_AXES, *OWN_PREFIXES, "variants", "with", "without", "flags")


def family_of(op: str) -> Family:
    return BY_OP[choose("op", BY_OP, op)]


def parse_variant(text: str) -> str:
    if not re.fullmatch(r"\w+", text, re.ASCII) or text.partition("_")[0] in _RESERVED_IN_IDS:
        raise ValueError(
            f"variant {text!r} must be letters, digits and _, and not start with one of: "
            + ", ".join(_RESERVED_IN_IDS)
        )
    return text


def make_case(
    axes: Mapping[str, str],
    variant: str = DEFAULT_VARIANT,
    evidence: tuple[str, ...] = (),
    flags: tuple[str, ...] = (),
) -> Case:
    """A checked, canonical case from axis values as people type them. Raises ValueError."""
    family = family_of(axes.get("op", DEFAULT_OP))
    values = {name: family.axes[name].parse(text) for name, text in axes.items()}
    case = Case(family, values, parse_variant(variant), evidence, flags)
    if reason := family.why_meaningless(case):
        raise ValueError(reason)
    return check_limits(family.canonical(case))


def check_limits(case: Case) -> Case:
    tensor_bytes, constant_bytes = case.family.footprint(case)
    if tensor_bytes > MAX_TENSOR_BYTES:
        raise ValueError(
            f"{case.id} has {tensor_bytes:,} bytes of tensors, over the limit of {MAX_TENSOR_BYTES:,}"
        )
    if constant_bytes > MAX_CONSTANT_BYTES:
        raise ValueError(
            f"{case.id} has {constant_bytes:,} bytes of constants, over the limit of {MAX_CONSTANT_BYTES:,}"
        )
    if len(case.id) > _LONGEST_ID:
        raise ValueError(f"the id {case.id} is longer than {_LONGEST_ID} characters")
    return case


def parse_id(case_id: str) -> Case:
    """Raises ValueError. An id with a digest of flags must be looked up in its suite instead."""
    parts = case_id.split("-")
    op = parts.pop(0) if parts[0] in BY_OP else DEFAULT_OP
    if op == FILE:
        raise ValueError("it holds a digest of a file, so name that file, or its suite and --id")
    if len(parts) < 2:
        raise ValueError("an id starts with a shape and types, as in 64x32x16-f16_f32")
    shapes, types, *rest = parts
    axes = {"op": op, "shapes": shapes, "types": types}
    evidence = []
    for part in rest:
        name, _, value = part.partition("_")
        if name == "flags":
            raise ValueError("it holds a digest of flags, so name its suite or its results file too")
        if name in ("with", "without"):
            evidence.append(parse_evidence(evidence_as_written(part)))
            continue
        is_named = name == "variants" or BY_OP[op].reads_as_axis(part)
        axis, value = (name, value or name) if is_named else ("variants", part)
        if axis in axes:
            raise ValueError(f"it gives {axis} twice: {axes[axis]!r} and {value!r}")
        axes[axis] = value
    variant = axes.pop("variants", DEFAULT_VARIANT)
    return make_case(axes, variant, tuple(sorted(evidence)))


def load_case(stored: Mapping[str, str | tuple[str, ...]]) -> Case:
    """The reverse of `Case.stored`."""
    return _load_case(tuple(stored.items()))


@lru_cache(maxsize=2**16)
def _load_case(pairs: tuple[tuple[str, str | tuple[str, ...]], ...]) -> Case:
    axes = {name: value for name, value in pairs if isinstance(value, str)}
    lists = {name: value for name, value in pairs if not isinstance(value, str)}
    variant = axes.pop("variants", DEFAULT_VARIANT)
    family = family_of(axes.get("op", DEFAULT_OP))
    return family.case_type(family, axes, variant, lists.get("evidence", ()), lists.get("flags", ()))
