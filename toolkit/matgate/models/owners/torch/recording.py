"""This module runs one op with PyTorch in f64, and records the simple ops that it is made of."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

from matgate.graphs.elements import Element
from matgate.models.owners import composites
from matgate.models.owners.torch.kinds import ARITHMETIC, SCATTERS, SIMPLE_OPS, kind_of, reduced_axes
from matgate.models.reference import exact, rounding
from matgate.models.reference.functions import Opaque
from matgate.models.reference.trace import UNDEFINED, NoReference, Poison, StepKind, Trace, Unsuitable, Value
from matgate.oracle.numbers import Array, rounded_to

_CONVERSIONS = {"_to_copy", "convert_element_type"}
_STATISTICS = {"mean", "var", "var_mean"}
# Their results depend on the shapes of their tensors, and not on the values.
_LIKE = {
    "zeros_like",
    "ones_like",
    "full_like",
    "empty_like",
    "new_zeros",
    "new_ones",
    "new_full",
    "new_empty",
}
_LIKE |= {"fill", "zero"}
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_NOT_DECOMPOSED = {*SIMPLE_OPS, *_CONVERSIONS, *_STATISTICS, *_LIKE, "where", "clamp"}


def run_op(trace: Trace, op: Any, named: dict[str, Any], element: Element) -> Any:
    """Gives the op's result, with a `Value` for each tensor, as in `named`. Its floats are of `element`."""
    with torch.inference_mode(), sdpa_kernel(SDPBackend.MATH):
        if _name_of(op) in _NOT_DECOMPOSED:
            return _Recorder(trace, element).record(op, named)
        # A decomposition may not cover these arguments, although the op does.
        with suppress(RuntimeError, TypeError, AssertionError):
            recorder = _Recorder(trace, element)
            tensors = tree_map(recorder.tensor_of, named)
            with recorder:
                decomposed = _call(op, tensors)
            result = tree_map(recorder.value_of, decomposed)
            if _is_confirmed(op, named, result):
                return result
        return _Recorder(trace, element).record_whole(op, named, _unknown_kind)


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, trace: Trace, element: Element) -> None:
        super().__init__()
        self._trace = trace
        self._element = element
        self._values: dict[int, tuple[torch.Tensor, Value]] = {}  # Holding the tensor keeps its id its own.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping it would import it, which takes seconds."""
        return False

    def tensor_of(self, value: Any) -> Any:
        if not isinstance(value, Value):
            return value
        tensor = _as_tensor(value.array)
        self._values[id(tensor)] = tensor, value
        return tensor

    def value_of(self, tensor: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if id(tensor) in self._values:
            return self._values[id(tensor)][1]
        with torch._C._DisableTorchDispatch():
            return self._constant(_as_array(tensor))

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = _name_of(op), kwargs or {}
        if name not in _NOT_DECOMPOSED:
            with self:
                result = op.decompose(*args, **kwargs)
                has_tensors = any(isinstance(each, torch.Tensor) for each in tree_flatten(args)[0])
                if result is NotImplemented and has_tensors and op in decomposition_table:
                    result = decomposition_table[op](*args, **kwargs)
            if result is not NotImplemented:
                return result
        names = [parameter.name for parameter in op._schema.arguments]
        named = tree_map(self.value_of, dict(zip(names, args, strict=False)) | kwargs)
        result = self.record(op, named)
        if op._schema.is_mutable:  # The tensor itself is left alone, since a replay needs its old values.
            self._values[id(args[0])] = args[0], result
            return args[0]
        return tree_map(self.tensor_of, result)

    def record_whole(self, op: Any, named: dict[str, Any], kind: Callable[[Array], StepKind]) -> Any:
        """Records one step for each tensor that the op gives."""
        leaves, structure = tree_flatten(named)
        operands = [leaf for leaf in leaves if isinstance(leaf, Value)]
        shapes: list[Any] = []

        def compute(number: int, *arrays: Array) -> Array:
            tensors = map(_as_tensor, arrays)
            filled = [next(tensors) if isinstance(leaf, Value) else leaf for leaf in leaves]
            results, shape = tree_flatten(_call_on_copies(op, tree_unflatten(filled, structure)))
            shapes[:] = [shape]
            return _as_array(torch.as_tensor(results[number]))

        results = [self._trace.record(kind, partial(compute, 0), operands, self._element)]
        for number in range(1, shapes[0].num_leaves):
            results.append(self._trace.record(kind, partial(compute, number), operands, self._element))
        return tree_unflatten(results, shapes[0])

    def record(self, op: Any, named: dict[str, Any]) -> Any:
        """Records an op that is not decomposed."""
        trace, name = self._trace, _name_of(op)
        operands = [leaf for leaf in tree_flatten(named)[0] if isinstance(leaf, Value)]
        gives_tensors = any("Tensor" in str(each.type) for each in op._schema.returns)
        if not gives_tensors:
            return _call_on_copies(op, _with_tensors(named, trace.decide))
        if not operands or (name in _LIKE and len(operands) == 1):
            return self._made(op, name, named)
        if name in _CONVERSIONS:
            return self._converted(operands[0], named.get("dtype"))
        if name == "where" and len(named) == 3:
            condition, *branches = named.values()
            return trace.record(exact.Select(), np.where, [condition, *self._promoted(branches)])
        if name == "clamp":
            return self._clamped(named)
        if name in _STATISTICS:
            return self._statistics(name, operands[0], named)
        if name in ARITHMETIC and any(each.element for each in operands) and not named.get("rounding_mode"):
            return self._arithmetic(name, named)
        if name in _COMPARISONS and isinstance(named.get("other"), float) and operands[0].element:
            threshold = rounding.threshold(trace, named["other"], operands[0].element)
            return trace.record(
                exact.Compare(), partial(_on_arrays, getattr(torch, name)), [operands[0], threshold]
            )
        # A number such as the bound of a clamp takes the type of the tensor that it meets.
        element = next((each.element for each in operands if each.element), self._element)
        named = {
            key: each if key.startswith("scales") else _as_stored(each, element)
            for key, each in named.items()
        }
        result = self.record_whole(op, named, partial(kind_of, name, operands, named))
        if isinstance(result, Value) and result.step:
            result.step.numbers = [each for each in named.values() if isinstance(each, int | float)]
        if name in SCATTERS and result.step.kind.only_moves:
            self._avoid_repeated_indices(op, named, operands)
        return result

    def _made(self, op: Any, name: str, named: dict[str, Any]) -> Value:
        """Gives a tensor that depends on no other one's values."""
        if name.startswith(("rand", "normal", "uniform", "bernoulli")):
            raise NoReference(f"there is no reference for {self._trace.place}, which is random")
        array = _as_array(_call_on_copies(op, _with_tensors(named)))
        if "empty" not in name:
            return self._constant(array)
        value = self._constant(np.zeros_like(array))
        cause = Unsuitable(f"it reads the empty tensor of {self._trace.place}", frozenset())
        value.poison = (
            Poison(np.broadcast_to(np.uint8(UNDEFINED), array.shape), cause) if array.size else None
        )
        return value

    def _constant(self, array: Array) -> Value:
        if array.dtype.kind != "f":
            return self._trace.constant(array)
        return rounding.rounded_constant(self._trace, array, self._element)

    def _converted(self, value: Value, target: torch.dtype | None) -> Value:
        if target is None:
            return value
        if target.is_floating_point:
            return rounding.converted(self._trace, value, self._element)
        return rounding.to_integer(self._trace, value, torch.empty(0, dtype=target).numpy().dtype)

    def _statistics(self, name: str, value: Value, named: dict[str, Any]) -> Any:
        trace, axes = self._trace, reduced_axes(value, named)
        value = rounding.converted(trace, value, self._element)
        results = [composites.mean(trace, value, axes)]
        if name != "mean":
            correction = named.get("correction")
            correction = named.get("unbiased", True) if correction is None else correction
            results.insert(0, composites.variance(trace, value, results[0], axes, correction))
        if not named.get("keepdim"):
            results = [trace.record(exact.Move(), partial(np.squeeze, axis=axes), [each]) for each in results]
        return tuple(results) if name == "var_mean" else results[0]

    def _promoted(self, operands: Sequence[Value | float]) -> list[Value]:
        """Converts tensors and plain numbers to the type of their op's result, which may round them."""
        tensors = [each for each in operands if isinstance(each, Value)]
        has_floats = any(
            each.element if isinstance(each, Value) else isinstance(each, float) for each in operands
        )

        def promoted(operand: Value | float) -> Value:
            if isinstance(operand, Value):
                return rounding.converted(self._trace, operand, self._element) if has_floats else operand
            kind = np.float64 if has_floats else tensors[0].array.dtype if tensors else None
            return self._constant(np.array(operand, kind))

        return list(map(promoted, operands))

    def _clamped(self, named: dict[str, Any]) -> Value:
        bounds = {key: named[key] for key in ("min", "max") if named.get(key) is not None}
        value, *promoted = self._promoted([named["self"], *bounds.values()])
        for key, bound in zip(bounds, promoted, strict=True):
            value = self._trace.record(
                exact.Bound(), np.maximum if key == "min" else np.minimum, [value, bound]
            )
        return value

    def _arithmetic(self, name: str, named: dict[str, Any]) -> Value:
        trace = self._trace
        given = [each for key, each in named.items() if key not in ("alpha", "rounding_mode")]
        *operands, alpha = self._promoted([*given, named.get("alpha", 1)])
        if name == "rsub":
            name, operands = "sub", operands[::-1]
        if named.get("alpha", 1) != 1:
            operands[1] = trace.record(rounding.Multiply(), np.multiply, [operands[1], alpha])
        compute = partial(_on_arrays, getattr(torch, name))
        return trace.record(ARITHMETIC[name](), compute, operands)

    def _avoid_repeated_indices(self, op: Any, named: dict[str, Any], operands: Sequence[Value]) -> None:
        """Scatters the numbers of the updates, and sees whether all of them arrive."""
        target, *indices, updates = operands
        if not indices or any(each.array.dtype == bool for each in indices):
            return
        numbers = np.arange(1.0, updates.array.size + 1).reshape(updates.array.shape)
        marked = {target: np.zeros(target.array.shape), updates: numbers}
        tensors = _with_tensors(named, lambda value: marked.get(value, value.array))
        arrived = np.unique(_as_array(_call_on_copies(op, tensors)))
        wanted = indices[0].array.size if "src" in named else updates.array.size
        if np.count_nonzero(arrived) < wanted:
            sources = frozenset[int]().union(*(each.sources for each in indices))
            raise Unsuitable(f"{self._trace.place} writes twice to one place", sources, wants_distinct=True)


def _unknown_kind(result: Array) -> StepKind:
    return Opaque() if result.dtype.kind == "f" else exact.Compare(is_elementwise=False)


def _with_tensors(
    named: dict[str, Any], array_of: Callable[[Value], Array] = lambda value: value.array
) -> Any:
    return tree_map(lambda leaf: _as_tensor(array_of(leaf)) if isinstance(leaf, Value) else leaf, named)


def _name_of(op: Any) -> str:
    """An op that works in place has the name of its plain twin."""
    return str(op.overloadpacket.__name__).removesuffix("_")


def _is_confirmed(op: Any, named: dict[str, Any], result: Any) -> bool:
    """Says whether the op itself gives what its decomposition has."""
    tensors = _with_tensors(named)
    pairs = zip(tree_flatten(result)[0], tree_flatten(_call_on_copies(op, tensors))[0], strict=True)
    for value, tensor in pairs:
        if isinstance(value, Value) and not value.poison and value.array.size:
            array = _as_array(tensor)
            slack = 1e-2 * np.abs(array).max(initial=0, where=np.isfinite(array)) if value.element else 0
            if array.shape != value.array.shape or not np.allclose(
                array, value.array, 0, slack, equal_nan=True
            ):
                return False
    return True


def _call(op: Any, named: dict[str, Any]) -> Any:
    parameters = [each for each in op._schema.arguments if each.name in named]
    positional = [named[each.name] for each in parameters if not each.kwarg_only]
    return op(*positional, **{each.name: named[each.name] for each in parameters if each.kwarg_only})


def _call_on_copies(op: Any, named: dict[str, Any]) -> Any:
    """Calls an op with every float type as f64, and without changing its arguments."""
    named = {key: torch.float64 if _is_float_type(each) else each for key, each in named.items()}
    first = next(iter(named), None)
    if first and op._schema.is_mutable:
        named[first] = named[first].clone()
    elif first and _name_of(op) in ("view", "_unsafe_view"):
        named[first] = named[first].contiguous()
    return _call(op, named)


def _on_arrays(function: Callable[..., torch.Tensor], *arrays: Array) -> Array:
    return _as_array(function(*map(_as_tensor, arrays)))


def _is_float_type(argument: Any) -> bool:
    return isinstance(argument, torch.dtype) and argument.is_floating_point


def _as_stored(argument: Any, element: Element) -> Any:
    return rounded_to(element, np.array(argument)).item() if isinstance(argument, float) else argument


def _as_tensor(array: Array) -> torch.Tensor:
    with torch._C._DisableTorchDispatch():
        return torch.from_numpy(np.asarray(array))


def _as_array(tensor: torch.Tensor) -> Array:
    return np.asarray((tensor.double() if tensor.is_floating_point() else tensor).numpy())
