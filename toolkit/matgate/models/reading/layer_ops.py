"""Softmax, and the ops of IREE's extension of linalg."""

from collections.abc import Callable

from matgate.graphs import functions
from matgate.graphs.elements import BOOLEAN, I64
from matgate.graphs.scalars import Constant, Scalar, apply, cast
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import AffineMap, Unreadable, integers, parse_type
from matgate.models.reading.formulas import as_unsigned
from matgate.models.reading.structured import Loops
from matgate.models.reading.syntax import Op
from matgate.models.reading.tracer import Tracer, readable


def _loops(tracer: Tracer, op: Op) -> Loops:
    return Loops(tracer, op, AffineMap.parse_list(op.attributes["indexing_maps"]))


def _softmax(tracer: Tracer, op: Op) -> Tensor:
    source = tracer.operands(op)[0]
    [axis] = integers(op.attributes["dimension"])
    return functions.softmax(tracer, source, source.dims[axis]) if source.size else source


def _attention(tracer: Tracer, op: Op) -> Tensor:
    loops = _loops(tracer, op)
    last = len(op.operands) - 1
    query, key, value = map(loops.whole, range(3))
    if not query.element.has_arithmetic or 0 in tracer.sizes_of(loops.dims):
        raise Unreadable("attention on 8-bit floats, or on nothing")

    def scores_of(product: Scalar) -> Scalar:
        scaled = apply("multiply", product, cast(loops.element(3), product.element))
        [changed] = tracer.formulas(op.body, [scaled], loops.indices())
        score = cast(readable(changed), product.element)
        if last == 4:
            return score
        mask = loops.element(4)
        if mask.element.is_integer and mask.element is not BOOLEAN:  # Its last bit counts.
            one = Constant(1, mask.element)
            mask = apply("equal", apply("bitwise_and", mask, one), one)
        return functions.masked(score, mask)

    total = functions.attend(tracer, (query, key, value), loops.dims_of(last), scores_of)
    return functions.converted(tracer, total, parse_type(op.result_types[0]).element)


def _stored(loops: Loops, op: Op, number: int, flag: str) -> Scalar:
    value = loops.element(number)
    return as_unsigned(value) if flag in op.attributes else value


def _dequantize(tracer: Tracer, op: Op) -> Tensor:
    loops = _loops(tracer, op)
    last = len(op.operands) - 1
    scale = loops.element(1)
    value = cast(_stored(loops, op, 0, "input_unsigned"), scale.element)
    if last == 3:
        value = apply("subtract", value, cast(_stored(loops, op, 2, "zp_unsigned"), scale.element))
    formula = cast(apply("multiply", value, scale), parse_type(op.result_types[0]).element)
    return tracer.map("dequantized", formula, loops.dims_of(last))


def _quantize(tracer: Tracer, op: Op) -> Tensor:
    loops = _loops(tracer, op)
    last = len(op.operands) - 1
    scale = loops.element(1)
    zero = _stored(loops, op, 2, "zp_unsigned") if last == 3 else Constant(0, scale.element)
    limits = integers(op.attributes["quant_min"])[0], integers(op.attributes["quant_max"])[0]
    whole = functions.quantized_of(cast(loops.element(0), scale.element), scale, zero, limits)
    formula = cast(cast(whole, I64), parse_type(op.result_types[0]).element)
    return tracer.map("quantized", formula, loops.dims_of(last))


LAYER_OPS: dict[str, Callable[[Tracer, Op], Tensor]] = {
    "linalg.softmax": _softmax,
    "iree_linalg_ext.attention": _attention,
    "iree_linalg_ext.dequantize_affine": _dequantize,
    "iree_linalg_ext.quantize_affine": _quantize,
}
