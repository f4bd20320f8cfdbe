"""What an MLIR op is to a network: a node with a role, a weight, or something that goes with its users."""

import math
import re

from matgate.models.pieces.network import Role, is_weight
from matgate.models.reading.attributes import AffineMap, Unreadable, parse_type
from matgate.models.reading.syntax import Op

_STARTS = ("tensor.empty", "linalg.fill")
_FUSIBLE = (
    *("arith.", "math.", "tensor.expand_shape", "tensor.collapse_shape", "tensor.cast", "tensor.pad"),
    *("tensor.extract_slice", "iree_linalg_ext.dequantize_affine", "iree_linalg_ext.quantize_affine"),
    *("linalg.transpose", "linalg.broadcast", "linalg.map"),
)


def is_tensor(kind: str) -> bool:
    return kind.startswith(("tensor<", "!torch.vtensor", "!torch.tensor"))


def is_support(op: Op) -> bool:
    """It makes a constant, a size, a list, or a tensor to write into."""
    return not op.operands or op.name in _STARTS or not any(map(is_tensor, op.result_types))


def asks_for_a_size(op: Op) -> bool:
    return op.name.endswith((".dim", ".size.int", ".size", ".rank"))


def is_a_weight(op: Op) -> bool:
    if op.operands or op.name in _STARTS or not is_tensor(op.result_types[0]):
        return False
    if any(re.match(r'dense<[^\["]', value) for value in op.attributes.values()):  # One value throughout.
        return False
    try:
        element, shape, _ = parse_type(op.result_types[0])
    except Unreadable:
        return False
    return is_weight(math.prod(size or 0 for size in shape), element.is_integer and element.bits > 16)


def role_of(op: Op) -> Role:
    if op.name == "iree_linalg_ext.attention":
        return "product"
    if op.name == "linalg.softmax":
        return "softmax"
    if op.name.startswith(_FUSIBLE):
        return "fusible"
    listed = op.attributes.get("indexing_maps") or op.attributes.get("linalg.memoized_indexing_maps")
    if not listed or not op.name.startswith("linalg."):
        return "other"
    inner = {each.name for each in op.walk()}
    loops, indices = AffineMap.parse_list(listed)[-1]
    if len(indices) == len(loops):
        return "other" if "tensor.extract" in inner else "fusible"
    factors = set(op.operands[: -len(op.results)])
    return "product" if len(factors) > 1 and inner & {"arith.mulf", "arith.muli", "complex.mul"} else "other"
