"""A function's arguments and results, from its signature and from what the user gave for them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from matgate.errors import unknown_name
from matgate.families.files import named_path
from matgate.graphs.elements import BOOLEAN, ELEMENTS, Element
from matgate.models.reading.attributes import Unreadable, ValueType, parse_element, parse_numbers, parse_type
from matgate.models.reading.reader import MAX_ELEMENTS, Argument
from matgate.models.reading.syntax import Module, Op, split_signature
from matgate.oracle.numbers import Array, dtype

_SPEC = re.compile(r"(?P<shape>(?:\d+(?:x|$|(?==)))*)(?P<element>[a-z]\w*)?(?:=(?P<values>.*))?", re.DOTALL)


def choose_function(module: Module, name: str | None) -> Op:
    """Raises ValueError, like the others here."""
    public = {
        symbol: op
        for symbol, op in module.functions.items()
        if "private" not in op.attributes.get("sym_visibility", "")
    }
    if not public:
        raise ValueError("it has no public function")
    if name is None and len(public) > 1:
        raise ValueError(f"it has several functions, so choose one with --function: {', '.join(public)}")
    name = next(iter(public)) if name is None else name.removeprefix("@")
    if name not in public:
        raise ValueError(unknown_name("function", name, public))
    return public[name]


def signature_of(function: Op) -> tuple[list[ValueType], list[ValueType]]:
    """Raises `Unreadable` for a type that cannot cross a call."""
    taken, given = (
        list(map(parse_type, side)) for side in split_signature(function.attributes["function_type"])
    )
    for element, _, is_tensor in (*taken, *given):
        is_carried = element.carrier.mlir == element.mlir and element.kind != "complex"
        if not (is_carried if is_tensor else element.is_integer or element.name == "f32"):
            raise Unreadable(f"an argument or a result of {element.name}")
    return taken, given


def signless(element: Element) -> Element:
    return ELEMENTS[element.mlir] if element.kind == "unsigned" and element is not BOOLEAN else element


def parse_arguments(types: Sequence[ValueType], specs: Sequence[str]) -> list[Argument]:
    if specs and len(specs) != len(types):
        raise ValueError(f"it takes {len(types)} arguments, and --input gives {len(specs)}")
    arguments = []
    for number, kind in enumerate(types):
        try:
            shape, values = _parse_spec(specs[number].strip(), kind) if specs else (kind.shape, None)
            arguments.append(_argument(kind, shape, values))
        except ValueError as error:
            raise ValueError(f"argument {number + 1}, a {_described(kind)}: {error}") from None
    return arguments


def load_results(types: Sequence[ValueType], paths: Sequence[str]) -> list[Argument]:
    if len(paths) != len(types):
        raise ValueError(f"it gives {len(types)} results, and --expected gives {len(paths)}")
    results = []
    for kind, path in zip(types, paths, strict=True):
        try:
            values = _load(path.removeprefix("@"), kind.element)
            results.append(_argument(kind, values.shape, values))
        except ValueError as error:
            raise ValueError(f"the expected {_described(kind)}: {error}") from None
    return results


def _described(kind: ValueType) -> str:
    return "x".join([*("?" if size is None else str(size) for size in kind.shape), kind.element.name])


def _argument(kind: ValueType, shape: tuple[int | None, ...], values: Array | None) -> Argument:
    sizes = tuple(size for size in shape if size is not None)
    if len(sizes) < len(shape):
        raise ValueError("its sizes are dynamic, so give each argument with --input, as in --input 2x16")
    fits = len(sizes) == len(kind.shape) and all(
        wanted in (None, size) for wanted, size in zip(kind.shape, sizes, strict=True)
    )
    if not fits:
        raise ValueError(f"it cannot have the sizes {list(sizes)}")
    element = signless(kind.element)
    return Argument(
        element, sizes, not kind.is_tensor, None if values is None else values.view(dtype(element))
    )


def _parse_spec(spec: str, kind: ValueType) -> tuple[tuple[int, ...], Array | None]:
    element, path = kind.element, named_path(spec)
    if path and path.lower().endswith(".npy"):
        values = _load(path, element)
        return values.shape, values
    if not kind.is_tensor and not spec[:1].isalpha():  # A number, as iree-run-module takes it.
        spec = f"={spec}"
    found = _SPEC.fullmatch(re.sub(r"(?<=\d)\s*[X\u00d7]\s*(?=\w)", "x", spec))
    if not found or not spec:
        raise ValueError(f"{spec!r} must be a shape (2x16), a .npy file, or values as in 2x16xf32=1")
    if found["element"] and not _is_same_storage(found["element"], element):
        raise ValueError(f"{spec[:40]!r} has the type {found['element']}")
    shape = tuple(int(size) for size in found["shape"].split("x") if size)
    if (count := np.prod(shape, dtype=float)) > MAX_ELEMENTS:
        raise ValueError(f"{count:,.0f} elements are beyond the limit of {MAX_ELEMENTS:,}")
    if found["values"] is None:
        return shape, None
    values = (
        np.fromfile(path, dtype(element))
        if path
        else parse_numbers(re.findall(r"[^\[\],\s]+", found["values"]), element)
    )
    if values.size not in (1, count):
        raise ValueError(f"{spec[:40]!r} has {values.size} values, and not {count:.0f}")
    return shape, np.resize(values, shape)


def _is_same_storage(name: str, element: Element) -> bool:
    try:
        return parse_element(name).mlir == element.mlir
    except Unreadable:
        return False


def _load(path: str, element: Element) -> Array:
    """Floats are rounded to the type. Anything else must fit it as it is."""
    try:
        values: Array = np.load(Path(path), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is no .npy file of numbers: {error}") from None
    kind = dtype(element)
    # NumPy stores a type that it does not know, such as bf16, as bytes. MLIR's integers have no sign.
    is_same_bits = values.dtype.kind == "V" or (values.dtype.kind in "iu" and kind.kind in "iu")
    if is_same_bits and values.itemsize == kind.itemsize:
        return np.array(values, values.dtype.newbyteorder("="), order="C").view(kind)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {values.dtype}")
    with np.errstate(all="ignore"):
        converted = values.astype(kind, order="C")
    if element.is_integer and not np.array_equal(converted, values):
        raise ValueError(f"{path} holds {values.dtype} values that are no {element.name}")
    return converted
