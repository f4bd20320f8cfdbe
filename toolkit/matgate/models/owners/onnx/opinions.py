"""One node has two opinions on its values: that of ONNX's evaluator, and that of ONNX Runtime."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator

from matgate.models.owners.onnx.corrections import CORRECTED_OPS
from matgate.models.owners.onnx.rewriting import attributes_of, model_of
from matgate.oracle.numbers import Array, in_double

# The evaluator is known to be wrong for some attributes of these ops, so its opinion is not asked for.
_EVALUATOR_IS_WRONG = {"MaxPool", "ConvTranspose", "LSTM", "GRU", "RNN", "Upsample", "GatherElements", "LRN"}
# It is right for these, but too slow to replay them with.
_EVALUATOR_IS_SLOW = {"Conv", "AveragePool", "LpPool", "Resize"}
# On x86 without VNNI, the runtime adds pairs of products with signed bytes in 16 bits, which saturate.
_RUNTIME_SATURATES = {
    *("MatMulInteger", "ConvInteger", "QLinearMatMul", "QLinearConv"),
    *("QGemm", "QAttention", "MatMulIntegerToFloat", "DynamicQuantizeMatMul"),
}
_AGREEMENT = 1e-3  # Two opinions agree within this share of the size of a result.
_LEAST_DIFFERENCE = 1e-6  # The runtime's functions have an absolute error.
_SHARE_OF_TIES = 0.02  # Among whole numbers that come from floats, so many may differ.

onnxruntime.set_default_logger_severity(4)


class Opinions:
    """Both take an array for each input that the node has. Floats go in and come out in f64."""

    def __init__(self, node: onnx.NodeProto, opsets: Mapping[str, int]) -> None:
        self._node = onnx.NodeProto()
        self._node.CopyFrom(node)
        # An input that is used twice must be two, since a fault may be planted in only one.
        self._node.input[:] = [name and f"input{number}" for number, name in enumerate(node.input)]
        self._node.output[:] = [name and f"output{number}" for number, name in enumerate(node.output)]
        self._inputs = list(filter(None, self._node.input))
        self._opsets = opsets
        self._sessions: dict[tuple[np.dtype[Any], ...], Any] = {}
        self.runtime_is_first = False
        self.first_is_in_f32 = False

    def choose_first(self, operands: Sequence[Array], may_use_f32: bool) -> None:
        """Takes the runtime's values where the evaluator is wrong, slow, or lacks the op."""
        if self._runtime_is_wrong(operands):
            return
        if self._node.op_type not in _EVALUATOR_IS_WRONG | _EVALUATOR_IS_SLOW:
            with suppress(Exception):  # The evaluator's ops raise whatever NumPy does.
                self._by_evaluator(operands)
                return
        for in_f32 in (False, True) if may_use_f32 else (False,):
            if self._session(_narrowed(operands) if in_f32 else operands):
                self.runtime_is_first, self.first_is_in_f32 = True, in_f32
                with suppress(Exception):  # Some of its ops refuse f64 only when they run.
                    self.first(operands)
                    return

    def first(self, operands: Sequence[Array]) -> list[Array]:
        if self.runtime_is_first:
            return self._by_runtime(operands, self.first_is_in_f32)
        return self._by_evaluator(operands)

    def disagree(self, operands: Sequence[Array], results: Sequence[Array], are_the_runtimes: bool) -> bool:
        """Says whether the other opinion differs from these results, with no known mistake to explain it."""
        if self._runtime_is_wrong(operands):
            return False
        if are_the_runtimes and self._node.op_type in _EVALUATOR_IS_WRONG:
            return False
        try:
            second = self._by_evaluator(operands) if are_the_runtimes else self._by_runtime(operands, True)
        except Exception:  # The runtime lacks many types, and the evaluator some attributes.
            return False
        # The runtime gets its floats in f32, which matters near a jump, or where terms cancel.
        floats = [each[np.isfinite(each)] for each in operands if each.dtype.kind == "f"]
        scale = max((np.abs(each).max(initial=0) for each in floats), default=0)
        return not all(_agree(*pair, scale) for pair in zip(results, second, strict=True))

    def _runtime_is_wrong(self, operands: Sequence[Array]) -> bool:
        if self._node.op_type == "AveragePool":
            return bool(attributes_of(self._node).get("ceil_mode"))
        return self._node.op_type in _RUNTIME_SATURATES and any(each.dtype == np.int8 for each in operands)

    @cached_property
    def _evaluator(self) -> ReferenceEvaluator:
        untyped = dict.fromkeys(self._inputs, onnx.TypeProto())
        model = model_of([self._node], untyped, self._node.output, self._opsets)
        return ReferenceEvaluator(model, new_ops=CORRECTED_OPS)

    def _by_evaluator(self, operands: Sequence[Array]) -> list[Array]:
        results = self._evaluator.run(None, dict(zip(self._inputs, operands, strict=True)))
        return [_widened(np.asarray(result)) for result in results]

    def _by_runtime(self, operands: Sequence[Array], in_f32: bool) -> list[Array]:
        operands = _narrowed(operands) if in_f32 else operands
        if not (session := self._session(operands)):
            raise NotImplementedError("ONNX Runtime lacks this op for these types")
        feeds = {name: np.asarray(each, order="C") for name, each in zip(self._inputs, operands, strict=True)}
        return [_widened(np.asarray(result)) for result in session.run(None, feeds)]

    def _session(self, operands: Sequence[Array]) -> Any:
        """Gives None if the runtime lacks the op for these types."""
        key = tuple(operand.dtype for operand in operands)
        if key not in self._sessions:
            self._sessions[key] = None
            types = [
                helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(each), None) for each in key
            ]
            model = model_of(
                [self._node], dict(zip(self._inputs, types, strict=True)), self._node.output, self._opsets
            )
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.enable_cpu_mem_arena = False
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            with suppress(Exception):  # Its errors share no base class.
                providers = ["CPUExecutionProvider"]
                self._sessions[key] = onnxruntime.InferenceSession(
                    model.SerializeToString(), options, providers
                )
        return self._sessions[key]


def _agree(first: Array, second: Array, scale: float) -> bool:
    """Says whether two opinions differ by no more than rounding. `scale` is the size of the operands."""
    if first.shape != second.shape:
        return False
    if not scale and first.dtype.kind != "f":
        return np.array_equal(first, second)
    first, second = in_double(first), in_double(second)
    finite = np.isfinite(first) & np.isfinite(second)
    largest = max(np.abs(first).max(initial=0, where=finite), scale / 100)
    differ = finite & (np.abs(first - second) > _AGREEMENT * largest + _LEAST_DIFFERENCE)
    may_jump = np.all(first == np.rint(first), where=finite)
    return bool(np.count_nonzero(differ) <= (_SHARE_OF_TIES * first.size + 1 if may_jump else 0))


def _narrowed(operands: Sequence[Array]) -> list[Array]:
    return [each.astype(np.float32) if each.dtype == np.float64 else each for each in operands]


def _widened(array: Array) -> Array:
    return in_double(array) if "float" in array.dtype.name else array
