"""Formulas for one element, and the table of their operations. A new operation is one row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matgate.graphs.elements import BOOLEAN, INDEX, Element
from matgate.graphs.tensor import Tensor


@dataclass(frozen=True)
class ScalarOp:
    # Takes the numpy module and the operands. NumPy is passed in because only workers may load it.
    compute: Callable[..., Any]
    linalg: dict[str, str]  # Its spelling in the body of a generic op, by the kind of its last operand.
    rounds: bool = False  # Its exact result may not fit its type.
    clips: bool = False  # It hides the values on one side of a bound.
    compares: bool = False  # It gives a truth value.


def _spelt(floats: str, signed: str, unsigned: str | None = None, complexes: str = "") -> dict[str, str]:
    spellings = {"float": floats, "signed": signed, "unsigned": unsigned or signed, "complex": complexes}
    return {kind: spelling for kind, spelling in spellings.items() if spelling}


SCALAR_OPS = {
    "add": ScalarOp(
        lambda np, a, b: a + b, _spelt("arith.addf", "arith.addi", complexes="complex.add"), rounds=True
    ),
    "subtract": ScalarOp(
        lambda np, a, b: a - b, _spelt("arith.subf", "arith.subi", complexes="complex.sub"), rounds=True
    ),
    "multiply": ScalarOp(
        lambda np, a, b: a * b, _spelt("arith.mulf", "arith.muli", complexes="complex.mul"), rounds=True
    ),
    "maximum": ScalarOp(
        lambda np, a, b: np.maximum(a, b), _spelt("arith.maximumf", "arith.maxsi", "arith.maxui"), clips=True
    ),
    "minimum": ScalarOp(
        lambda np, a, b: np.minimum(a, b), _spelt("arith.minimumf", "arith.minsi", "arith.minui"), clips=True
    ),
    "greater": ScalarOp(
        lambda np, a, b: a > b, _spelt("arith.cmpf ogt,", "arith.cmpi sgt,", "arith.cmpi ugt,"), compares=True
    ),
    "select": ScalarOp(
        lambda np, condition, a, b: np.where(condition, a, b),
        _spelt("arith.select", "arith.select", complexes="arith.select"),
    ),
}


@dataclass(frozen=True, slots=True, eq=False)
class Read:
    """The element of a tensor at the step's position. It is broadcast along dimensions that it lacks."""

    tensor: Tensor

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
    """Floats round to nearest, with ties to even. Integers wrap."""

    operand: "Scalar"
    element: Element


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    op: str  # A key of SCALAR_OPS.
    operands: tuple["Scalar", ...]
    element: Element
    name: str = ""


Scalar = Read | Constant | Position | Cast | Operation


def apply(op: str, *operands: Scalar, name: str = "") -> Operation:
    element = BOOLEAN if SCALAR_OPS[op].compares else operands[-1].element
    return Operation(op, operands, element, name)


def walk(formula: Scalar) -> list[Scalar]:
    """Each part of the formula once, and after its operands."""
    ordered: dict[Scalar, None] = {}

    def visit(part: Scalar) -> None:
        if part in ordered:
            return
        if isinstance(part, Cast):
            visit(part.operand)
        elif isinstance(part, Operation):
            for operand in part.operands:
                visit(operand)
        ordered[part] = None

    visit(formula)
    return list(ordered)
