"""What ONNX itself says of a model. Only a command that is given one imports this."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from matgate.errors import InvalidFile
from matgate.graphs.elements import BOOLEAN, ELEMENTS
from matgate.models.reading.arguments import parse_arguments
from matgate.models.reading.attributes import ValueType
from matgate.oracle.numbers import Array, dtype

try:
    import onnx
    from google.protobuf.message import DecodeError
    from onnx.reference import ReferenceEvaluator

    from matgate.models.owners.onnx.corrections import CORRECTED_OPS
except ImportError:
    raise InvalidFile(
        "an .onnx file needs the onnx package. Install matgate with its extra: '.[onnx]'"
    ) from None


class NotEvaluated(Exception):
    """ONNX's evaluator lacks an op, or refuses the inputs."""


@lru_cache(maxsize=1)
def load_model(path: Path) -> onnx.ModelProto:
    try:
        onnx.checker.check_model(path)
        return onnx.load(path)
    except (onnx.checker.ValidationError, DecodeError, OSError) as error:
        raise InvalidFile(f"{path} is no valid ONNX model: {str(error).strip().splitlines()[0]}") from None


def opset_of(path: Path) -> int:
    return max(
        (each.version for each in load_model(path).opset_import if each.domain in ("", "ai.onnx")), default=0
    )


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Without those that have a default."""
    defaults = {initializer.name for initializer in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in defaults]


def shapes_of_inputs(model: onnx.ModelProto, specs: Sequence[str]) -> list[tuple[int, ...]]:
    """Raises ValueError."""
    by_dtype = {dtype(element): element for element in (*reversed(ELEMENTS.values()), BOOLEAN)}
    types = []
    for tensor in (each.type.tensor_type for each in inputs_of(model)):
        shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
        element = by_dtype.get(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        if not element:
            raise ValueError("it has an input that is no tensor of numbers")
        types.append(ValueType(element, shape, is_tensor=True))
    return [argument.shape for argument in parse_arguments(types, specs)]


def evaluate(path: Path, arguments: Sequence[Array]) -> list[Array]:
    model = load_model(path)
    feeds = {
        each.name: values.view(onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type))
        for each, values in zip(inputs_of(model), arguments, strict=True)
    }
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(model, new_ops=CORRECTED_OPS)
            return list(map(np.asarray, evaluator.run(None, feeds)))
    except Exception as error:  # Its ops raise whatever NumPy does.
        raise NotEvaluated(
            f"ONNX's evaluator failed: {str(error).strip().partition(chr(10))[0][:300]}"
        ) from None
