"""The dialects that a graph can be written in, and what each of them cannot say."""

from matgate.graphs.elements import Element
from matgate.graphs.steps import Contraction

LINALG = "linalg"
# With the dialect's own ops; the same with every optional attribute given; and with its most general ops.
FORMS = ("named", "explicit", "generic")

_FLOATS = ("f64", "f32", "f16", "bf16", "f8E5M2", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ")
_INTEGERS = ("i64", "i32", "i16", "i8", "ui8", "i1")
_WIDE_UNSIGNED = ("ui64", "ui32", "ui16")
FRONTEND_ELEMENTS = {
    "onnx": (*_FLOATS, *_INTEGERS, *_WIDE_UNSIGNED),
    "torch": (*_FLOATS, *_INTEGERS),
    "stablehlo": (*_FLOATS, *_INTEGERS, *_WIDE_UNSIGNED),
}


def is_matrix_product(step: Contraction) -> bool:
    """Whether NumPy's `matmul` can say it, given its operands in the right order."""
    batch, rows, columns, summed = step.groups
    is_of_matrices = bool(rows and columns)
    return len(summed) == 1 and len(columns) <= 1 and (is_of_matrices or not batch)


def is_of_bytes(*elements: Element) -> bool:
    return all(element.name in ("i8", "ui8") for element in elements)


def why_unspellable(dialect: str, form: str, elements: set[Element], steps: list[Contraction]) -> str | None:
    if dialect == LINALG:
        return "linalg has no optional attributes to make explicit" if form == "explicit" else None
    for element in sorted(elements, key=lambda element: element.name):
        if element.name not in FRONTEND_ELEMENTS[dialect]:
            return f"{dialect} takes no {element.name}"
    return next(filter(None, (_why_not_this_sum(dialect, form, step) for step in steps)), None)


def _why_not_this_sum(dialect: str, form: str, step: Contraction) -> str | None:
    acc = step.result.element
    if step.windows and form == "generic":
        return f"{dialect} has no generic op for a convolution"
    if dialect == "torch" and step.windows and acc.is_integer:
        return "torch has no convolution of integers"
    if dialect != "onnx":
        return None
    if acc.name in ("i8", "i16"):
        return f"onnx sums nothing in {acc.name}"
    if acc.name == "bf16" and not step.windows and (form == "generic" or not is_matrix_product(step)):
        return "onnx has no Einsum of bf16"
    return None
