"""A graph in ONNX: its rearrangements, and the idioms that it has ops for."""

from typing import ClassVar

from matgate.graphs.elements import I64
from matgate.graphs.steps import Idiom, Rearrangement
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends import onnx_quantized
from matgate.mlir.frontends.frontend import attention_operands, slice_bounds
from matgate.mlir.frontends.onnx_ops import Attribute, OnnxOps
from matgate.mlir.writer import IdiomWriters, RearrangementWriters


def _moved(
    writer: OnnxOps, op: str, step: Rearrangement, *more: Tensor | None, **attributes: Attribute
) -> Tensor:
    inputs = [*map(writer.value, step.inputs), *more]
    return writer.node(op, inputs, step.result.element, step.result.dims, **attributes)


def _sliced(writer: OnnxOps, step: Rearrangement, axis: int, start: int, stop: int, stride: int) -> Tensor:
    numbers = [start, stop, axis, stride] if stride != 1 or writer.is_explicit else [start, stop, axis]
    return _moved(writer, "Slice", step, *(writer.vector([number]) for number in numbers))


def _pad(writer: OnnxOps, step: Rearrangement) -> Tensor:
    pads = writer.vector([pair[side] for side in (0, 1) for pair in step.parameters["widths"]])
    fill = writer.constant(0, step.result.element) if writer.is_explicit else None
    return _moved(writer, "Pad", step, pads, fill, **writer.optional(mode=("constant", "constant")))


def _reshape(writer: OnnxOps, step: Rearrangement) -> Tensor:
    return _moved(
        writer, "Reshape", step, writer.shape(step.result.dims), **writer.optional(allowzero=(0, 0))
    )


def _gather(writer: OnnxOps, step: Rearrangement) -> Tensor:
    return _moved(writer, "Gather", step, **writer.optional(axis=(step.parameters["axis"], 0)))


def _applied(writer: OnnxOps, op: str, idiom: Idiom, *more: Tensor | None, **attributes: Attribute) -> Tensor:
    inputs = [writer.value(idiom.operands["source"]), *more]
    return writer.node(op, inputs, idiom.result.element, idiom.result.dims, **attributes)


def _relu(writer: OnnxOps, idiom: Idiom) -> Tensor | None:
    return None if idiom.result.element.kind == "unsigned" else _applied(writer, "Relu", idiom)


def _silu(writer: OnnxOps, idiom: Idiom) -> Tensor:
    """As exporters write it."""
    return _applied(writer, "Mul", idiom, _applied(writer, "Sigmoid", idiom))


def _softmax(writer: OnnxOps, idiom: Idiom) -> Tensor:
    last = len(idiom.result.dims) - 1
    return _applied(writer, "Softmax", idiom, **writer.optional(axis=(idiom.attributes["axis"], last)))


def _tril(writer: OnnxOps, idiom: Idiom) -> Tensor:
    return _applied(writer, "Trilu", idiom, writer.constant(0, I64) if writer.is_explicit else None, upper=0)


def _attention(writer: OnnxOps, idiom: Idiom) -> Tensor:
    scale = idiom.attributes["scale"]
    attributes = writer.optional(
        is_causal=(idiom.attributes["is_causal"], 0),
        scale=(scale, scale if idiom.attributes["has_usual_scale"] else 0),
    )
    result = writer.node(
        "Attention", attention_operands(writer, idiom), idiom.result.element, tuple("bhlv"), **attributes
    )
    return writer.arranged(result, idiom.result.dims)


class OnnxWriter(OnnxOps):
    rearrangements: ClassVar[RearrangementWriters] = {
        "slice": lambda writer, step: _sliced(writer, step, *slice_bounds(step)),
        "reverse": lambda writer, step: _sliced(writer, step, step.parameters["axis"], -1, 1 - 2**63, -1),
        "pad": _pad,
        "concat": lambda writer, step: _moved(writer, "Concat", step, axis=step.parameters["axis"]),
        "reshape": _reshape,
        "gather": _gather,
    }
    idioms: ClassVar[IdiomWriters] = {
        "relu": _relu,
        "gelu": lambda writer, idiom: _applied(
            writer, "Gelu", idiom, **writer.optional(approximate=("none", "none"))
        ),
        "silu": _silu,
        "softmax": _softmax,
        "tril": _tril,
        "attention": _attention,
        "convolution": onnx_quantized.convolution,
        "integer_product": onnx_quantized.integer_product,
        "dequantize": onnx_quantized.dequantize,
        "quantize": onnx_quantized.quantize,
    }
