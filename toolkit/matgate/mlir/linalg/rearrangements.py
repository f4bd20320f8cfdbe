"""Rearrangements, as IREE's frontends lower them."""

from matgate.graphs.steps import Rearrangement
from matgate.graphs.tensor import Tensor
from matgate.mlir.linalg.base import LinalgBase
from matgate.mlir.linalg.scalars import Body, constant
from matgate.mlir.linalg.tensors import indexing_maps, tensor_type
from matgate.mlir.writer import RearrangementWriters, listed


def _source(writer: LinalgBase, step: Rearrangement) -> tuple[str, str]:
    """Its name, and the types of it and of the result, with a gap for the word between them."""
    source = writer.value(step.inputs[0])
    return f"%{source.name}", f"{tensor_type(source)} {{}} {tensor_type(step.result)}"


def _slice(writer: LinalgBase, step: Rearrangement) -> Tensor:
    source, types = _source(writer, step)
    lists = step.parameters["starts"], writer.sizes(step.result), step.parameters["strides"]
    place = " ".join(f"[{listed(numbers)}]" for numbers in lists)
    return writer.result(step.result, f"tensor.extract_slice {source}{place} : {types.format('to')}")


def _pad(writer: LinalgBase, step: Rearrangement) -> Tensor:
    source, types = _source(writer, step)
    element = step.result.element
    if step.inputs[1:]:
        fill = writer.scalar(step.inputs[1])
    else:
        fill = writer.define(writer.unique("zero"), constant(0, element))
    low, high = zip(*step.parameters["widths"], strict=True)
    indices = listed(f"%at_{axis}: index" for axis in range(len(low)))
    writer.define(step.result.name, f"tensor.pad {source} low[{listed(low)}] high[{listed(high)}] {{")
    writer.lines += [
        f"^bb0({indices}):",
        f"  tensor.yield {fill} : {element.mlir}",
        f"}} : {types.format('to')}",
    ]
    return step.result


def _concat(writer: LinalgBase, step: Rearrangement) -> Tensor:
    names = listed(f"%{writer.value(source).name}" for source in step.inputs)
    types = f"({listed(map(tensor_type, step.inputs))}) -> {tensor_type(step.result)}"
    return writer.result(step.result, f"tensor.concat dim({step.parameters['axis']}) {names} : {types}")


def _reshape(writer: LinalgBase, step: Rearrangement) -> Tensor:
    source, types = _source(writer, step)
    axis = step.parameters["axis"]
    ranks = len(step.inputs[0].dims), len(step.result.dims)
    groups = [[each] for each in range(max(ranks))]
    groups[axis] += groups.pop(axis + 1)
    if ranks[0] > ranks[1]:
        return writer.result(step.result, f"tensor.collapse_shape {source} {groups} : {types.format('into')}")
    shape = f"output_shape [{listed(writer.sizes(step.result))}]"
    return writer.result(
        step.result, f"tensor.expand_shape {source} {groups} {shape} : {types.format('into')}"
    )


def _reverse(writer: LinalgBase, step: Rearrangement) -> Tensor:
    source, axis = writer.value(step.inputs[0]), step.parameters["axis"]
    dim = source.dims[axis]
    is_dynamic = dim in source.dynamic
    last = (
        writer.compute_size("add", writer.size(dim), -1)
        if is_dynamic
        else writer.index(source.shape[axis] - 1)
    )
    body = Body()
    indices = _positions(body, step)
    indices[axis] = body.define("mirrored", f"arith.subi {last}, {indices[axis]} : index")
    return _looked_up(writer, step, [], body, indices)


def _gather(writer: LinalgBase, step: Rearrangement) -> Tensor:
    _, chosen = map(writer.value, step.inputs)
    body = Body()
    indices = _positions(body, step)
    cast = f"arith.index_cast %{chosen.name}_value : {chosen.element.mlir} to index"
    indices[step.parameters["axis"]] = body.define("chosen", cast)
    return _looked_up(writer, step, [chosen], body, indices)


def _positions(body: Body, step: Rearrangement) -> list[str]:
    return [
        body.define(f"at_{axis}", f"linalg.index {axis} : index") for axis in range(len(step.result.dims))
    ]


def _looked_up(
    writer: LinalgBase, step: Rearrangement, ins: list[Tensor], body: Body, indices: list[str]
) -> Tensor:
    source = step.inputs[0]
    found = body.define("found", f"tensor.extract %{source.name}[{listed(indices)}] : {tensor_type(source)}")
    out = writer.empty(step.result)
    maps = indexing_maps(out.dims, [*ins, out])
    return writer.generic(step.result, out.dims, maps, ins, out, body.finish(found, out.element))


REARRANGEMENT_WRITERS: RearrangementWriters = {
    "slice": _slice,
    "pad": _pad,
    "concat": _concat,
    "reshape": _reshape,
    "reverse": _reverse,
    "gather": _gather,
}
