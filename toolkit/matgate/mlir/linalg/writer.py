"""A graph as a function in linalg."""

from matgate.graphs.graph import GUARD_BYTES
from matgate.graphs.steps import Contraction, Map, Reduction
from matgate.graphs.tensor import Tensor
from matgate.mlir.linalg.base import LinalgBase
from matgate.mlir.linalg.idioms import IDIOMS
from matgate.mlir.linalg.named_ops import named_op
from matgate.mlir.linalg.rearrangements import REARRANGEMENT_WRITERS
from matgate.mlir.linalg.scalars import contraction_body, map_body, reduction_body
from matgate.mlir.linalg.tensors import carrier_name, carrier_type, indexing_maps, ins_and_outs, tensor_type
from matgate.mlir.writer import dense, listed, starting_value
from matgate.versions import VersionRange

_NEW_BITCAST = VersionRange.parse(">=3.6")


class LinalgWriter(LinalgBase):
    idioms = IDIOMS
    rearrangements = REARRANGEMENT_WRITERS

    def write(self) -> str:
        graph = self.graph
        for tensor in graph.inputs:
            self._bring_in(tensor)
        arguments = [f"%{carrier_name(tensor)}: {carrier_type(tensor)}" for tensor in graph.arguments]
        names = [f"%{self.value(tensor).name}" for tensor in graph.results]
        types = [tensor_type(tensor) for tensor in graph.results]
        if graph.is_guarded:
            names[0] = self._store_between_guards(graph.results[0])
            arguments.append("%guarded: !hal.buffer_view")
            names.append("%guarded")
            types.append("!hal.buffer_view")
        return self.function(arguments, names, types)

    def contraction(self, step: Contraction) -> Tensor:
        factors = [self.value(factor) for factor in step.factors]
        start = self.value(step.start) if step.start else self.filled(step.result)
        attributes = [f"compilation_info = {self.schedule}"] if self.schedule else []
        maps = indexing_maps(step.loops, [*factors, start], step.windows)
        op = named_op(step, self.version)
        if op is None:
            return self.generic(
                step.result, step.loops, maps, factors, start, contraction_body(step), attributes
            )
        words = [op.name, maps] if op.needs_maps else [op.name]
        if attributes := [*attributes, *op.attributes]:
            words.append(f"{{{listed(attributes)}}}")
        return self.result(
            step.result, " ".join([*words, ins_and_outs(factors, start), "->", tensor_type(start)])
        )

    def map(self, step: Map) -> Tensor:
        ins = [self.value(tensor) for tensor in step.inputs]
        out = self.empty(step.result, "out" if step.result in self.graph.results else "empty")
        maps = indexing_maps(step.loops, [*ins, out])
        return self.generic(step.result, step.loops, maps, ins, out, map_body(step))

    def reduction(self, step: Reduction) -> Tensor:
        operand = self.value(step.operand)
        out = self.filled(step.result, starting_value(step))
        maps = indexing_maps(operand.dims, [operand, out])
        return self.generic(step.result, operand.dims, maps, [operand], out, reduction_body(step))

    def _bring_in(self, tensor: Tensor) -> None:
        """Defines the tensor's name, with its own element type."""
        carrier = carrier_name(tensor)
        if tensor.is_constant:
            self.define(
                carrier, f"arith.constant {dense(self.constants[tensor.name])} : {carrier_type(tensor)}"
            )
        if tensor.element.is_sub_byte:
            self._bitcast(tensor)
        elif carrier != tensor.name:
            self.define(
                tensor.name, f"arith.truncf %{carrier} : {carrier_type(tensor)} to {tensor_type(tensor)}"
            )

    def _bitcast(self, tensor: Tensor) -> None:
        """From the bytes that carry a type narrower than one."""
        carrier, kind = carrier_name(tensor), carrier_type(tensor)
        carrier_sizes = [
            self.dim_of(f"{tensor.name}_{dim}_bytes", carrier, kind, tensor.dims.index(dim))
            for dim in tensor.dynamic
        ]
        sizes = list(carrier_sizes)
        if tensor.element.is_packed and tensor.dims[-1] in tensor.dynamic:
            doubled = "affine_map<()[bytes] -> ((bytes * 2) floordiv 1)>"
            sizes[-1] = self.define(f"{tensor.name}_count", f"affine.apply {doubled}()[{carrier_sizes[-1]}]")
        op = "iree_tensor_ext.bitcast" if self.version in _NEW_BITCAST else "flow.tensor.bitcast"
        target = tensor_type(tensor) + _braced(sizes)
        self.define(tensor.name, f"{op} %{carrier} : {kind}{_braced(carrier_sizes)} -> {target}")

    def _store_between_guards(self, result: Tensor) -> str:
        """Makes the result's last dispatch write straight into the middle of %guarded."""
        kind = tensor_type(result) + _braced(self.dynamic_sizes(result))
        self.define("whole", "hal.buffer_view.buffer<%guarded : !hal.buffer_view> : !hal.buffer")
        self.define("whole_length", "hal.buffer.length<%whole : !hal.buffer> : index")
        self.define("guard", f"arith.constant {GUARD_BYTES} : index")
        self.define("guards", f"arith.constant {2 * GUARD_BYTES} : index")
        self.define("middle_length", "arith.subi %whole_length, %guards : index")
        self.define(
            "middle", "hal.buffer.subspan<%whole : !hal.buffer>[%guard, %middle_length] : !hal.buffer"
        )
        return self.define("stored", f"hal.tensor.alias %{result.name} : {kind} to %middle : !hal.buffer")


def _braced(sizes: list[str]) -> str:
    return f"{{{listed(sizes)}}}" if sizes else ""
