"""An ONNX model as a network."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, inliner, numpy_helper

from matgate.models.owners.onnx.loading import inputs_of
from matgate.models.pieces.network import (
    Carving,
    Network,
    NetworkNode,
    Role,
    Uncarvable,
    is_weight,
    resized_shape,
)
from matgate.models.pieces.onnx_shapes import Shapes, static_shape

_ROLES: dict[Role, str] = {
    "product": """
        MatMul Gemm Einsum MatMulInteger QLinearMatMul MatMulNBits FusedMatMul Conv ConvTranspose ConvInteger
        QLinearConv DeformConv Attention MultiHeadAttention GroupQueryAttention""",
    "softmax": "Softmax",
    "fusible": """
        Add Sub Mul Div Neg Abs Sqrt Pow Exp Erf Tanh Sigmoid Relu LeakyRelu PRelu Gelu HardSigmoid HardSwish
        Swish Mish Elu Softplus Clip Min Max Where IsNaN Cast Identity Dropout BatchNormalization
        QuantizeLinear DequantizeLinear Transpose Reshape Flatten Squeeze Unsqueeze Expand Slice Split Pad""",
}
_ROLE_OF = {kind: role for role, kinds in _ROLES.items() for kind in kinds.split()}
_NAMING = ("Constant", "Identity")
_WIDE_INTEGERS = (TensorProto.INT32, TensorProto.INT64)
_LEAST_IR_VERSION = 4  # Before it, each constant had to be an input too.


class OnnxNetwork(Network):
    suffix = ".onnx"

    def __init__(
        self, model: onnx.ModelProto, shapes: Sequence[Sequence[int]], specs: Sequence[str], *, folded: bool
    ) -> None:
        """Both lists are empty, or have an entry for each input. `specs` are those of `--input`.

        Unless it is `folded`, the ops that compute sizes are nodes like any other.
        """
        self._model = model = inliner.inline_local_functions(model) if model.functions else model
        names = [each.name for each in inputs_of(model)]
        self._shapes = shapes
        self._specs = dict(zip(names, specs, strict=False))
        known = Shapes(model, dict(zip(names, shapes, strict=False)))
        self._types, self._constants = known.types, known.constants
        self._protos = {
            _node(proto, number): proto
            for number, proto in enumerate(model.graph.node, 1)
            if not set(proto.output) <= self._constants.keys()
            or (not folded and proto.op_type not in _NAMING)
        }
        self.nodes = list(self._protos)
        self.unreached = [
            f"a product within {node.kind} at {node.place}"
            for node, proto in self._protos.items()
            if _holds_a_product(proto)
        ]
        self.results = [each.name for each in model.graph.output]

    def carve(self, nodes: Sequence[NetworkNode], *, with_weights: bool = False) -> Carving:
        model = self._model_of(nodes, with_weights)
        given = [self._specs.get(each.name) for each in model.graph.input] if with_weights else []
        shapes = ["x".join(map(str, static_shape(each.type) or [])) for each in model.graph.input]
        inputs = [spec or shape for spec, shape in zip(given, shapes, strict=True)] if any(given) else []
        return Carving(model.SerializeToString(), inputs, has_sizes=True, likeness=_likeness(model))

    def bypasses(self) -> Iterator[Network]:
        for node in self.nodes:
            kind = self._types.get(node.outputs[0])
            alike = [name for name in node.inputs if self._types.get(name) == kind]
            if alike and len(node.outputs) == 1 and node.outputs[0] not in self.results:
                model = onnx.ModelProto()
                model.CopyFrom(self._model)
                model.graph.node.remove(self._protos[node])
                for user in model.graph.node:
                    user.input[:] = [alike[0] if name == node.outputs[0] else name for name in user.input]
                yield OnnxNetwork(model, self._shapes, list(self._specs.values()), folded=False)

    @property
    def sizes(self) -> set[int]:
        names = (name for node in self.nodes for name in (*node.inputs, *node.outputs))
        variable = (name for name in names if name not in self._constants or self._is_weight(name))
        return {size for name in variable for size in static_shape(self._types.get(name)) or []}

    def resized(self, changes: Mapping[int, int]) -> Carving:
        model = self._model_of(self.nodes, with_weights=False)
        for tensor in model.graph.initializer:
            if tensor.data_type == TensorProto.INT64 and len(tensor.dims) == 1:
                sizes = resized_shape(numpy_helper.to_array(tensor).tolist(), changes)
                tensor.CopyFrom(numpy_helper.from_array(np.array(sizes, np.int64), tensor.name))
        for result in model.graph.output:
            result.type.tensor_type.ClearField("shape")
        shapes = [resized_shape(static_shape(each.type) or [], changes) for each in model.graph.input]
        network = OnnxNetwork(model, shapes, [], folded=False)
        return network.carve(network.nodes)

    def _is_weight(self, name: str) -> bool:
        tensor = self._constants[name]
        return is_weight(math.prod(tensor.dims), tensor.data_type in _WIDE_INTEGERS)

    def _model_of(self, nodes: Sequence[NetworkNode], with_weights: bool) -> onnx.ModelProto:
        made = {name for node in nodes for name in node.outputs}
        taken = dict.fromkeys(name for node in nodes for name in node.inputs if name not in made)
        baked = [
            name for name in taken if name in self._constants and (with_weights or not self._is_weight(name))
        ]
        graph = helper.make_graph(
            [self._protos[node] for node in nodes],
            "main",
            inputs=[self._declared(name) for name in taken if name not in baked],
            outputs=list(map(self._declared, self.results_of(nodes))),
            initializer=list(map(self._constants.__getitem__, baked)),
        )
        for number, name in enumerate(baked):
            graph.initializer[number].name = name
        domains = {"", *(proto.domain for proto in graph.node)}
        return helper.make_model(
            graph,
            ir_version=max(self._model.ir_version, _LEAST_IR_VERSION),
            producer_name="matgate",
            opset_imports=[each for each in self._model.opset_import if each.domain in domains],
        )

    def _declared(self, name: str) -> onnx.ValueInfoProto:
        if static_shape(self._types.get(name)) is None:
            raise Uncarvable(f"the sizes of {name} are not known")
        return helper.make_value_info(name, self._types[name])


def _node(proto: onnx.NodeProto, number: int) -> NetworkNode:
    place = proto.name or f"node {number}"
    outputs = tuple(filter(None, proto.output))
    return NetworkNode(
        proto.op_type, _ROLE_OF.get(proto.op_type, "other"), place, tuple(_taken(proto)), outputs
    )


def _taken(proto: onnx.NodeProto) -> Iterator[str]:
    """With the outer values that the bodies of an If or a Loop use."""
    yield from filter(None, proto.input)
    for body in (attribute.g for attribute in proto.attribute):
        own = {each.name for each in body.input} | {each.name for each in body.initializer}
        own |= {name for inner in body.node for name in inner.output}
        yield from (name for inner in body.node for name in _taken(inner) if name not in own)


def _holds_a_product(proto: onnx.NodeProto) -> bool:
    inner = (each for attribute in proto.attribute for each in attribute.g.node)
    return any(_ROLE_OF.get(each.op_type) == "product" or _holds_a_product(each) for each in inner)


def _likeness(model: onnx.ModelProto) -> str:
    graph = model.graph
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    nodes = [
        (proto.op_type, [numbers[name] for name in (*proto.input, *proto.output)], list(proto.attribute))
        for proto in graph.node
    ]
    sizes = [
        numpy_helper.to_array(each).tolist() for each in graph.initializer if each.data_type in _WIDE_INTEGERS
    ]
    return repr([nodes, sizes, [each.type for each in (*graph.input, *graph.output)]])
