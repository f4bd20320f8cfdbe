"""Which combinations of a matmul's axes mean something, and what they mean."""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar

from matgate.families.case import AxisValues, Case, Footprint
from matgate.families.chains import CHAIN_AXES
from matgate.families.composed import ComposedFamily, why_unguardable
from matgate.families.matmul.axes import (
    AXES,
    PATTERNED,
    SIZE_TRAITS,
    lists_dynamic_dims,
    parse_shape,
    patterns_of,
)
from matgate.families.matmul.epilogues import why_inapplicable
from matgate.families.matmul.graph import add_matmul, is_dynamic_when_bare
from matgate.families.matmul.ops import MX_BLOCK, OPS
from matgate.families.matmul.sizes import draw_batch, draw_shape
from matgate.families.products import CaseBuilder
from matgate.families.quantization import canonical_quantization
from matgate.families.types import TYPE_TRAITS, Types, parse_types
from matgate.graphs.dialects import LINALG, why_unspellable
from matgate.graphs.graph import Graph, Program
from matgate.graphs.tensor import Tensor

# With these at their defaults a matmul is bare, and a million such cases can be listed without their graphs.
_AROUND = ("scales", "zeropoints", *CHAIN_AXES)
_BATCHED_OPS = [name for name, op in OPS.items() if "b" in op.result]


class Matmul(ComposedFamily):
    name = "matmul"
    weight = 10
    axes = AXES
    traits = TYPE_TRAITS | SIZE_TRAITS
    may_be_unsupported: ClassVar[Mapping[str, str]] = {"lhs": "f32", "rhs": "f32", "op": "matmul"}

    def letters(self, case: Case) -> str:
        return "mnk"

    def sizes(self, case: Case) -> dict[str, int]:
        return {"b": int(case["batch"])} | super().sizes(case)

    def all_dynamic(self, case: Case) -> str:
        return OPS[case["op"]].sized_dims

    def add_steps(self, builder: CaseBuilder) -> list[Tensor]:
        return [add_matmul(builder)]

    def check_group(self, axes: Mapping[str, list[str]]) -> None:
        batched = [op for op in axes.get("op", []) if op in _BATCHED_OPS]
        if bool(batched) != ("batch" in axes):
            raise ValueError(f"'op: {(batched or _BATCHED_OPS)[0]}' and 'batch: N' go together")

    def why_meaningless(self, case: Case) -> str | None:
        types = parse_types(case.types)
        reason = (
            _why_not_for_op(case, types)
            or why_inapplicable(case["epilogue"], types, OPS[case["op"]].result)
            or _why_not_for_types(case["data"], types)
        )
        if reason or _is_bare(case):
            return reason or _why_not_when_bare(case)
        return _why_only_when_bare(case) or super().why_meaningless(case)

    def canonical(self, case: Case) -> Case:
        op = OPS[case["op"]]
        changes = {} if _is_bare(case) else canonical_quantization(case)
        if case["batch"] != "1" and "b" not in op.result:
            changes["batch"] = "1"
        if lists_dynamic_dims(case):
            letters = "".join(letter for letter in case["dynamic"] if letter in op.sized_dims)
            changes["dynamic"] = "dynamic" if letters == op.sized_dims else letters
        if patterns := patterns_of(case):
            changes["data"] = _canonical_patterns(patterns, has_acc=case["init"] != "zero")
        return case.with_axes(**changes) if changes else case

    def as_written(self, case: Case) -> AxisValues:
        batch = {"batch": case["batch"]} if case["op"] in _BATCHED_OPS else {}
        return case.changed_axes | batch

    def footprint(self, case: Case) -> Footprint:
        if not _is_bare(case):
            return super().footprint(case)
        m, n, k = parse_shape(case.shapes)
        types = parse_types(case.types)
        batch = int(case["batch"])
        lhs = batch * m * k * types.lhs.bytes
        rhs = batch * k * n * types.rhs.bytes
        result = batch * m * n * types.acc.bytes
        acc_argument = result if case["init"] == "acc" else 0
        baked_weights = rhs if case["weights"] == "constant" else 0
        baked_acc = result if case["init"] == "constant" else 0
        return Footprint(lhs + rhs + result + acc_argument, baked_weights + baked_acc)

    def graph(self, case: Case) -> Graph:
        if not _is_bare(case):
            return super().graph(case)
        builder = CaseBuilder(case, self.sizes(case), partial(is_dynamic_when_bare, case))
        return builder.finish(self.add_steps(builder), is_guarded=case["check"] == "bounds")

    def program(self, case: Case) -> Program:
        patterns = patterns_of(case)
        return replace(
            super().program(case),
            data="exact" if patterns else case["data"],
            patterns=patterns,
            is_one_product=_is_one_product(case),
        )

    def draw_sizes(self, chance: random.Random, axes: AxisValues) -> AxisValues:
        shape = draw_shape(chance, OPS[axes["op"]], parse_types(axes["types"]), fixed={})
        if "group" in axes["scales"] + axes["zeropoints"]:
            shape = shape._replace(k=MX_BLOCK * math.ceil(shape.k / MX_BLOCK))
        return {"shapes": str(shape), "batch": draw_batch(chance)}

    def redraw_sizes(self, chance: random.Random, case: Case) -> AxisValues | None:
        if not _is_bare(case):
            return super().redraw_sizes(chance, case)
        if "constant" in (case["init"], case["weights"]) or case["dynamic"] == "mixed":
            return None  # The function depends on the seed.
        free = {"static": "", "dynamic": "bmnk"}.get(case["dynamic"], case["dynamic"])
        sizes = parse_shape(case.shapes)._asdict()
        fixed = {dim: size for dim, size in sizes.items() if dim not in free}
        shape = draw_shape(chance, OPS[case["op"]], parse_types(case.types), fixed)
        return {"shapes": str(shape), "batch": draw_batch(chance) if "b" in free else case["batch"]}


def _is_one_product(case: Case) -> bool:
    return all(case.axes[axis] == "none" for axis in _AROUND)


def _is_bare(case: Case) -> bool:
    return case.axes["dialect"] == LINALG and _is_one_product(case)


def _why_not_when_bare(case: Case) -> str | None:
    return why_unspellable(LINALG, case["form"], set(), []) or why_unguardable(case)


def _why_only_when_bare(case: Case) -> str | None:
    if OPS[case["op"]].is_scaled:
        return f"{case['op']} is only for a bare product in {LINALG}"
    if case["dynamic"] == "mixed" or case["data"] == "special":
        return f"'dynamic: mixed' and 'data: special' are only for a bare product in {LINALG}"
    if _is_one_product(case):
        return None
    if patterns_of(case):
        return "patterns are only for a product without steps or quantisation"
    return (
        None if case["epilogue"] == "none" else "with steps or quantisation, write the epilogue under 'after'"
    )


def _why_not_for_op(case: Case, types: Types) -> str | None:
    name = case["op"]
    op = OPS[name]
    shape = parse_shape(case.shapes)
    if shape.m != 1 and "m" not in op.result:
        return f"{name} needs M = 1"
    if shape.n != 1 and "n" not in op.result:
        return f"{name} needs N = 1"
    for dims, letter in zip((op.lhs, op.rhs, op.result), case["layout"], strict=False):
        if letter == "t" and len(dims) < 2:
            return f"{name} has no layout {case['layout']}"
    if lists_dynamic_dims(case) and not set(case["dynamic"]) & set(op.sized_dims):
        return f"{name} has no dimension {case['dynamic']}"
    if not op.is_scaled:
        return None
    if shape.k % MX_BLOCK:
        return f"{name} needs a K that is a multiple of {MX_BLOCK}"
    has_small_floats = all(side.kind == "float" and side.bits <= 8 for side in (types.lhs, types.rhs))
    if types.acc.name != "f32" or not has_small_floats:
        return f"{name} needs floats of at most 8 bits, into f32"
    return None


def _why_not_for_types(data: str, types: Types) -> str | None:
    if data not in ("real", "special"):
        return None
    has_integer_operand = types.lhs.is_integer or types.rhs.is_integer
    if data == "real":
        return "real data needs float operands" if has_integer_operand else None
    if types.acc.kind == "complex":
        return "complex numbers have no special data"
    if has_integer_operand and not types.acc.is_integer:
        return "special data needs operands of the accumulator's kind"
    return None


def _canonical_patterns(patterns: dict[str, str], has_acc: bool) -> str:
    in_use = patterns if has_acc else {side: patterns[side] for side in ("lhs", "rhs")}
    if set(in_use.values()) == {"random"}:
        return "exact"
    return "_".join(in_use.get(side, "zero") for side in PATTERNED)
