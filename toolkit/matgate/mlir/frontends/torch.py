"""A graph in torch: its rearrangements, and the idioms that it has ops for."""

from typing import ClassVar

from matgate.graphs.dialects import is_of_bytes
from matgate.graphs.elements import F32, I32
from matgate.graphs.steps import Contraction, Idiom, Rearrangement
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.frontend import attention_operands, bias_of, slice_bounds
from matgate.mlir.frontends.torch_ops import SCALAR_TYPES, TorchOps
from matgate.mlir.writer import IdiomWriters, RearrangementWriters
from matgate.versions import VersionRange

_HAS_QUANTIZED_OPS = VersionRange.parse(">=3.14")


def _moved(writer: TorchOps, op: str, step: Rearrangement, *arguments: object) -> Tensor:
    return writer.op(
        f"aten.{op}", step.result.element, step.result.dims, writer.value(step.inputs[0]), *arguments
    )


def _from_the_last(widths: list[tuple[int, int]]) -> list[int]:
    return [width for pair in reversed(widths) for width in pair]


def _concat(writer: TorchOps, step: Rearrangement) -> Tensor:
    sources = list(map(writer.value, step.inputs))
    return writer.op("aten.cat", step.result.element, step.result.dims, sources, step.parameters["axis"])


def _reshape(writer: TorchOps, step: Rearrangement) -> Tensor:
    axis, dims = step.parameters["axis"], step.result.dims
    if writer.form != "named":
        return _moved(writer, "reshape", step, writer.shape(dims))
    if len(dims) < len(step.inputs[0].dims):
        return _moved(writer, "flatten.using_ints", step, axis, axis + 1)
    return _moved(writer, "unflatten.int", step, axis, [-1, step.result.shape[axis + 1]])


def _gather(writer: TorchOps, step: Rearrangement) -> Tensor:
    return _moved(writer, "index_select", step, step.parameters["axis"], writer.value(step.inputs[1]))


def _applied(writer: TorchOps, op: str, idiom: Idiom, *arguments: object) -> Tensor:
    return writer.op(
        op, idiom.result.element, idiom.result.dims, writer.value(idiom.operands["source"]), *arguments
    )


def _convolution(writer: TorchOps, idiom: Idiom) -> Tensor:
    given, element = idiom.attributes, idiom.result.element
    image, weights = writer.convolution_operands(idiom, element)
    bias = bias_of(idiom)
    strides, widths = given["strides"], given["padding"]
    op = f"aten.conv{len(strides)}d"
    padding: object = [before for before, _ in widths]
    if given["is_same"] and set(strides) == {1} and not writer.is_explicit:
        op, padding = f"{op}.padding", "same"
    elif any(before != after for before, after in widths):
        image = writer.op(
            "aten.constant_pad_nd", element, given["padded_dims"], image, _from_the_last(widths), 0
        )
        padding = [0] * len(strides)
    arguments = [image, weights, bias and writer.value(bias), strides, padding, given["dilations"]]
    if writer.is_explicit:
        op = "aten.convolution"
        arguments += [False, [0] * len(strides)]
    total = writer.op(op, element, given["result_dims"], *arguments, given["groups"])
    return writer.combined(
        "add", writer.arranged(total, idiom.result.dims), None if bias else idiom.operands.get("start")
    )


def _integer_product(writer: TorchOps, idiom: Idiom) -> Tensor | None:
    step = writer.graph.producers[idiom.result.name]
    assert isinstance(step, Contraction)
    is_of_matrices = list(map(len, step.groups)) == [0, 1, 1, 1]
    if not is_of_matrices or [each.element.name for each in (step.lhs, step.rhs, step.result)] != [
        "i8",
        "i8",
        "i32",
    ]:
        return None
    lhs, rhs, dims = writer.as_matrices(step, writer.value(step.lhs), writer.value(step.rhs))
    total = writer.arranged(writer.op("aten._int_mm", I32, dims, lhs, rhs), step.result.dims)
    return writer.combined("add", total, writer.start_of(step))


def _with_parameters(writer: TorchOps, op: str, idiom: Idiom, axis: list[int], *last: object) -> Tensor:
    """One of the ops that torch's exporter has for quantised values."""
    stored = idiom.result.element if idiom.name == "quantize" else idiom.operands["source"].element
    scale, zero = writer.value(idiom.operands["scale"]), idiom.operands.get("zero")
    wide_zero = writer.cast(writer.value(zero), I32) if zero else None if axis else writer.constant(0, I32)
    arguments = [scale, wide_zero, *axis, *stored.integer_limits, SCALAR_TYPES[stored.name], *last]
    return _applied(writer, f"quantized_decomposed.{op}", idiom, *arguments)


def _dequantize(writer: TorchOps, idiom: Idiom) -> Tensor | None:
    source, scale, zero = idiom.operands["source"], idiom.operands["scale"], idiom.operands.get("zero")
    has_its_types = is_of_bytes(source.element) and scale.element is F32
    has_one_axis = (
        len(scale.dims) <= 1 and set(scale.dims) <= set(source.dims) and (not zero or zero.dims == scale.dims)
    )
    if writer.version not in _HAS_QUANTIZED_OPS or not has_its_types or not has_one_axis:
        return None
    op = "dequantize_per_channel" if scale.dims else "dequantize_per_tensor.tensor"
    result_type = SCALAR_TYPES["f32"] if writer.is_explicit else None
    return _with_parameters(writer, op, idiom, list(map(source.dims.index, scale.dims)), result_type)


def _quantize(writer: TorchOps, idiom: Idiom) -> Tensor | None:
    if writer.version not in _HAS_QUANTIZED_OPS:
        return None
    return _with_parameters(writer, "quantize_per_tensor.tensor", idiom, [])


def _attention(writer: TorchOps, idiom: Idiom) -> Tensor:
    given = idiom.attributes
    scale = None if given["has_usual_scale"] and not writer.is_explicit else given["scale"]
    arguments = [
        *attention_operands(writer, idiom),
        0.0,
        given["is_causal"],
        scale,
        given["key_heads"] != "h",
    ]
    result = writer.op("aten.scaled_dot_product_attention", idiom.result.element, tuple("bhlv"), *arguments)
    return writer.arranged(result, idiom.result.dims)


class TorchWriter(TorchOps):
    rearrangements: ClassVar[RearrangementWriters] = {
        "slice": lambda writer, step: _moved(writer, "slice.Tensor", step, *slice_bounds(step)),
        "reverse": lambda writer, step: _moved(writer, "flip", step, [step.parameters["axis"]]),
        "pad": lambda writer, step: _moved(
            writer, "constant_pad_nd", step, _from_the_last(step.parameters["widths"]), 0
        ),
        "concat": _concat,
        "reshape": _reshape,
        "gather": _gather,
    }
    idioms: ClassVar[IdiomWriters] = {
        "relu": lambda writer, idiom: _applied(writer, "aten.relu", idiom),
        "gelu": lambda writer, idiom: _applied(writer, "aten.gelu", idiom, "none"),
        "silu": lambda writer, idiom: _applied(writer, "aten.silu", idiom),
        "softmax": lambda writer, idiom: _applied(
            writer, "aten.softmax.int", idiom, idiom.attributes["axis"], None
        ),
        "tril": lambda writer, idiom: _applied(writer, "aten.tril", idiom, 0),
        "attention": _attention,
        "convolution": _convolution,
        "integer_product": _integer_product,
        "dequantize": _dequantize,
        "quantize": _quantize,
    }
