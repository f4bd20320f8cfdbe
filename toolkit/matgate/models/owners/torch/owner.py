"""The torch owner follows a function of the torch dialect, and has PyTorch run each of its ops."""

import importlib
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from matgate.graphs.elements import F32, Element
from matgate.models.owners.torch.recording import run_op
from matgate.models.reading.attributes import ValueType, constant_values, parse_type
from matgate.models.reading.syntax import Block, Module, Op, unquoted
from matgate.models.reference import rounding
from matgate.models.reference.trace import NoReference, Trace, Unsuitable, Value, first_line, require_room
from matgate.oracle.numbers import Array, dtype, in_double

# c10's ScalarType, by its numbers. Every float type is computed in f64.
_TYPES = {0: torch.uint8, 1: torch.int8, 2: torch.int16, 3: torch.int32, 4: torch.int64, 11: torch.bool}
_TYPES |= dict.fromkeys([5, 6, 7, 15, 23, 24, 25, 26], torch.float64)
# They say where a tensor lies, which makes no difference to its values.
_PLACEMENT = ("device", "layout", "pin_memory", "memory_format")
_PLAIN_PLACEMENT = {"device": torch.device("cpu"), "memory_format": torch.contiguous_format}
_PASSING_ON = {
    *(
        "torch.tensor_static_info_cast",
        "torch.derefine",
        "torch.prim.unchecked_cast",
        "torch.copy.to_vtensor",
    ),
    *("torch_c.from_builtin_tensor", "torch_c.to_builtin_tensor", "util.optimization_barrier"),
}
_WITHOUT_EFFECT = {"torch.symbolic_int", "torch.bind_symbolic_shape", "torch.aten._assert_tensor_metadata"}
_WITHOUT_EFFECT |= {"torch.aten.sym_constrain_range", "torch.aten.sym_constrain_range_for_size"}
# These take plain numbers, for which `torch.ops` has no op.
_ON_NUMBERS = {
    **{f"aten.{name}.int": getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "neg")},
    **{f"aten.{name}.int": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **dict.fromkeys(["aten.size.int", "aten.sym_size.int"], lambda value, dim: value.array.shape[dim]),
    "aten.size": lambda value: list(value.array.shape),
    "aten.__getitem__.t": operator.getitem,
}


class TorchOwner:
    integer_bits = 20
    changes_state = False

    def __init__(self, module: Module, function: Op, written: Sequence[int]) -> None:
        torch.set_default_dtype(torch.float64)
        self._module = module
        self._function = function
        self._written = written
        self._trace = Trace(is_drawn=False)
        self._parsed_constant = cache(self._parse_constant)

    def run(self, trace: Trace) -> list[Value]:
        self._trace = trace
        body = self._function.body
        values: dict[str, Any] = {}
        results = self._block(body, trace.arguments, values)
        names = list(body.arguments)
        return [*results, *(values[names[number]] for number in self._written)]

    def _block(self, block: Block, arguments: Sequence[Any], values: dict[str, Any]) -> list[Any]:
        values.update(zip(block.arguments, arguments, strict=True))
        *ops, end = block.ops
        for op in ops:
            self._trace.place = op.place
            results = self._results_of(op, [values[name] for name in op.operands], values)
            values.update(zip(op.results, results, strict=True))
        return [values[name] for name in end.operands]

    def _results_of(self, op: Op, operands: list[Any], values: dict[str, Any]) -> Sequence[Any]:
        match op.name:
            case "torch.vtensor.literal" | "arith.constant":
                return [rounding.literal(self._trace, *self._parsed_constant(op.attributes["value"]))]
            case "util.global.load":
                return [self._global(op)]
            case name if name.startswith("torch.constant."):
                return [_constant(op)]
            case "torch.prim.ListConstruct" | "torch.prim.TupleConstruct":
                return [operands]
            case "torch.prim.ListUnpack" | "torch.prim.TupleUnpack":
                return list(operands[0])
            case "torch.overwrite.tensor.contents":
                values[op.operands[1]] = operands[0]
                return []
            case "torch.runtime.assert" | "torch.aten._assert_scalar":
                if not operands[0]:
                    raise Unsuitable(f"{op.place} does not hold", frozenset())
                return []
            case "func.call" if not any("!torch.tensor" in kind for kind in op.operand_types):
                return self._block(self._module.functions[op.reference("callee")].body, operands, {})
            case name if name in _PASSING_ON:
                return operands
            case name if name in _WITHOUT_EFFECT:
                return [None] * len(op.results)
        name = unquoted(op.attributes["name"]) if op.name == "torch.operator" else op.name
        name = name.removeprefix("torch.")
        if name in _ON_NUMBERS:
            return [_ON_NUMBERS[name](*operands)]
        # Views of a mutable tensor would have to be followed, and exporters write none.
        if op.regions or any("!torch.tensor" in kind for kind in (*op.operand_types, *op.result_types)):
            raise NoReference(f"there is no reference for {op.place}")
        return self._run(op, name, operands)

    def _run(self, op: Op, name: str, operands: list[Any]) -> Sequence[Any]:
        try:
            function = _torch_op(name)
            pairs = list(zip(function._schema.arguments, operands, strict=True))
            named = {each.name: _as_argument(each, operand) for each, operand in pairs}
        except (AttributeError, KeyError, ValueError):
            raise NoReference(f"PyTorch {torch.__version__} has no op for {op.place}") from None
        declared = [
            parse_type(kind) if kind.startswith("!torch.vtensor<[") else None for kind in op.result_types
        ]
        require_room(sum(each.least_size for each in declared if each))
        elements = [each.element for each in declared if each and not each.element.is_integer]
        elements += [each.element for each in _values_among(operands) if each.element]
        try:
            result = run_op(self._trace, function, named, next(iter(elements), F32))
        except (RuntimeError, TypeError) as error:
            raise NoReference(f"{op.place} fails: {first_line(error)}") from None
        results = result if len(op.results) > 1 else [result][: len(op.results)]
        for value, kind in zip(results, declared, strict=True):
            # The results that an op gives only in training are empty, and nothing uses them.
            if kind and value.array.size and not _has_type(value, kind):
                shape = list(value.array.shape)
                raise NoReference(
                    f"{op.place} gives {shape} of {value.array.dtype} in PyTorch, unlike its type"
                )
        return list(results)

    def _global(self, op: Op) -> Value:
        [declared] = [each for each in self._module.ops if each.symbol == op.reference("global")]
        if "initial_value" not in declared.attributes:
            raise NoReference(f"there is no reference for {op.place}, whose global has no value")
        return rounding.literal(self._trace, *self._parsed_constant(declared.attributes["initial_value"]))

    def _parse_constant(self, text: str) -> tuple[Array, Element]:
        element, values = constant_values(text, self._module.resources)
        return values if element.is_integer else in_double(values), element


def _constant(op: Op) -> Any:
    text = op.attributes.get("value", "")
    match op.name.removeprefix("torch.constant."):
        case "none":
            return None
        case "bool":
            return text == "true"
        case "str" | "device":
            return unquoted(text)
    return constant_values(text, {})[1].item()


def _torch_op(name: str) -> Any:
    namespace, op, *overload = name.split(".")
    if namespace == "quantized_decomposed":
        importlib.import_module("torch.ao.quantization.fx._decomposed")  # That defines its ops.
    return getattr(getattr(getattr(torch.ops, namespace), op), overload[0] if overload else "default")


def _as_argument(parameter: Any, operand: Any) -> Any:
    if parameter.name in _PLACEMENT:
        return None if "Optional" in str(parameter.type) else _PLAIN_PLACEMENT[parameter.name]
    if parameter.name.endswith("dtype") and operand is not None:
        return _TYPES[operand]
    return operand


def _values_among(operands: Sequence[Any]) -> list[Value]:
    flat = [each for operand in operands for each in (operand if isinstance(operand, list) else [operand])]
    return [each for each in flat if isinstance(each, Value)]


def _has_type(value: Value, declared: ValueType) -> bool:
    element = declared.element
    has_element = value.array.dtype == dtype(element) if element.is_integer else bool(value.element)
    return has_element and declared.admits(value.array.shape)
