"""A graph in StableHLO: its rearrangements, and its convolution."""

from typing import ClassVar

from matgate.graphs.steps import Dims, Idiom, Rearrangement
from matgate.graphs.tensor import Tensor
from matgate.mlir.frontends.stablehlo_ops import StablehloOps, array
from matgate.mlir.writer import IdiomWriters, RearrangementWriters, listed


def _moved(writer: StablehloOps, op: str, step: Rearrangement, *more: Tensor, **attributes: str) -> Tensor:
    inputs = [*map(writer.value, step.inputs), *more]
    return writer.op(op, inputs, step.result.element, step.result.dims, **attributes)


def _slice(writer: StablehloOps, step: Rearrangement) -> Tensor:
    starts, strides = step.parameters["starts"], step.parameters["strides"]
    limits: list[Tensor | int] = []
    for size, start, stride in zip(writer.sizes(step.result.dims), starts, strides, strict=True):
        beyond_last = start + 1 - stride
        if isinstance(size, int):
            limits.append(size * stride + beyond_last)
        else:
            limits.append(
                writer.compute_size("add", writer.compute_size("multiply", size, stride), beyond_last)
            )
    if not writer.is_static(step.result.dims):
        return _moved(
            writer,
            "real_dynamic_slice",
            step,
            writer.vector(starts),
            writer.joined(limits),
            writer.vector(strides),
        )
    return _moved(
        writer,
        "slice",
        step,
        start_indices=array(starts),
        limit_indices=array(limits),
        strides=array(strides),
    )


def _pad(writer: StablehloOps, step: Rearrangement) -> Tensor:
    low, high = zip(*step.parameters["widths"], strict=True)
    attributes = {
        "edge_padding_low": array(low),
        "edge_padding_high": array(high),
        "interior_padding": array([0] * len(low)),
    }
    return _moved(writer, "pad", step, writer.constant(0, step.result.element), **attributes)


def _reshape(writer: StablehloOps, step: Rearrangement) -> Tensor:
    if writer.is_static(step.result.dims):
        return _moved(writer, "reshape", step)
    return _moved(writer, "dynamic_reshape", step, writer.shape(step.result.dims))


def _gather(writer: StablehloOps, step: Rearrangement) -> Tensor:
    axis, dims = step.parameters["axis"], step.result.dims
    others = [each for each in range(len(dims)) if each != axis]
    numbers = f"offset_dims = {others}, collapsed_slice_dims = [{axis}], start_index_map = [{axis}]"
    attributes = {"dimension_numbers": f"#stablehlo.gather<{numbers}, index_vector_dim = 1>"}
    if writer.is_explicit:
        attributes["indices_are_sorted"] = "false"
    sizes = writer.sizes((*dims[:axis], "one", *dims[axis + 1 :]))
    if all(isinstance(size, int) for size in sizes):
        return _moved(writer, "gather", step, slice_sizes=array(sizes), **attributes)
    return _moved(writer, "dynamic_gather", step, writer.joined(sizes), **attributes)


def _layout(dims: Dims, order: Dims, first: str, second: str) -> str:
    """`order` has the two dimensions that these letters stand for, and then the spatial ones."""
    symbols = [first, second, *range(len(order) - 2)]
    return f"[{listed(symbols[order.index(dim)] for dim in dims)}]"


def _convolution(writer: StablehloOps, idiom: Idiom) -> Tensor:
    given, result = idiom.attributes, idiom.result

    def centred(side: str) -> Tensor:
        """By the specification, a convolution's operands have the type of its result."""
        operand = writer.cast(writer.value(idiom.operands[side]), result.element)
        return writer.combined("subtract", operand, idiom.operands.get(f"{side}_zero"))

    image, weights = centred("lhs"), centred("rhs")
    layouts = [
        _layout(image.dims, given["image_dims"], "b", "f"),
        _layout(weights.dims, given["filter_dims"], "o", "i"),
        _layout(result.dims, given["result_dims"], "b", "f"),
    ]
    rank = len(given["strides"])
    widths = list(map(list, given["padding"]))
    # Each with whether it differs from its default.
    optional = {
        "window_strides": (array(given["strides"]), max(given["strides"]) > 1),
        "padding": (f"dense<{widths}> : tensor<{rank}x2xi64>", any(map(any, widths))),
        "lhs_dilation": (array([1] * rank), False),
        "rhs_dilation": (array(given["dilations"]), max(given["dilations"]) > 1),
        "window_reversal": (array(["false"] * rank, "i1"), False),
    }
    attributes = {
        "dimension_numbers": "#stablehlo.conv<{}x{}->{}>".format(*layouts),
        "feature_group_count": f"{given['groups']} : i64",
        "batch_group_count": "1 : i64",
        **{name: text for name, (text, differs) in optional.items() if differs or writer.is_explicit},
        **writer.precision,
    }
    total = writer.op("convolution", [image, weights], result.element, result.dims, **attributes)
    return writer.combined("add", total, idiom.operands.get("start"))


class StablehloWriter(StablehloOps):
    rearrangements: ClassVar[RearrangementWriters] = {
        "slice": _slice,
        "reverse": lambda writer, step: _moved(
            writer, "reverse", step, dimensions=array([step.parameters["axis"]])
        ),
        "pad": _pad,
        "concat": lambda writer, step: _moved(
            writer, "concatenate", step, dimension=f"{step.parameters['axis']} : i64"
        ),
        "reshape": _reshape,
        "gather": _gather,
    }
    idioms: ClassVar[IdiomWriters] = {"convolution": _convolution}
