"""A node is rewritten into others: for a recent opset, or into the function that ONNX defines it by."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from matgate.models.reference.trace import Value
from matgate.oracle.numbers import dtype

# The evaluator is wrong for several ops of older opsets, such as BatchNormalization and Softmax.
OPSET = 21


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def data_type_of(value: Value) -> int:
    """Gives the declared type, and not that of the array."""
    return helper.np_dtype_to_tensor_dtype(dtype(value.element) if value.element else value.array.dtype)


def model_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, onnx.TypeProto],
    outputs: Sequence[str],
    opsets: Mapping[str, int],
) -> onnx.ModelProto:
    graph = helper.make_graph(
        nodes,
        "node",
        [helper.make_value_info(name, kind) for name, kind in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
    )
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def in_recent_opset(
    node: onnx.NodeProto, inputs: Mapping[str, Value], opset: int
) -> list[onnx.NodeProto] | None:
    """Gives nodes of `OPSET` that do the same, or None if ONNX cannot convert this one."""
    types = {name: _type_of(value) for name, value in inputs.items()}
    try:
        if onnx.defs.get_schema(node.op_type, OPSET).since_version <= opset and node.op_type != "Upsample":
            return [node]
        converted = version_converter.convert_version(
            model_of([node], types, node.output, {"": opset}), OPSET
        )
    except Exception:  # The converter raises what its C++ adapters throw.
        return None
    constants = [
        helper.make_node("Constant", [], [each.name], value=each) for each in converted.graph.initializer
    ]
    return [*constants, *converted.graph.node]


def function_of(
    node: onnx.NodeProto, inputs: Sequence[Value | None], opset: int
) -> onnx.FunctionProto | None:
    """Gives the nodes that ONNX defines this one by, with its attributes filled in. Most ops have none."""
    if node.domain not in ("", "ai.onnx") or not onnx.defs.has(node.op_type, opset):
        return None
    schema: Any = onnx.defs.get_schema(node.op_type, opset)
    if schema.has_context_dependent_function:
        version = _nearest(schema.context_dependent_function_opset_versions, opset)
        types = [(_type_of(each) if each else onnx.TypeProto()).SerializeToString() for each in inputs]
        body = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), types
        )
    elif schema.has_function:
        body = schema.get_function_with_opset_version(_nearest(schema.function_opset_versions, opset))
    else:
        return None
    function = onnx.FunctionProto.FromString(body)
    values = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
    values |= {attribute.name: attribute for attribute in node.attribute}
    for inner in function.node:
        _fill_in_attributes(inner, values)
    return function if function.node else None


def constant_of(node: onnx.NodeProto) -> onnx.TensorProto:
    [(name, value)] = attributes_of(node).items()
    if isinstance(value, onnx.TensorProto):
        return value
    return numpy_helper.from_array(np.array(value, np.float32 if "float" in name else np.int64))


def _nearest(versions: Sequence[int], opset: int) -> int:
    return max((version for version in versions if version <= opset), default=min(versions))


def _type_of(value: Value) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(data_type_of(value), value.array.shape)


def _fill_in_attributes(node: onnx.NodeProto, values: Mapping[str, onnx.AttributeProto]) -> None:
    for attribute in list(node.attribute):
        if attribute.ref_attr_name in values:
            name = attribute.name
            attribute.CopyFrom(values[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            node.attribute.remove(attribute)
