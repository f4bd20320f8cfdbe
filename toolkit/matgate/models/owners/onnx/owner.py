"""The ONNX owner runs a model's graph node by node, and records each node on a trace."""

import itertools
from collections import ChainMap
from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter

import numpy as np
import onnx
import onnx.inliner
from onnx import numpy_helper

from matgate.graphs.elements import F64
from matgate.models.owners.onnx import rewriting
from matgate.models.owners.onnx.composites import COMPOSITES
from matgate.models.owners.onnx.kinds import NOT_EXPANDED, SCATTERS, kind_of
from matgate.models.owners.onnx.loading import element_of, inputs_of
from matgate.models.owners.onnx.opinions import Opinions
from matgate.models.owners.onnx.rewriting import OPSET, attributes_of
from matgate.models.reference import exact, rounding
from matgate.models.reference.trace import NoReference, Trace, Value, require_room
from matgate.oracle.numbers import Array, in_double

Scope = MutableMapping[str, Value]

_ALWAYS_CONFIRMED = 4096  # A node with more elements gets its second opinion only once.
_WITHOUT_REFERENCE = ("Random", "Bernoulli", "Multinomial", "Sequence", "Optional", "SplitToSequence")


@dataclass
class _Node:
    """A node with what has been worked out about it, which lasts from call to call."""

    proto: onnx.NodeProto
    opset: int
    is_converted: bool = False  # It needs no conversion to a recent opset, or ONNX has none for it.
    is_confirmed: bool = False
    opinions: Opinions | None = None
    constant: tuple[Array, int] | None = None
    # The nodes that stand in for it, or those of its subgraphs, by a word for their role.
    inner: dict[str, list["_Node"]] = field(default_factory=dict)
    function: onnx.FunctionProto | None = None


class OnnxOwner:
    integer_bits = 20
    changes_state = False

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = onnx.inliner.inline_local_functions(model) if model.functions else model
        self._opsets = {
            "" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import
        }
        self._nodes = _nodes_of(self._model.graph, self._opsets.get("", OPSET))
        self._trace = Trace(is_drawn=False)

    def run(self, trace: Trace) -> list[Value]:
        self._trace = trace
        names = [each.name for each in inputs_of(self._model)]
        scope = dict(zip(names, trace.arguments, strict=True))
        self._run_nodes(self._nodes, scope, is_named=True)
        return [scope[each.name] for each in self._model.graph.output]

    def _run_nodes(self, nodes: Iterable[_Node], scope: Scope, is_named: bool = False) -> None:
        """Only the nodes that the user has written are named in messages, and get a second opinion."""
        for node in nodes:
            proto = node.proto
            if is_named:
                self._trace.place = f"{proto.op_type} {proto.name or max(proto.output)}"
            outputs = self._outputs_of(node, scope, is_named)
            scope.update(zip(filter(None, proto.output), outputs, strict=True))

    def _outputs_of(self, node: _Node, scope: Scope, is_named: bool) -> Sequence[Value]:
        proto, trace = node.proto, self._trace
        operands = [scope[name] for name in proto.input if name]
        if proto.op_type.startswith(_WITHOUT_REFERENCE):
            raise NoReference(f"there is no reference for {trace.place}")
        match proto.op_type:
            case "Constant":
                return [self._constant(node)]
            case "Shape" | "Size":
                return [trace.constant(self._opinions(node, operands).first([operands[0].array])[0])]
            case "ConstantOfShape":
                return [self._filled(proto, operands[0])]
            case "If":
                branch = "then_branch" if trace.decide(operands[0]).item() else "else_branch"
                return self._subgraph(node, branch, scope, [])
            case "Scan":
                return self._scan(node, scope, operands)
            case "Loop":
                return self._loop(node, scope)
        outputs = self._rewritten(node, scope, operands) or self._as_it_is(node, operands)
        if is_named:
            self._confirm(node, operands, outputs)
        return outputs

    def _rewritten(self, node: _Node, scope: Scope, operands: list[Value]) -> Sequence[Value] | None:
        """Runs other nodes or steps in this one's place, if there are any."""
        proto = node.proto
        if proto.domain not in ("", "ai.onnx"):
            return None
        if not node.is_converted and node.opset < OPSET:
            inputs = {name: scope[name] for name in proto.input if name}
            converted = rewriting.in_recent_opset(proto, inputs, node.opset) or []
            node.inner["converted"] = [_Node(each, OPSET, is_converted=True) for each in converted]
        node.is_converted = True
        if node.inner.get("converted"):
            own_scope = ChainMap({}, scope)
            self._run_nodes(node.inner["converted"], own_scope)
            return [own_scope[name] for name in proto.output if name]
        if (composite := COMPOSITES.get(proto.op_type)) and (
            result := composite(self._trace, proto, operands)
        ):
            return [result]
        return None if proto.op_type in NOT_EXPANDED else self._as_function(node, scope)

    def _as_function(self, node: _Node, scope: Scope) -> Sequence[Value] | None:
        inputs = [scope[name] if name else None for name in node.proto.input]
        if "function" not in node.inner:
            node.function = function = rewriting.function_of(node.proto, inputs, node.opset)
            node.inner["function"] = _nodes_of_function(function, node.proto) if function else []
        if not node.function:
            return None
        own_scope = {name: value for name, value in zip(node.function.input, inputs, strict=False) if value}
        self._run_nodes(node.inner["function"], own_scope)
        pairs = zip(node.function.output, node.proto.output, strict=False)
        return [own_scope[name] for name, outer_name in pairs if outer_name]

    def _as_it_is(self, node: _Node, operands: list[Value]) -> list[Value]:
        trace, proto = self._trace, node.proto
        opinions = self._opinions(node, operands)
        if proto.op_type in ("Expand", "Tile") and not operands[1].sources:
            require_room(int(np.prod(operands[1].array, dtype=float)))

        def compute(number: int, *arrays: Array) -> Array:
            return opinions.first(arrays)[number]

        outputs = []
        for number in range(len(list(filter(None, proto.output)))):
            choose_kind = partial(kind_of, proto, operands, units=2 if opinions.first_is_in_f32 else 1)
            outputs.append(trace.record(choose_kind, partial(compute, number), operands))
        if proto.op_type in SCATTERS and isinstance(outputs[0].step and outputs[0].step.kind, exact.Move):
            exact.avoid_repeated_indices(
                trace, operands[1], _scattered_places(proto, *(each.array for each in operands[:2]))
            )
        return outputs

    def _opinions(self, node: _Node, operands: Sequence[Value]) -> Opinions:
        if not node.opinions:
            node.opinions = Opinions(node.proto, self._opsets | {"": node.opset})
            node.opinions.choose_first(
                [each.array for each in operands], all(each.element is not F64 for each in operands)
            )
        return node.opinions

    def _confirm(self, node: _Node, operands: Sequence[Value], outputs: Sequence[Value]) -> None:
        """Raises `NoReference` if the other opinion differs."""
        values = [*operands, *outputs]
        is_small = sum(value.array.size for value in values) <= _ALWAYS_CONFIRMED
        if (node.is_confirmed and not is_small) or any(value.poison for value in values):
            return
        node.is_confirmed = True
        # A node that others stand in for has no opinions of its own yet. Its first is that of those others.
        node.opinions = node.opinions or Opinions(node.proto, self._opsets | {"": node.opset})
        *_, last = node.inner.get("converted") or [node]
        by_runtime = any(each.opinions and each.opinions.runtime_is_first for each in (node, last))
        arrays, results = [each.array for each in operands], [each.array for each in outputs]
        if node.opinions.disagree(arrays, results, by_runtime):
            raise NoReference(f"ONNX's evaluator and ONNX Runtime disagree on {self._trace.place}")

    def _constant(self, node: _Node) -> Value:
        if not node.constant:
            tensor = rewriting.constant_of(node.proto)
            array = numpy_helper.to_array(tensor)
            node.constant = in_double(array) if "float" in array.dtype.name else array, tensor.data_type
        array, data_type = node.constant
        return rounding.literal(self._trace, array, element_of(data_type))

    def _filled(self, proto: onnx.NodeProto, shape: Value) -> Value:
        tensor = attributes_of(proto).get("value") or numpy_helper.from_array(np.zeros(1, np.float32))
        fill = rounding.literal(self._trace, numpy_helper.to_array(tensor), element_of(tensor.data_type))
        sizes = self._trace.decide(shape).tolist()
        require_room(int(np.prod(sizes, dtype=float)))
        return self._trace.record(
            exact.Move(), lambda array: np.broadcast_to(array.reshape(()), sizes), [fill]
        )

    def _subgraph(self, node: _Node, name: str, scope: Scope, inputs: Sequence[Value]) -> list[Value]:
        graph = attributes_of(node.proto)[name]
        if name not in node.inner:
            node.inner[name] = _nodes_of(graph, node.opset)
        own_scope = ChainMap(
            {each.name: value for each, value in zip(graph.input, inputs, strict=True)}, scope
        )
        self._run_nodes(node.inner[name], own_scope, is_named=True)
        return [own_scope[each.name] for each in graph.output]

    def _loop(self, node: _Node, scope: Scope) -> list[Value]:
        trace = self._trace
        limit_name, condition_name, *names = node.proto.input
        carried = [scope[name] for name in names]
        condition = scope[condition_name] if condition_name else trace.constant(np.array(True))
        limit = trace.decide(scope[limit_name]).item() if limit_name else np.inf
        if limit_name:
            trace.limit_rounds(scope[limit_name], limit)
        rounds: list[list[Value]] = []
        while len(rounds) < limit and (not condition_name or trace.decide(condition).item()):
            trace.limit_rounds(condition, len(rounds))
            counter = trace.constant(np.array(len(rounds), np.int64))
            condition, *outputs = self._subgraph(node, "body", scope, [counter, condition, *carried])
            carried = outputs[: len(carried)]
            rounds.append(outputs[len(carried) :])
        has_scans = len(node.proto.output) > len(carried)
        return [*carried, *self._stacked(rounds)] if has_scans else carried

    def _scan(self, node: _Node, scope: Scope, operands: Sequence[Value]) -> list[Value]:
        attributes = attributes_of(node.proto)
        if any(any(each) for name, each in attributes.items() if name.startswith("scan_")) or node.opset < 9:
            raise NoReference(f"there is no reference for {self._trace.place} with other axes or directions")
        count = len(operands) - attributes["num_scan_inputs"]
        carried, scanned = list(operands[:count]), operands[count:]
        rounds = []
        for index in range(len(scanned[0].array)):
            slices = [self._trace.record(exact.Move(), itemgetter(index), [each]) for each in scanned]
            outputs = self._subgraph(node, "body", scope, [*carried, *slices])
            carried = outputs[:count]
            rounds.append(outputs[count:])
        return [*carried, *self._stacked(rounds)]

    def _stacked(self, rounds: Sequence[Sequence[Value]]) -> list[Value]:
        """Gives one tensor for each value that every round of a loop has put out."""
        if not rounds:
            raise NoReference(f"there is no reference for {self._trace.place} without a single round")
        columns = zip(*rounds, strict=True)
        return [
            self._trace.record(exact.Move(data=None), lambda *parts: np.stack(parts), each)
            for each in columns
        ]


def _nodes_of(graph: onnx.GraphProto, opset: int) -> list[_Node]:
    constants = [
        _Node(onnx.helper.make_node("Constant", [], [each.name], value=each), opset)
        for each in graph.initializer
    ]
    return [*constants, *(_Node(each, opset) for each in graph.node)]


def _nodes_of_function(function: onnx.FunctionProto, call: onnx.NodeProto) -> list[_Node]:
    """An input that the call omits is omitted within the function too."""
    omitted = {name for name, given in itertools.zip_longest(function.input, call.input) if not given}
    for node in function.node:
        node.input[:] = ["" if name in omitted else name for name in node.input]
    opset = next(each.version for each in function.opset_import if not each.domain)
    return [_Node(node, opset) for node in function.node]


def _scattered_places(node: onnx.NodeProto, target: Array, indices: Array) -> Array:
    if node.op_type == "ScatterND":
        return indices.reshape(-1, indices.shape[-1]) % target.shape[: indices.shape[-1]]
    axis = attributes_of(node).get("axis", 0)
    places = np.indices(indices.shape)
    places[axis] = indices % target.shape[axis]
    return places.reshape(indices.ndim, -1).T
