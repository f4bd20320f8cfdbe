"""Formulas for one element."""

from dataclasses import dataclass

from matgate.graphs.elements import BOOLEAN, INDEX, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.tensor import Tensor


@dataclass(frozen=True, slots=True, eq=False)
class Read:
    """The element of a tensor at the step's position. It is broadcast along dimensions that it lacks."""

    tensor: Tensor

    @property
    def element(self) -> Element:
        return self.tensor.element


@dataclass(frozen=True, slots=True, eq=False)
class Lookup:
    """The element of a tensor at indices that are computed."""

    tensor: Tensor
    indices: tuple["Scalar", ...]

    @property
    def element(self) -> Element:
        return self.tensor.element


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    value: float
    element: Element
    name: str = ""  # For its value in the MLIR, as for the others below.


@dataclass(frozen=True, slots=True, eq=False)
class Position:
    """The step's index along one dimension."""

    dim: str
    name: str = ""
    element: Element = INDEX


@dataclass(frozen=True, slots=True, eq=False)
class Cast:
    """Floats round to nearest, with ties to even, and towards zero into an integer. Integers wrap."""

    operand: "Scalar"
    element: Element
    flags: frozenset[str] = frozenset()  # As for an `Operation`.


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    op: str  # A key of SCALAR_OPS.
    operands: tuple["Scalar", ...]
    element: Element
    name: str = ""
    flags: frozenset[str] = frozenset()  # Promises such as `nsw`. Where one is broken, the result is poison.


Scalar = Read | Lookup | Constant | Position | Cast | Operation


def apply(op: str, *operands: Scalar, name: str = "") -> Operation:
    element = BOOLEAN if SCALAR_OPS[op].compares else operands[-1].element
    return Operation(op, operands, element, name)


def cast(operand: Scalar, element: Element) -> Scalar:
    return operand if operand.element is element else Cast(operand, element)


def operands_of(part: Scalar) -> tuple[Scalar, ...]:
    if isinstance(part, Cast):
        return (part.operand,)
    if isinstance(part, Lookup):
        return part.indices
    return part.operands if isinstance(part, Operation) else ()


def tensors_in(formula: Scalar) -> tuple[Tensor, ...]:
    return tuple(dict.fromkeys(part.tensor for part in walk(formula) if isinstance(part, Read | Lookup)))


def walk(formula: Scalar) -> list[Scalar]:
    """Each part of the formula once, and after its operands."""
    ordered: dict[Scalar, None] = {}
    waiting = [formula]
    while waiting:
        missing = [operand for operand in operands_of(waiting[-1]) if operand not in ordered]
        if missing:
            waiting.append(missing[0])
        else:
            ordered[waiting.pop()] = None
    return list(ordered)
