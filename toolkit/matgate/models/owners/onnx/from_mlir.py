"""This module makes an ONNX model of a function that holds ONNX ops in MLIR, as IREE's importer writes it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from matgate.graphs.elements import F32
from matgate.models.reading.attributes import constant_values, integers, parse_numbers
from matgate.models.reading.syntax import Block, Module, Op, split_list, unquoted
from matgate.models.reference.trace import NoReference

_PREFIX = "torch.onnx."
# The importer writes an op's subgraphs in the order of their names.
_SUBGRAPHS = {"If": ("else_branch", "then_branch"), "Loop": ("body",), "Scan": ("body",)}


def model_from_mlir(module: Module, function: Op) -> onnx.ModelProto:
    """Raises `NoReference` and `Unreadable`."""
    if "torch.onnx_meta.opset_version" not in function.attributes:
        raise NoReference("its function does not say which opset it is in")
    opsets = {"": integers(function.attributes["torch.onnx_meta.opset_version"])[0]}
    for entry in split_list(function.attributes.get("torch.onnx_meta.opset_versions", "{}")[1:-1]):
        domain, _, version = entry.partition(" = ")
        opsets[unquoted(domain)] = integers(version)[0]
    omitted = {op.results[0] for op in function.walk() if op.name == "torch.constant.none"}
    graph = _graph_of(function.body, module, omitted, opsets)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(*each) for each in opsets.items()])


def _graph_of(block: Block, module: Module, omitted: set[str], opsets: dict[str, int]) -> onnx.GraphProto:
    *ops, end = block.ops
    nodes = [_node_of(op, module, omitted, opsets) for op in ops if op.name != "torch.constant.none"]
    return helper.make_graph(nodes, "graph", _untyped(block.arguments), _untyped(end.operands))


def _node_of(op: Op, module: Module, omitted: set[str], opsets: dict[str, int]) -> onnx.NodeProto:
    if op.name == "torch.vtensor.literal":
        return helper.make_node("Constant", [], op.results, value=_value_of(op.attributes["value"], module))
    name = unquoted(op.attributes.get("name", ""))
    if op.name != "torch.operator" or not name.startswith("onnx."):
        raise NoReference(f"there is no reference for {op.place} among ONNX ops")
    op_type = name.removeprefix("onnx.")
    attributes = {
        key.removeprefix(_PREFIX): _value_of(text, module)
        for key, text in op.attributes.items()
        if key.startswith(_PREFIX)
    }
    for key, [block] in zip(_SUBGRAPHS.get(op_type, ()), op.regions, strict=True):
        attributes[key] = _graph_of(block, module, omitted, opsets)
    inputs = ["" if each in omitted else each for each in op.operands]
    outputs = [
        "" if kind == "!torch.none" else each for each, kind in zip(op.results, op.result_types, strict=True)
    ]
    # The importer drops an op's domain, and only Microsoft's has ops that IREE takes.
    domain = "" if onnx.defs.has(op_type) or "com.microsoft" not in opsets else "com.microsoft"
    attributes = {key: value for key, value in attributes.items() if not isinstance(value, list) or value}
    return helper.make_node(op_type, inputs, outputs, name=f"at line {op.line}", domain=domain, **attributes)


def _value_of(text: str, module: Module) -> Any:
    if text.startswith("["):
        return [_value_of(item, module) for item in split_list(text[1:-1])]
    if text.startswith('"'):
        return unquoted(text)
    if text.startswith("dense"):
        element, values = constant_values(text, module.resources)
        if element.is_sub_byte:
            raise NoReference(f"there is no reference for a constant of {element.name}")
        return numpy_helper.from_array(np.array(values))
    number, _, kind = text.partition(" : ")
    is_float = kind.startswith("f") or (not kind and "." in number)
    return parse_numbers([number], F32).item() if is_float else int(number)


def _untyped(names: Iterable[str]) -> list[onnx.ValueInfoProto]:
    return [onnx.ValueInfoProto(name=name) for name in names]
