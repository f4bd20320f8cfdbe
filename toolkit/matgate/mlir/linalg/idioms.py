"""The idioms that linalg, and IREE's extension of it, have ops for."""

import math

from matgate.graphs.elements import F32, I32
from matgate.graphs.steps import Contraction, Idiom
from matgate.graphs.tensor import Tensor
from matgate.mlir.linalg.base import LinalgBase
from matgate.mlir.linalg.named_ops import quantized_op
from matgate.mlir.linalg.scalars import constant
from matgate.mlir.linalg.tensors import affine_map, ins_and_outs, tensor_type
from matgate.mlir.writer import IdiomWriters, listed


def _source_and_out(writer: LinalgBase, idiom: Idiom) -> str:
    source = writer.value(idiom.operands["source"])
    return ins_and_outs([source], writer.empty(idiom.result))


def _transpose(writer: LinalgBase, idiom: Idiom) -> Tensor:
    order = [idiom.operands["source"].dims.index(dim) for dim in idiom.result.dims]
    return writer.result(
        idiom.result, f"linalg.transpose {_source_and_out(writer, idiom)} permutation = {order}"
    )


def _broadcast(writer: LinalgBase, idiom: Idiom) -> Tensor:
    added = [axis for axis, dim in enumerate(idiom.result.dims) if dim not in idiom.operands["source"].dims]
    return writer.result(
        idiom.result, f"linalg.broadcast {_source_and_out(writer, idiom)} dimensions = {added}"
    )


def _softmax(writer: LinalgBase, idiom: Idiom) -> Tensor:
    op = f"linalg.softmax dimension({idiom.attributes['axis']})"
    return writer.result(
        idiom.result, f"{op} {_source_and_out(writer, idiom)} -> {tensor_type(idiom.result)}"
    )


def _integer_product(writer: LinalgBase, idiom: Idiom) -> Tensor | None:
    """These ops read their operands as signed, and take one zero point for each."""
    step = writer.graph.producers[idiom.result.name]
    assert isinstance(step, Contraction)
    zeros = [idiom.operands.get(role) for role in ("lhs_zero", "rhs_zero")]
    is_signed = all(tensor.element.kind == "signed" for tensor in idiom.operands.values())
    has_its_zeros = any(zeros) and all(zero.element.name == "i8" and not zero.dims for zero in zeros if zero)
    op = quantized_op(step)
    if not (op and is_signed and has_its_zeros and step.result.element is I32):
        return None
    operands = [writer.value(idiom.operands[role]) for role in ("lhs", "rhs")]
    names = [f"%{operand.name}" for operand in operands]
    for zero in zeros:
        text = f"arith.extsi {writer.scalar(zero)} : i8 to i32" if zero else constant(0, I32)
        names.append(writer.define(writer.unique("zero_point"), text))
    start = writer.value(step.start) if step.start else writer.filled(step.result)
    ins = f"ins({listed(names)} : {listed(map(tensor_type, operands))}, i32, i32)"
    attributes = f"{{{listed(op.attributes)}}} " if op.attributes else ""
    kind = tensor_type(start)
    return writer.result(step.result, f"{op.name} {attributes}{ins} outs(%{start.name} : {kind}) -> {kind}")


def _attention(writer: LinalgBase, idiom: Idiom) -> Tensor:
    """In the generic syntax, since the op's own differs between releases."""
    is_inline = idiom.attributes["is_inline"]
    query, key, value = (writer.value(idiom.operands[role]) for role in ("query", "key", "value"))
    masks = [writer.value(idiom.operands["mask"])] if "mask" in idiom.operands and not is_inline else []
    scale = Tensor(writer.unique("scale"), query.element, (), ())
    writer.define(scale.name, constant(idiom.attributes["scale"], scale.element))
    operands = [query, key, value, scale, *masks, writer.empty(idiom.result)]

    # The frontends' order, and for an inline mask that of the scores.
    kept = [dim for dim in idiom.result.dims if dim != "v"]
    loops = (*kept, *("svd" if is_inline else "vds"))
    maps = listed(affine_map(loops, tensor.dims) for tensor in operands)
    names = listed(f"%{tensor.name}" for tensor in operands)
    types = listed(scale.element.mlir if tensor is scale else tensor_type(tensor) for tensor in operands)
    score = query.element if query.element.bits > F32.bits else F32
    body = [f"iree_linalg_ext.yield %score : {score.mlir}"]
    if is_inline:
        body = [
            f"%row = iree_linalg_ext.index {loops.index('l')} : index",
            f"%column = iree_linalg_ext.index {loops.index('s')} : index",
            "%seen = arith.cmpi ule, %column, %row : index",
            f"%hidden = {constant(-math.inf, score)}",
            f"%masked = arith.select %seen, %score, %hidden : {score.mlir}",
            f"iree_linalg_ext.yield %masked : {score.mlir}",
        ]
    writer.define(
        idiom.result.name, f'"iree_linalg_ext.attention"({names}) <{{indexing_maps = [{maps}]}}> ({{'
    )
    writer.lines += [f"^bb0(%score: {score.mlir}):", *(f"  {line}" for line in body)]
    writer.lines.append(f"}}) : ({types}) -> {tensor_type(idiom.result)}")
    return idiom.result


IDIOMS: IdiomWriters = {
    "transpose": _transpose,
    "broadcast": _broadcast,
    "softmax": _softmax,
    "integer_product": _integer_product,
    "grouped_attention": _attention,
}
