"""The bodies of generic ops: what happens to one element. Each ends with a yield that lacks its type."""

from matgate.cases.elements import MX_SCALE, Element, Types

_ARITHMETIC = {
    "float": ("arith.mulf", "arith.addf"),
    "complex": ("complex.mul", "complex.add"),
    "signed": ("arith.muli", "arith.addi"),
}


def zero(name: str, element: Element) -> str:
    if element.kind == "complex":
        return f"{name} = complex.constant [0.0 : f32, 0.0 : f32] : {element.mlir}"
    return f"{name} = arith.constant {'0' if element.is_integer else '0.0'} : {element.mlir}"


def multiply_add(types: Types, scaled: bool) -> list[str]:
    acc = types.acc
    lines: list[str] = []
    factors = []
    for side, element in ("lhs", types.lhs), ("rhs", types.rhs):
        if scaled:
            factors.append(f"%{side}_scaled")
            lines.append(
                f"%{side}_scaled = arith.scaling_extf %{side}_value, %{side}_scales_value"
                f" : {element.mlir}, {MX_SCALE.mlir} to {acc.mlir}"
            )
        else:
            factors.append(_cast(f"%{side}_value", element, acc, lines))
    multiply, add = _ARITHMETIC[acc.kind]
    return [
        *lines,
        f"%product = {multiply} {', '.join(factors)} : {acc.mlir}",
        f"%new = {add} %old, %product : {acc.mlir}",
        "linalg.yield %new",
    ]


def epilogue(kind: str, acc: Element, result: Element, rank: int) -> list[str]:
    lines: list[str] = []
    new = "%new"
    if kind == "bias":
        lines = [f"%new = {_ARITHMETIC[acc.kind][1]} %sum_value, %bias_value : {acc.mlir}"]
    elif kind == "relu":
        maximum = "arith.maxsi" if acc.is_integer else "arith.maximumf"
        lines = [zero("%floor", acc), f"%new = {maximum} %sum_value, %floor : {acc.mlir}"]
    elif kind == "tril":
        lines = [
            zero("%masked", acc),
            f"%row = linalg.index {rank - 2} : index",
            f"%column = linalg.index {rank - 1} : index",
            "%above = arith.cmpi sgt, %column, %row : index",
            f"%new = arith.select %above, %masked, %sum_value : {acc.mlir}",
        ]
    else:
        new = _cast("%sum_value", acc, result, lines)
    return [*lines, f"linalg.yield {new}"]


def _cast(value: str, source: Element, target: Element, lines: list[str]) -> str:
    """Adds the conversion to `lines`, if one is needed, and gives the name of the converted value."""
    if source.mlir == target.mlir:
        return value
    unsigned = source.kind == "unsigned"
    if target.is_integer:
        op = "trunci" if source.bits > target.bits else "extui" if unsigned else "extsi"
    elif source.is_integer:
        op = "uitofp" if unsigned else "sitofp"
    elif source.bits == target.bits:
        # f16 and bf16 have no cast between them.
        lines.append(f"{value}_f32 = arith.extf {value} : {source.mlir} to f32")
        lines.append(f"{value}_cast = arith.truncf {value}_f32 : f32 to {target.mlir}")
        return f"{value}_cast"
    else:
        op = "truncf" if source.bits > target.bits else "extf"
    lines.append(f"{value}_cast = arith.{op} {value} : {source.mlir} to {target.mlir}")
    return f"{value}_cast"
