"""Functions that models apply, each as its steps and as an idiom."""

import math

from matgate.graphs.building import GraphBuilder
from matgate.graphs.elements import Element
from matgate.graphs.scalars import Constant, Position, Read, Scalar, apply, cast
from matgate.graphs.tensor import Tensor


def relu_of(value: Scalar) -> Scalar:
    return apply("maximum", value, Constant(0, value.element, name="floor"))


def tril_of(value: Scalar, rows: str, columns: str) -> Scalar:
    above = apply("greater", Position(columns, name="column"), Position(rows, name="row"), name="above")
    return apply("select", above, Constant(0, value.element, name="masked"), value)


def relu(builder: GraphBuilder, source: Tensor) -> Tensor:
    return builder.idiom("relu", builder.map("relu", relu_of(Read(source))), {"source": source})


def tril(builder: GraphBuilder, source: Tensor) -> Tensor:
    masked = builder.map("tril", tril_of(Read(source), *source.dims[-2:]))
    return builder.idiom("tril", masked, {"source": source})


def gelu(builder: GraphBuilder, source: Tensor) -> Tensor:
    value, element = Read(source), source.element
    curve = apply("erf", apply("multiply", value, Constant(math.sqrt(0.5), element)))
    share = apply("multiply", apply("add", curve, Constant(1, element)), Constant(0.5, element))
    return builder.idiom("gelu", builder.map("gelu", apply("multiply", value, share)), {"source": source})


def silu(builder: GraphBuilder, source: Tensor) -> Tensor:
    value = Read(source)
    divisor = apply("add", apply("exp", apply("negate", value)), Constant(1, source.element))
    return builder.idiom("silu", builder.map("silu", apply("divide", value, divisor)), {"source": source})


def softmax(builder: GraphBuilder, source: Tensor, dim: str) -> Tensor:
    largest = builder.reduce("largest", "maximum", source, dim)
    powers = builder.map("powers", apply("exp", apply("subtract", Read(source), Read(largest))))
    total = builder.reduce("total", "add", powers, dim)
    shares = builder.map("softmax", apply("divide", Read(powers), Read(total)))
    return builder.idiom("softmax", shares, {"source": source}, axis=source.dims.index(dim))


def converted(builder: GraphBuilder, source: Tensor, element: Element) -> Tensor:
    return source if source.element is element else builder.map("cast", cast(Read(source), element))


def centred_of(source: Tensor, zero: Tensor | None, element: Element) -> Scalar:
    """A quantised value less its zero point."""
    value = cast(Read(source), element)
    return apply("subtract", value, cast(Read(zero), element)) if zero else value


def dequantized_of(source: Tensor, scale: Tensor, zero: Tensor | None) -> Scalar:
    return apply("multiply", centred_of(source, zero, scale.element), Read(scale))


def dequantize(builder: GraphBuilder, source: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    values = builder.map("dequantized", dequantized_of(source, scale, zero))
    return builder.idiom("dequantize", values, {"source": source, "scale": scale, "zero": zero})


def quantize(builder: GraphBuilder, source: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """Ties go to even, and values beyond the zero point's type saturate."""
    element = source.element
    lowest, highest = zero.element.integer_limits
    steps = apply("round", apply("divide", Read(source), Read(scale)))
    shifted = apply("add", steps, cast(Read(zero), element))
    above_lowest = apply("maximum", shifted, Constant(lowest, element))
    within = apply("minimum", above_lowest, Constant(highest, element))
    values = builder.map("quantized", cast(within, zero.element))
    return builder.idiom("quantize", values, {"source": source, "scale": scale, "zero": zero})
