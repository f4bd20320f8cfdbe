"""This module loads an ONNX model. Only a command that is given one imports it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from matgate.errors import InvalidFile, NoVerdict
from matgate.graphs.elements import BOOLEAN, ELEMENTS, Element
from matgate.models.owners.extras import missing_extra
from matgate.models.reading.arguments import parse_arguments
from matgate.models.reading.attributes import ValueType
from matgate.oracle.numbers import dtype

try:
    import onnx
    from google.protobuf.message import DecodeError
except ImportError:
    raise NoVerdict(missing_extra("onnx")) from None


_ELEMENTS_BY_DTYPE = {dtype(element): element for element in (*reversed(ELEMENTS.values()), BOOLEAN)}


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


def element_of(data_type: int) -> Element | None:
    return _ELEMENTS_BY_DTYPE.get(onnx.helper.tensor_dtype_to_np_dtype(data_type))


def shapes_of_inputs(model: onnx.ModelProto, specs: Sequence[str]) -> list[tuple[int, ...]]:
    """Raises ValueError."""
    types = []
    for tensor in (each.type.tensor_type for each in inputs_of(model)):
        shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
        element = element_of(tensor.elem_type)
        if not element:
            raise ValueError("it has an input that is no tensor of numbers")
        types.append(ValueType(element, shape, is_tensor=True))
    return [argument.shape for argument in parse_arguments(types, specs)]
