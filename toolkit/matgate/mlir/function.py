"""One graph as one MLIR function, in linalg."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from matgate.graphs.graph import GUARD_BYTES, Graph
from matgate.graphs.steps import Contraction, Map
from matgate.graphs.tensor import Tensor
from matgate.mlir.named_ops import named_op
from matgate.mlir.scalars import constant, contraction_body, map_body
from matgate.mlir.tensors import carrier_name, carrier_type, indexing_maps, ins_and_outs, tensor_type
from matgate.versions import VersionRange

_NEW_BITCAST = VersionRange.parse(">=3.6")


@dataclass(frozen=True)
class Function:
    name: str  # A digest of the rest, so that cases with equal text share it.
    text: str


def write_function(
    graph: Graph, version: str, constants: dict[str, bytes], schedule: str | None = None
) -> Function:
    """`constants` has the bytes of each baked tensor. `schedule` is a `compilation_info` attribute."""
    writer = _Writer(graph, version, schedule)
    for tensor in graph.inputs:
        writer.bring_in(tensor, constants.get(tensor.name))
    for step in graph.steps:
        _STEP_WRITERS[type(step)](writer, step)

    arguments = [f"%{carrier_name(tensor)}: {carrier_type(tensor)}" for tensor in graph.arguments]
    names = [f"%{tensor.name}" for tensor in graph.results]
    types = [tensor_type(tensor) for tensor in graph.results]
    if graph.is_guarded:
        names[0] = writer.store_between_guards(graph.results[0])
        arguments.append("%guarded: !hal.buffer_view")
        names.append("%guarded")
        types.append("!hal.buffer_view")
    listed = ", ".join(types)
    returned = f"({listed})" if len(types) > 1 else listed
    lines = [
        f"({', '.join(arguments)}) -> {returned} {{",
        *writer.lines,
        f"return {', '.join(names)} : {listed}",
    ]
    rest = "\n  ".join(lines) + "\n}\n"
    name = f"f_{hashlib.sha256(rest.encode()).hexdigest()[:16]}"
    return Function(name, f"func.func @{name}{rest}")


class _Writer:
    def __init__(self, graph: Graph, version: str, schedule: str | None) -> None:
        self.lines: list[str] = []
        self._graph = graph
        self._version = version
        self._schedule = schedule
        self._sizes: set[str] = set()
        self._uses: Counter[str] = Counter()

    def bring_in(self, tensor: Tensor, content: bytes | None) -> None:
        """Defines the tensor's name, with its own element type."""
        carrier = carrier_name(tensor)
        if content is not None:
            value = f'"0x{content.hex()}"' if content else ""
            self._define(carrier, f"arith.constant dense<{value}> : {carrier_type(tensor)}")
        if tensor.element.is_sub_byte:
            self._bitcast(tensor)
        elif carrier != tensor.name:
            types = f"{carrier_type(tensor)} to {tensor_type(tensor)}"
            self._define(tensor.name, f"arith.truncf %{carrier} : {types}")

    def contraction(self, step: Contraction) -> None:
        start = step.start or self._zeros(step.result)
        attributes = [f"compilation_info = {self._schedule}"] if self._schedule else []
        maps = indexing_maps(step.loops, [*step.factors, start], step.windows)
        op = named_op(step, self._version)
        if op is None:
            self._generic(step, maps, step.factors, start, contraction_body(step), attributes)
            return
        words = [op.name, maps] if op.needs_maps(step) else [op.name]
        if step.lhs.element.kind == "unsigned":
            attributes.append("cast = #linalg.type_fn<cast_unsigned>")
        if attributes:
            words.append(f"{{{', '.join(attributes)}}}")
        words.append(f"{ins_and_outs(step.factors, start)} -> {tensor_type(start)}")
        self._define(step.result.name, " ".join(words))

    def map(self, step: Map) -> None:
        out = self._empty("out" if step.result in self._graph.results else "empty", step.result)
        maps = indexing_maps(step.loops, [*step.inputs, out])
        self._generic(step, maps, step.inputs, out, map_body(step), attributes=[])

    def store_between_guards(self, result: Tensor) -> str:
        """Makes the result's last dispatch write straight into the middle of %guarded."""
        sizes = _braced(self._dynamic_sizes(result))
        self._define("whole", "hal.buffer_view.buffer<%guarded : !hal.buffer_view> : !hal.buffer")
        self._define("whole_length", "hal.buffer.length<%whole : !hal.buffer> : index")
        self._define("guard", f"arith.constant {GUARD_BYTES} : index")
        self._define("guards", f"arith.constant {2 * GUARD_BYTES} : index")
        self._define("middle_length", "arith.subi %whole_length, %guards : index")
        self._define(
            "middle", "hal.buffer.subspan<%whole : !hal.buffer>[%guard, %middle_length] : !hal.buffer"
        )
        self._define(
            "stored",
            f"hal.tensor.alias %{result.name} : {tensor_type(result)}{sizes} to %middle : !hal.buffer",
        )
        return "%stored"

    def _define(self, name: str, text: str) -> None:
        self.lines.append(f"%{name} = {text}")

    def _unique(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"

    def _generic(
        self,
        step: Contraction | Map,
        maps: str,
        ins: Sequence[Tensor],
        out: Tensor,
        body: list[str],
        attributes: list[str],
    ) -> None:
        kinds = ", ".join('"parallel"' if loop in out.dims else '"reduction"' for loop in step.loops)
        values = ", ".join(f"%{tensor.name}_value: {tensor.element.mlir}" for tensor in ins)
        extra = f" attrs = {{{', '.join(attributes)}}}" if attributes else ""
        self._define(step.result.name, f"linalg.generic {{{maps}, iterator_types = [{kinds}]}}")
        self.lines += [
            f"    {ins_and_outs(ins, out)}{extra} {{",
            f"^bb0({values}, %old: {out.element.mlir}):",
            *(f"  {line}" for line in body),
            f"}} -> {tensor_type(out)}",
        ]

    def _zeros(self, like: Tensor) -> Tensor:
        empty = self._empty("empty", like)
        zero = self._unique("zero")
        filled = replace(like, name=self._unique("start"))
        kind = tensor_type(like)
        self._define(zero, constant(0, like.element))
        fill = f"linalg.fill ins(%{zero} : {like.element.mlir}) outs(%{empty.name} : {kind})"
        self._define(filled.name, f"{fill} -> {kind}")
        return filled

    def _dynamic_sizes(self, like: Tensor) -> list[str]:
        sizes = []
        for dim in like.dynamic:
            source = next(tensor for tensor in self._graph.inputs if dim in tensor.dims)
            sizes.append(self._size(source, dim))
        return sizes

    def _empty(self, name: str, like: Tensor) -> Tensor:
        sizes = self._dynamic_sizes(like)
        empty = replace(like, name=self._unique(name))
        self._define(empty.name, f"tensor.empty({', '.join(sizes)}) : {tensor_type(like)}")
        return empty

    def _size(self, tensor: Tensor, dim: str, of_carrier: bool = False) -> str:
        name = f"{tensor.name}_{dim}_bytes" if of_carrier else f"{tensor.name}_{dim}"
        if name not in self._sizes:
            self._sizes.add(name)
            source = carrier_name(tensor) if of_carrier else tensor.name
            kind = carrier_type(tensor) if of_carrier else tensor_type(tensor)
            self._define(f"{name}_axis", f"arith.constant {tensor.dims.index(dim)} : index")
            self._define(name, f"tensor.dim %{source}, %{name}_axis : {kind}")
        return f"%{name}"

    def _bitcast(self, tensor: Tensor) -> None:
        """From the bytes that carry a type narrower than one."""
        carrier_sizes = [self._size(tensor, dim, of_carrier=True) for dim in tensor.dynamic]
        sizes = list(carrier_sizes)
        if tensor.element.is_packed and tensor.dims[-1] in tensor.dynamic:
            count = f"{tensor.name}_count"
            doubled = "affine_map<()[bytes] -> ((bytes * 2) floordiv 1)>"
            self._define(count, f"affine.apply {doubled}()[{carrier_sizes[-1]}]")
            sizes[-1] = f"%{count}"
        source = carrier_type(tensor) + _braced(carrier_sizes)
        target = tensor_type(tensor) + _braced(sizes)
        op = "iree_tensor_ext.bitcast" if self._version in _NEW_BITCAST else "flow.tensor.bitcast"
        self._define(tensor.name, f"{op} %{carrier_name(tensor)} : {source} -> {target}")


def _braced(sizes: list[str]) -> str:
    return f"{{{', '.join(sizes)}}}" if sizes else ""


# The kinds of step that a family generates.
_STEP_WRITERS: dict[type, Callable[[_Writer, Any], None]] = {
    Contraction: _Writer.contraction,
    Map: _Writer.map,
}
