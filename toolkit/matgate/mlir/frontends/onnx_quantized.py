"""ONNX's convolutions, and its ops for quantised values."""

from matgate.graphs.dialects import is_matrix_product, is_of_bytes
from matgate.graphs.elements import I32
from matgate.graphs.steps import Contraction, Dims, Idiom
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.frontend import bias_of, matrix_orders
from matgate.mlir.frontends.onnx_ops import Attribute, OnnxOps

_SIDES = ("lhs", "rhs")


def convolution(writer: OnnxOps, idiom: Idiom) -> Tensor:
    element, dims = idiom.result.element, idiom.attributes["result_dims"]
    attributes = _window_attributes(writer, idiom)
    start = idiom.operands.get("start")
    if element.is_integer:
        zeros = [_zero_point(writer, idiom, side) for side in _SIDES]
        total = writer.node(
            "ConvInteger", [*writer.convolution_operands(idiom), *zeros], element, dims, **attributes
        )
    else:
        operands = writer.convolution_operands(idiom, element)
        if bias := bias_of(idiom):
            operands.append(writer.value(bias))
            start = None
        total = writer.node("Conv", operands, element, dims, **attributes)
    return writer.combined("add", writer.arranged(total, idiom.result.dims), start)


def _window_attributes(writer: OnnxOps, idiom: Idiom) -> dict[str, Attribute]:
    given = idiom.attributes
    rank = len(given["strides"])
    kernel = [idiom.operands["rhs"].sizes[dim] for dim in given["filter_dims"][2:]]
    pads = [pair[side] for side in (0, 1) for pair in given["padding"]]
    is_automatic = given["is_same"] and not writer.is_explicit
    return writer.optional(
        auto_pad=("SAME_UPPER" if is_automatic else "NOTSET", "NOTSET"),
        dilations=(given["dilations"], [1] * rank),
        group=(given["groups"], 1),
        kernel_shape=(kernel, kernel),
        pads=(pads, pads if is_automatic else [0] * 2 * rank),
        strides=(given["strides"], [1] * rank),
    )


def _zero_point(writer: OnnxOps, idiom: Idiom, side: str) -> Tensor | None:
    if zero := idiom.operands.get(f"{side}_zero"):
        return writer.value(zero)
    return writer.constant(0, idiom.operands[side].element) if writer.is_explicit else None


def _byte_product(writer: OnnxOps, idiom: Idiom) -> Contraction | None:
    """The idiom's step, if it is one that MatMulInteger can say."""
    step = writer.graph.producers[idiom.result.name]
    assert isinstance(step, Contraction)
    has_its_types = (
        is_of_bytes(*(idiom.operands[side].element for side in _SIDES)) and step.result.element is I32
    )
    has_groups = any(dim not in step.loops for tensor in idiom.operands.values() for dim in tensor.dims)
    return step if has_its_types and is_matrix_product(step) and not has_groups else None


def _per_line(writer: OnnxOps, parameter: Tensor, order: Dims) -> Tensor:
    """A scale or a zero point, as the matrix ops take them."""
    return writer.aligned(parameter, order) if parameter.dims else parameter


def integer_product(writer: OnnxOps, idiom: Idiom) -> Tensor | None:
    step = _byte_product(writer, idiom)
    if not step:
        return None
    lhs, rhs, dims = writer.as_matrices(step, *(writer.value(idiom.operands[side]) for side in _SIDES))
    zeros = [_zero_point(writer, idiom, side) for side in _SIDES]
    aligned = [
        zero and _per_line(writer, zero, order)
        for zero, order in zip(zeros, matrix_orders(step), strict=True)
    ]
    total = writer.node("MatMulInteger", [lhs, rhs, *aligned], I32, dims)
    return writer.combined("add", writer.arranged(total, step.result.dims), writer.start_of(step))


def dequantize(writer: OnnxOps, idiom: Idiom) -> Tensor | None:
    source, scale, zero = idiom.operands["source"], idiom.operands["scale"], idiom.operands.get("zero")
    groups = idiom.attributes.get("groups")
    is_blocked = bool(groups and groups.outer in scale.dims)
    has_one_axis = len(scale.dims) <= 1 or is_blocked
    if (
        not is_of_bytes(source.element)
        or scale.element.bits > 32
        or not has_one_axis
        or (zero and zero.dims != scale.dims)
    ):
        return None
    axis, block = source.dims.index(scale.dims[0]) if scale.dims and not is_blocked else 1, 0
    if groups and is_blocked:
        axis = source.dims.index(groups.whole)
        block = writer.static_size(groups.inner) or 0
    inputs = [writer.value(tensor) for tensor in (source, scale, zero) if tensor]
    if not zero and writer.is_explicit and not scale.dynamic:
        inputs.append(writer.constant(0, source.element, scale.dims))
    attributes = writer.optional(axis=(axis, 1), block_size=(block, 0))
    return writer.node("DequantizeLinear", inputs, scale.element, source.dims, **attributes)


def quantize(writer: OnnxOps, idiom: Idiom) -> Tensor:
    rescale = writer.graph.idioms_of(idiom.operands["source"]).get("rescale")
    if rescale and (fused := _quantized_product(writer, rescale, idiom)):
        return fused
    inputs = [writer.value(idiom.operands[role]) for role in ("source", "scale", "zero")]
    attributes = writer.optional(axis=(1, 1), saturate=(1, 1))
    return writer.node("QuantizeLinear", inputs, idiom.result.element, idiom.result.dims, **attributes)


def _quantized_product(writer: OnnxOps, rescale: Idiom, output: Idiom) -> Tensor | None:
    """QLinearConv or QLinearMatMul. They take a scale and a zero point of one shape for each tensor."""
    product = next(iter(writer.graph.idioms_of(rescale.operands["sum"]).values()))
    scales = [rescale.operands.get(f"{side}_scale") for side in _SIDES]
    zeros = [product.operands.get(f"{side}_zero") for side in _SIDES]
    for scale, zero in zip(scales, zeros, strict=True):
        if not scale or (zero.dims != scale.dims if zero else scale.dynamic):
            return None

    def parameters(side: int) -> list[Tensor]:
        scale, zero = scales[side], zeros[side]
        assert scale
        element = product.operands[_SIDES[side]].element
        return [writer.value(scale), writer.value(zero) if zero else writer.constant(0, element, scale.dims)]

    element = output.result.element
    last = [writer.value(output.operands[role]) for role in ("scale", "zero")]
    if product.name == "convolution":
        bias = bias_of(product)
        if "start" in product.operands and not bias:
            return None
        image, weights = writer.convolution_operands(product)
        inputs = [image, *parameters(0), weights, *parameters(1), *last, writer.value(bias) if bias else None]
        attributes = _window_attributes(writer, product)
        result = writer.node("QLinearConv", inputs, element, product.attributes["result_dims"], **attributes)
        return writer.arranged(result, output.result.dims)
    step = _byte_product(writer, product)
    if not step or step.start:
        return None
    *matrices, dims = writer.as_matrices(step, *(writer.value(product.operands[side]) for side in _SIDES))
    inputs = []
    for side, order in enumerate(matrix_orders(step)):
        inputs += [matrices[side], *(_per_line(writer, each, order) for each in parameters(side))]
    return writer.arranged(writer.node("QLinearMatMul", [*inputs, *last], element, dims), output.result.dims)
