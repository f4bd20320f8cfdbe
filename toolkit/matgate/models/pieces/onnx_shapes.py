"""The types of an ONNX model's values for one call, and those values that are only sizes or constants."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

_MOST_FOLDED = 64  # Elements.


def static_shape(kind: onnx.TypeProto | None) -> list[int] | None:
    if kind is None or not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return [dim.dim_value for dim in dims] if all(dim.HasField("dim_value") for dim in dims) else None


class Shapes:
    """ONNX's own inference stops at the first size that is computed, so this evaluates those on the way."""

    def __init__(self, model: onnx.ModelProto, input_shapes: Mapping[str, Sequence[int]]) -> None:
        graph = model.graph
        self._model = model
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self.types = {each.name: each.type for each in (*graph.value_info, *graph.input, *graph.output)}
        self.constants: dict[str, onnx.TensorProto] = {}
        for name, shape in input_shapes.items():
            self.types[name] = helper.make_tensor_type_proto(self.types[name].tensor_type.elem_type, shape)
        for initializer in graph.initializer:
            self._add_constant(initializer.name, initializer)
        for node in graph.node:
            # Whatever an op raises, its results just stay unknown.
            with suppress(Exception):
                self._follow(node)

    def _add_constant(self, name: str, tensor: onnx.TensorProto) -> None:
        self.constants[name] = tensor
        self.types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)

    def _follow(self, node: onnx.NodeProto) -> None:
        names = list(filter(None, node.input))
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            self._add_constant(node.output[0], node.attribute[0].t)
            return
        if node.op_type == "Identity" and names[0] in self.constants:  # Exporters share equal weights so.
            self._add_constant(node.output[0], self.constants[names[0]])
            return
        small = {
            name: self.constants[name] for name in names if name in self.constants and self._is_small(name)
        }
        schema = onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain)
        types = {name: self.types[name] for name in names}
        opsets = list(self._model.opset_import)
        self.types |= onnx.shape_inference.infer_node_outputs(
            schema, node, types, small, opset_imports=opsets
        )
        if node.op_type in ("Shape", "Size") and (shape := static_shape(types[names[0]])) is not None:
            self._fold(node, {names[0]: np.broadcast_to(0, shape)})
        elif len(small) == len(set(names)) and all(map(self._is_small, node.output)):
            self._fold(node, {name: numpy_helper.to_array(tensor) for name, tensor in small.items()})

    def _is_small(self, name: str) -> bool:
        shape = static_shape(self.types.get(name))
        return shape is not None and math.prod(shape) <= _MOST_FOLDED

    def _fold(self, node: onnx.NodeProto, feeds: dict[str, np.ndarray]) -> None:
        inputs, outputs = (
            list(map(helper.make_empty_tensor_value_info, names)) for names in (feeds, node.output)
        )
        graph = helper.make_graph([node], "fold", inputs, outputs)
        values = ReferenceEvaluator(graph, opsets=self._opsets).run(None, feeds)
        for name, value in zip(node.output, values, strict=True):
            self._add_constant(name, numpy_helper.from_array(np.asarray(value)))
