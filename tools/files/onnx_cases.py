"""This tool runs ONNX's backend cases through the ONNX owner, in each opset that has their op."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from matgate.models.owners.onnx.loading import element_of, inputs_of
from matgate.models.owners.onnx.owner import OnnxOwner
from matgate.models.reference.tolerance import distances, measure_tolerances
from matgate.models.reference.trace import NoReference, Trace, Unsuitable, Value
from matgate.oracle.numbers import Array, in_double, rounded_to, rounding_unit

_SLACK = 1e-5
_OLDEST_OPSET = 7  # ONNX Runtime takes no older one.


def run_onnx_cases(keywords: str, every: int = 1) -> bool:
    """Says whether the owner never gives values that an opinion contradicts. It takes one case in `every`."""
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if keywords in case.name]
        counts: Counter[str] = Counter()
        for case in filter(_has_plain_tensors, cases[::every]):
            assert case.model and case.data_sets
            inputs, outputs = (list(map(_as_array, side)) for side in case.data_sets[0])
            by_runtime = _by_runtime(case.model, inputs)
            # ONNX Runtime is no opinion on a case whose expected values it does not give.
            trusts_runtime = by_runtime is None or all(map(_are_close, by_runtime, outputs))
            for model, opset in _in_each_opset(case.model):
                opinions = {
                    "its expected values": outputs if model is case.model else None,
                    "ONNX Runtime": _by_runtime(model, inputs) if trusts_runtime else None,
                }
                outcome, detail = _outcome(model, inputs, opinions)
                counts[outcome] += 1
                if detail:
                    print(f"{outcome}: {case.name}, opset {opset}: {detail}")
    for outcome, count in counts.most_common():
        print(f"{count} {outcome}")
    has_agreed = any(outcome.startswith("agrees") for outcome in counts)
    return has_agreed and not counts["differs"]


def _has_plain_tensors(case: Any) -> bool:
    """Leaves out sequences, strings and the types narrower than a byte, which cannot cross a call."""
    graph = case.model.graph
    for each in (*graph.input, *graph.output):
        element = each.type.HasField("tensor_type") and element_of(each.type.tensor_type.elem_type)
        if not element or element.kind == "complex":
            return False
    return all(each.domain == "" for each in case.model.opset_import) and "training" not in case.name


def _as_array(data: Any) -> Array:
    return numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else np.asarray(data)


def _in_each_opset(model: onnx.ModelProto) -> Iterator[tuple[onnx.ModelProto, int]]:
    """An older version of an op may mean something else, so there ONNX Runtime alone says what is right."""
    own = model.opset_import[0].version
    yield model, own
    [node, *others] = model.graph.node
    schemas = [each for each in onnx.defs.get_all_schemas_with_history() if each.name == node.op_type]
    for opset in {max(each.since_version, _OLDEST_OPSET) for each in schemas} - {own} if not others else ():
        other = onnx.ModelProto()
        other.CopyFrom(model)
        other.opset_import[0].version = opset
        try:
            onnx.checker.check_model(other, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        yield other, opset


def _outcome(
    model: onnx.ModelProto, inputs: list[Array], opinions: dict[str, list[Array] | None]
) -> tuple[str, str]:
    trace = Trace(is_drawn=False)
    for info, values in zip(inputs_of(model), inputs, strict=True):
        element = element_of(info.type.tensor_type.elem_type)
        assert element
        trace.argument(values, element)
    try:
        trace.finish(OnnxOwner(model).run(trace))
    except (NoReference, Unsuitable) as reason:
        return "no verdict", str(reason)
    tolerances = measure_tolerances(trace)
    if not all(np.isfinite(each).all() for each in tolerances):
        return "no verdict", "a rounding could make it overflow"
    given = {name: values for name, values in opinions.items() if values is not None}
    differing = [
        name for name, values in given.items() if not all(map(_agrees, trace.results, tolerances, values))
    ]
    if differing == ["its expected values"] and all(map(_is_rounded, trace.results, given[differing[0]])):
        return "agrees with expected values that have only four decimals", ""
    if differing:
        return "differs", " and ".join(differing)
    return f"agrees with {' and '.join(given)}" if given else "has no other opinion", ""


def _by_runtime(model: onnx.ModelProto, inputs: Sequence[Array]) -> list[Array] | None:
    feeds = {each.name: values for each, values in zip(inputs_of(model), inputs, strict=True)}
    try:
        return list(onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds))
    except Exception:  # It lacks many types and versions.
        return None


def _agrees(value: Value, tolerance: Array, other: Array) -> bool:
    """The other opinion has a rounding and approximations of its own, so it gets some slack."""
    if value.array.shape != other.shape:
        return False
    if not value.element:
        return bool(np.all(distances(value.array, other) <= tolerance))
    ours = in_double(rounded_to(value.element, value.array))
    scale = np.abs(ours).max(initial=0, where=np.isfinite(ours))
    slack = max(2 * rounding_unit(value.element), _SLACK) * scale + _SLACK / 100
    return bool(np.all(distances(ours, in_double(other)) <= tolerance + slack))


def _is_rounded(value: Value, expected: Array) -> bool:
    has_few_decimals = np.allclose(expected, in_double(expected).round(4), rtol=1e-6, atol=0)
    return has_few_decimals and np.allclose(value.array, expected, rtol=0, atol=2e-4)


def _are_close(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(
        in_double(first), in_double(second), 1e-2, 1e-3, equal_nan=True
    )
