"""The reader stops at any attribute that it does not know, since that could change what an op means."""

import re

from matgate.models.reading.attributes import Unreadable, has_encoding, integers
from matgate.models.reading.syntax import Op

# These say how to compile an op, or where it came from, and not what it computes.
_HINTS = {"operandSegmentSizes", "lowering_config", "compilation_info", "root_op", "doc", "name", "tag"}
_OF_SLICES = {"static_offsets", "static_sizes", "static_strides"}
_OF_PACKS = {"inner_dims_pos", "outer_dims_perm", "static_inner_tiles"}
_OF_QUANTIZING = {"indexing_maps", "quant_min", "quant_max", "zp_unsigned"}
# By an op's name, or else by its dialect.
_KNOWN = {
    "arith": {"value", "predicate", "fastmath", "overflowFlags", "isExact", "nonNeg", "roundingmode"},
    "math": {"fastmath"},
    "affine": {"map"},
    # A named op prints its body and its maps too, and those say all that its other attributes do.
    "linalg": {
        *("indexing_maps", "iterator_types", "library_call", "cast", "fun", "kind", "strides", "dilations"),
        *("permutation", "dimensions", "dimension", "dim", *_OF_PACKS),
    },
    "tensor": {
        *("dim", "reassociation", "static_output_shape", "static_low", "static_high", "nofold"),
        *_OF_SLICES,
        *_OF_PACKS,
    },
    "iree_linalg_ext.index": {"dim"},
    "iree_linalg_ext.attention": {"indexing_maps", "decomposition_config"},
    "iree_linalg_ext.dequantize_affine": {*_OF_QUANTIZING, "input_unsigned"},
    "iree_linalg_ext.quantize_affine": {*_OF_QUANTIZING, "storage_unsigned"},
    "scf.for": {"unsignedCmp"},
    "cf.assert": {"msg"},
    "func": {"callee", "no_inline", "arg_attrs", "res_attrs"},
    "util": {
        "callee",
        "tied_operands",
        "arg_attrs",
        "res_attrs",
        "global",
        "is_immutable",
        "value",
        "assumptions",
    },
    "flow": {"value"},
    "hal": {"index", "source_encoding", "target_encoding", "affinity", "consume"},
}


def require_known(op: Op) -> None:
    """Raises `Unreadable` for an attribute or a type that the reader would otherwise overlook."""
    known = _KNOWN.get(op.name) or _KNOWN.get(op.name.partition(".")[0], set())
    # MLIR lets any pass drop an attribute whose name starts with a dialect, so it cannot carry meaning.
    unknown = [name for name in op.attributes if name not in known | _HINTS and "." not in name]
    if unknown:
        raise Unreadable(f"this op with the attribute {unknown[0]}" if known else "this op")
    if integers(op.attributes.get("roundingmode", "0")) != [0]:
        raise Unreadable("a rounding other than to nearest")
    for kind in filter(has_encoding, (*op.operand_types, *op.result_types)):
        raise Unreadable(f"a tensor with an encoding, {kind[:80]}")


def flags_of(op: Op) -> frozenset[str]:
    """Gives the promises of an integer op: `nsw`, `nuw`, `exact` and `nneg`."""
    flags = set(re.findall(r"n[su]w", op.attributes.get("overflowFlags", "")))
    flags |= {flag for name, flag in (("isExact", "exact"), ("nonNeg", "nneg")) if name in op.attributes}
    return frozenset(flags)


def promises_finite_values(op: Op) -> bool:
    return bool(re.search(r"\b(nnan|ninf|fast)\b", op.attributes.get("fastmath", "")))
