"""Faults in the body of a generic op, as text."""

from collections.abc import Callable

from matgate.graphs.elements import Element
from mutation.subject import Box, Subject


def scaled_terms(subject: Subject, box: Box, factor: int) -> Callable[[str], str] | None:
    """Multiplies each term within the box by `factor`."""
    acc = subject.acc
    if acc.kind == "complex":
        return None
    if subject.step.windows and subject.step.result.shape[0] == 1:
        return None  # IREE misnumbers the indices of a convolution of one image, which would move the fault.
    lines = ["%inside_0 = arith.constant true"]
    for number, (loop, span) in enumerate(box.items(), 1):
        lines += [
            f"%{loop}_at = linalg.index {subject.step.loops.index(loop)} : index",
            f"%{loop}_start = arith.constant {span.start} : index",
            f"%{loop}_length = arith.constant {len(span)} : index",
            f"%{loop}_offset = arith.subi %{loop}_at, %{loop}_start : index",
            f"%{loop}_inside = arith.cmpi ult, %{loop}_offset, %{loop}_length : index",
            f"%inside_{number} = arith.andi %inside_{number - 1}, %{loop}_inside : i1",
        ]
    lines += [
        f"%factor = arith.constant {factor if acc.is_integer else float(factor)} : {acc.mlir}",
        f"%spoilt = arith.mul{'i' if acc.is_integer else 'f'} %product, %factor : {acc.mlir}",
        f"%bad = arith.select %inside_{len(box)}, %spoilt, %product : {acc.mlir}",
    ]
    return lambda text: _before_first_use(text, "%product", lines)


def stuck_bit(name: str, element: Element, bit: int, is_set: bool) -> Callable[[str], str] | None:
    """In every value that the contraction reads of an operand."""
    if (
        element.kind == "complex"
        or element.carrier.mlir != element.mlir
        or (element.bits < 16 and not element.is_integer)
    ):
        return None
    integer = f"i{element.bits}"
    lines = [
        f"%bits = arith.bitcast %{name}_value : {element.mlir} to {integer}",
        f"%mask = arith.constant {1 << bit if is_set else 2**element.bits - 1 - (1 << bit)} : {integer}",
        f"%stuck = arith.{'ori' if is_set else 'andi'} %bits, %mask : {integer}",
        f"%bad = arith.bitcast %stuck : {integer} to {element.mlir}",
    ]
    return lambda text: _before_first_use(text, f"%{name}_value", lines)


def _before_first_use(text: str, value: str, lines: list[str]) -> str:
    """`lines` define %bad, which then stands for `value`."""
    user = next(line for line in text.splitlines() if value in line.partition(" = ")[2])
    return text.replace(
        user, "\n".join([*lines, user.replace(f"{value},", "%bad,").replace(f"{value} ", "%bad ")]), 1
    )
