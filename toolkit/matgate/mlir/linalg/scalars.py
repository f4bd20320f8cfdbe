"""The bodies of generic ops: what happens to one element."""

import itertools
from collections.abc import Sequence

from matgate.graphs.elements import ELEMENTS, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.graphs.scalars import Cast, Constant, Operation, Position, Read, Scalar, walk
from matgate.graphs.steps import Contraction, Map, Reduction
from matgate.mlir.writer import literal


class Body:
    """Collects lines. An input is seen as %NAME_value, and the output as %old."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def define(self, name: str, text: str) -> str:
        self.lines.append(f"%{name} = {text}")
        return f"%{name}"

    def operation(self, name: str, op: str, operands: Sequence[str], element: Element) -> str:
        """`element` is the type of the last operand."""
        spelling = SCALAR_OPS[op].linalg[element.kind]
        return self.define(name, f"{spelling} {', '.join(operands)} : {element.mlir}")

    def cast(self, value: str, source: Element, target: Element) -> str:
        if source.mlir == target.mlir:
            return value
        name = value.removeprefix("%")
        if source.kind == target.kind == "float" and source.bits == target.bits:
            # f16 and bf16 have no cast between them.
            value = self.define(f"{name}_f32", f"arith.extf {value} : {source.mlir} to f32")
            source = ELEMENTS["f32"]
        op = _cast_op(source, target)
        return self.define(f"{name}_cast", f"arith.{op} {value} : {source.mlir} to {target.mlir}")

    def finish(self, value: str, element: Element) -> list[str]:
        return [*self.lines, f"linalg.yield {value} : {element.mlir}"]


def constant(value: float, element: Element) -> str:
    if element.kind == "complex":
        return f"complex.constant [{float(value)} : f32, 0.0 : f32] : {element.mlir}"
    return f"arith.constant {literal(value, element)} : {element.mlir}"


def contraction_body(step: Contraction) -> list[str]:
    body = Body()
    acc = step.result.element
    factors = []
    for operand, scale in itertools.zip_longest((step.lhs, step.rhs), step.scales):
        value = f"%{operand.name}_value"
        if scale:
            types = f"{operand.element.mlir}, {scale.element.mlir} to {acc.mlir}"
            scaling = f"arith.scaling_extf {value}, %{scale.name}_value : {types}"
            factors.append(body.define(f"{operand.name}_scaled", scaling))
        else:
            factors.append(body.cast(value, operand.element, acc))
    product = body.operation("product", "multiply", factors, acc)
    total = body.operation("new", "add", ["%old", product], acc)
    return body.finish(total, acc)


def reduction_body(step: Reduction) -> list[str]:
    body, element = Body(), step.result.element
    return body.finish(
        body.operation("new", step.op, ["%old", f"%{step.operand.name}_value"], element), element
    )


def map_body(step: Map) -> list[str]:
    body = Body()
    parts = walk(step.formula)
    constants = [part for part in parts if isinstance(part, Constant)]
    positions = [part for part in parts if isinstance(part, Position)]
    positions.sort(key=lambda position: step.loops.index(position.dim))
    values: dict[Scalar, str] = {}
    for number, part in enumerate(dict.fromkeys([*constants, *positions, *parts])):
        unnamed = "new" if part is step.formula else f"value_{number}"
        match part:
            case Read():
                values[part] = f"%{part.tensor.name}_value"
            case Constant():
                values[part] = body.define(part.name or unnamed, constant(part.value, part.element))
            case Position():
                loop = step.loops.index(part.dim)
                values[part] = body.define(part.name or unnamed, f"linalg.index {loop} : index")
            case Cast():
                values[part] = body.cast(values[part.operand], part.operand.element, part.element)
            case Operation():
                operands = [values[operand] for operand in part.operands]
                element = part.operands[-1].element
                values[part] = body.operation(part.name or unnamed, part.op, operands, element)
    return body.finish(values[step.formula], step.result.element)


def _cast_op(source: Element, target: Element) -> str:
    is_unsigned = source.kind == "unsigned"
    narrows = source.bits > target.bits
    if source.is_integer and target.is_integer:
        widening = "extui" if is_unsigned else "extsi"
        return "trunci" if narrows else widening
    if source.is_integer:
        return "uitofp" if is_unsigned else "sitofp"
    if target.is_integer:
        return "fptoui" if target.kind == "unsigned" else "fptosi"
    return "truncf" if narrows else "extf"
