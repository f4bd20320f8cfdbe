"""Functions that models apply, each as its steps and as an idiom."""

import math
from collections.abc import Callable

from matgate.graphs.building import GraphBuilder
from matgate.graphs.elements import BOOLEAN, F32, Element
from matgate.graphs.scalars import Constant, Position, Read, Scalar, apply, cast
from matgate.graphs.steps import Dims
from matgate.graphs.tensor import Tensor


def relu_of(value: Scalar) -> Scalar:
    return apply("maximum", value, Constant(0, value.element, name="floor"))


def tril_of(value: Scalar, rows: str, columns: str) -> Scalar:
    above = apply("greater", Position(columns, name="column"), Position(rows, name="row"), name="above")
    return apply("select", above, Constant(0, value.element, name="masked"), value)


def relu(builder: GraphBuilder, source: Tensor) -> Tensor:
    return builder.idiom("relu", builder.map("relu", relu_of(Read(source))), {"source": source})


def tril(builder: GraphBuilder, source: Tensor) -> Tensor:
    lower = builder.map("tril", tril_of(Read(source), *source.dims[-2:]))
    return builder.idiom("tril", lower, {"source": source})


def gelu(builder: GraphBuilder, source: Tensor) -> Tensor:
    value, element = Read(source), source.element
    curve = apply("erf", apply("multiply", value, Constant(math.sqrt(0.5), element)))
    share = apply("multiply", apply("add", curve, Constant(1, element)), Constant(0.5, element))
    return builder.idiom("gelu", builder.map("gelu", apply("multiply", value, share)), {"source": source})


def silu(builder: GraphBuilder, source: Tensor) -> Tensor:
    value = Read(source)
    divisor = apply("add", apply("exp", apply("negate", value)), Constant(1, source.element))
    return builder.idiom("silu", builder.map("silu", apply("divide", value, divisor)), {"source": source})


def softmax(builder: GraphBuilder, source: Tensor, *dims: str) -> Tensor:
    largest = builder.reduce("largest", "maximum", source, *dims)
    powers = builder.map("powers", apply("exp", apply("subtract", Read(source), Read(largest))))
    total = builder.reduce("total", "add", powers, *dims)
    shares = builder.map("softmax", apply("divide", Read(powers), Read(total)))
    return builder.idiom("softmax", shares, {"source": source}, axis=source.dims.index(dims[0]))


def attend(
    builder: GraphBuilder,
    operands: tuple[Tensor, Tensor, Tensor],
    dims: Dims,
    scores_of: Callable[[Scalar], Scalar],
    is_generic: bool = False,
) -> Tensor:
    """`scores_of` scales and masks a product of the query and the key. Scores and sums are f32 or wider."""
    query, key, value = operands
    wide = query.element if query.element.bits > F32.bits else F32
    keys = [dim for dim in key.dims if dim not in query.dims and dim not in dims]
    queries = [dim for dim in dims if dim in query.dims or dim in key.dims]
    products = builder.contract(
        "products", wide, [*queries, *keys], query, key, is_generic=is_generic, is_loose=True
    )
    scores = builder.map("scores", scores_of(Read(products)), products.dims)
    weights = converted(builder, softmax(builder, scores, *keys), value.element)
    return builder.contract("sum", wide, dims, weights, value, is_generic=is_generic)


def masked(score: Scalar, mask: Scalar) -> Scalar:
    if mask.element is BOOLEAN:
        return apply("select", mask, score, Constant(-math.inf, score.element))
    return apply("add", score, cast(mask, score.element))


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


def quantized_of(value: Scalar, scale: Scalar, zero: Scalar, limits: tuple[int, int]) -> Scalar:
    """Still as a float. Ties go to even, and values beyond the limits saturate."""
    element = value.element
    steps = apply("round", apply("divide", value, scale))
    shifted = apply("add", steps, cast(zero, element))
    above_lowest = apply("maximum", shifted, Constant(limits[0], element))
    return apply("minimum", above_lowest, Constant(limits[1], element))


def quantize(builder: GraphBuilder, source: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    whole = quantized_of(Read(source), Read(scale), Read(zero), zero.element.integer_limits)
    values = builder.map("quantized", cast(whole, zero.element))
    return builder.idiom("quantize", values, {"source": source, "scale": scale, "zero": zero})
