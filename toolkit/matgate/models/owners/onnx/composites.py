"""These ONNX ops are recorded as several steps, although ONNX gives no function for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference.ops.op_conv import Conv

from matgate.graphs.elements import F32
from matgate.models.owners import composites
from matgate.models.owners.onnx.kinds import reduced_axes
from matgate.models.owners.onnx.loading import element_of
from matgate.models.owners.onnx.rewriting import attributes_of
from matgate.models.reference import exact, rounding
from matgate.models.reference.sums import Sum
from matgate.models.reference.trace import NoReference, Trace, Unsuitable, Value, largest_of
from matgate.oracle.numbers import Array

# It takes the inputs that the node has, and gives None for a form of the op that it does not cover.
Composite = Callable[[Trace, onnx.NodeProto, Sequence[Value]], Value | None]


def _cast(trace: Trace, node: onnx.NodeProto, operands: Sequence[Value]) -> Value:
    source = operands[0]
    if node.op_type == "CastLike":
        element, target = operands[1].element, operands[1].array.dtype
    else:
        data_type = attributes_of(node)["to"]
        element, target = element_of(data_type), helper.tensor_dtype_to_np_dtype(data_type)
    if element and not element.is_integer:
        if element.bits <= 8 and (np.abs(source.array) > largest_of(element)).any():
            reason = f"{trace.place} gets a number beyond its type's range, and opsets differ on those"
            raise Unsuitable(reason, source.sources, blames_floats=True)
        return rounding.converted(trace, source, element)
    if target.kind not in "iub":
        raise NoReference(f"there is no reference for {trace.place}, which gives {target}")
    return rounding.to_integer(trace, source, target)


def _mean(trace: Trace, node: onnx.NodeProto, operands: Sequence[Value]) -> Value | None:
    if not operands[0].element:
        return None
    axes = reduced_axes(node, operands)
    result = composites.mean(trace, operands[0], axes)
    if attributes_of(node).get("keepdims", 1):
        return result
    return trace.record(exact.Move(), partial(np.squeeze, axis=axes), [result])


def _norm(trace: Trace, node: onnx.NodeProto, operands: Sequence[Value]) -> Value | None:
    attributes = attributes_of(node)
    value, *parameters = operands
    if (
        attributes.get("training_mode")
        or any(node.output[1:])
        or any(each.array.ndim != 1 for each in parameters)
    ):
        return None
    per_channel = [-1, *[1] * (value.array.ndim - 2)]
    scale, bias, *statistics = (composites.reshaped(trace, each, per_channel) for each in parameters)
    if not statistics:
        axes = range(2, value.array.ndim)
        centre = composites.mean(trace, value, axes)
        statistics = [centre, composites.variance(trace, value, centre, axes)]
    return composites.normalized(trace, [value, *statistics, scale, bias], attributes.get("epsilon", 1e-5))


def _gemm(trace: Trace, node: onnx.NodeProto, operands: Sequence[Value]) -> Value | None:
    attributes = attributes_of(node)
    if not operands[0].element:
        return None

    def scaled(value: Value, name: str) -> Value:
        if attributes.get(name, 1) == 1:
            return value
        factor = rounding.rounded_constant(trace, np.array(attributes[name]), value.element)
        return trace.record(rounding.Multiply(), np.multiply, [value, factor])

    factors = [
        trace.record(exact.Move(), np.transpose, [value]) if attributes.get(name) else value
        for value, name in zip(operands, ("transA", "transB"), strict=False)
    ]
    product = scaled(trace.record(Sum(), np.matmul, factors), "alpha")
    return (
        trace.record(rounding.Add(), np.add, [product, scaled(operands[2], "beta")])
        if operands[2:]
        else product
    )


def _spread_over(trace: Trace, parameter: Value, shape: tuple[int, ...], attributes: dict[str, Any]) -> Value:
    """Gives a scale or a zero point in a shape that broadcasts against the tensor that it is for."""
    axis, block = attributes.get("axis", 1), attributes.get("block_size", 0)

    def spread(array: Array) -> Array:
        if array.size == 1:
            return array.reshape(())
        if block:
            return np.asarray(array.take(np.arange(shape[axis]) // block, axis))
        if array.ndim > 1:
            return array
        return array.reshape(-1, *[1] * (len(shape) - 1 - axis % len(shape)))

    return trace.record(exact.Move(), spread, [parameter])


def _quantized(trace: Trace, operands: Sequence[Value], attributes: dict[str, Any]) -> Value:
    value, *parameters = operands
    scale, *zero = (_spread_over(trace, each, value.array.shape, attributes) for each in parameters)
    default = helper.tensor_dtype_to_np_dtype(attributes.get("output_dtype") or onnx.TensorProto.UINT8)
    target = zero[0].array.dtype if zero else default
    if target.kind not in "iu":
        raise NoReference(f"there is no reference for {trace.place}, which gives {target}")

    def saturated(steps: Array, zero_point: Array | int = 0) -> Array:
        limits = np.iinfo(target)
        return np.asarray(np.clip(np.rint(steps) + zero_point, limits.min, limits.max), target)

    steps = trace.record(rounding.Divide(), np.divide, [value, scale])
    return trace.record(rounding.Whole(), saturated, [steps, *zero])


def _dequantized(trace: Trace, operands: Sequence[Value], attributes: dict[str, Any]) -> Value:
    value, *parameters = operands
    scale, *zero = (_spread_over(trace, each, value.array.shape, attributes) for each in parameters)
    element = element_of(attributes["output_dtype"]) if attributes.get("output_dtype") else scale.element
    centred, *zero = (rounding.converted(trace, each, element or F32) for each in (value, *zero))
    if zero:
        centred = trace.record(rounding.Add(), np.subtract, [centred, *zero])
    return trace.record(rounding.Multiply(), np.multiply, [centred, scale])


def _quantized_product(trace: Trace, node: onnx.NodeProto, operands: Sequence[Value]) -> Value:
    lhs, lhs_scale, lhs_zero, rhs, rhs_scale, rhs_zero, scale, zero, *bias = operands
    is_convolution = node.op_type == "QLinearConv"
    # A convolution's weights have a scale for each filter, and a matmul's LHS has one for each row.
    factors = [
        _dequantized(trace, [lhs, lhs_scale, lhs_zero], {"axis": -2}),
        _dequantized(trace, [rhs, rhs_scale, rhs_zero], {"axis": 0 if is_convolution else -1}),
    ]
    if bias:
        product_of_scales = trace.record(rounding.Multiply(), np.multiply, [lhs_scale, rhs_scale])
        factors.append(_dequantized(trace, [*bias, product_of_scales], {"axis": 0}))
    window = attributes_of(node)
    window["auto_pad"] = window.get("auto_pad", b"NOTSET").decode()
    multiply = partial(Conv.eval, **window) if is_convolution else np.matmul
    return _quantized(trace, [trace.record(Sum(), multiply, factors), scale, zero], {})


COMPOSITES: dict[str, Composite] = {
    **dict.fromkeys(["Cast", "CastLike"], _cast),
    **dict.fromkeys(["ReduceMean", "GlobalAveragePool"], _mean),
    **dict.fromkeys(["BatchNormalization", "InstanceNormalization"], _norm),
    "Gemm": _gemm,
    "QuantizeLinear": lambda trace, node, operands: _quantized(trace, operands, attributes_of(node)),
    "DequantizeLinear": lambda trace, node, operands: _dequantized(trace, operands, attributes_of(node)),
    **dict.fromkeys(["QLinearMatMul", "QLinearConv"], _quantized_product),
}
