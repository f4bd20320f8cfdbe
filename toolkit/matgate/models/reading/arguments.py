"""A function's arguments and results, from its signature and from what the user gave for them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from matgate.errors import unknown_name
from matgate.families.files import named_path
from matgate.graphs.elements import Element
from matgate.models.reading.attributes import Unreadable, ValueType, parse_element, parse_numbers, parse_type
from matgate.models.reading.reader import Argument
from matgate.models.reading.syntax import Module, Op, split_list, split_signature
from matgate.models.reading.tracer import MAX_ELEMENTS
from matgate.oracle.numbers import Array, dtype

_TRUTHS = {"true": 1, "false": 0}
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


def written_arguments(function: Op) -> dict[int, int | None]:
    """Gives the arguments that a function is declared to change, each with the result that it then holds.

    That is None for a mutable tensor of torch's, which the function's own ops write.
    """
    types, _ = split_signature(function.attributes["function_type"])
    written: dict[int, int | None] = {
        number: None for number, kind in enumerate(types) if kind.startswith("!torch.tensor")
    }
    for number, attributes in enumerate(split_list(function.attributes.get("arg_attrs", "[]")[1:-1])):
        if found := re.search(r"iree\.abi\.output = (\d+)", attributes):
            written[number] = int(found[1])
    return written


def parse_arguments(types: Sequence[ValueType], specs: Sequence[str]) -> list[Argument]:
    if specs and len(specs) != len(types):
        raise ValueError(f"it takes {len(types)} arguments, and --input gives {len(specs)}")
    arguments = []
    for number, kind in enumerate(types):
        try:
            arguments.append(
                _parse_spec(specs[number].strip(), kind) if specs else _argument(kind, kind.shape)
            )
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


def _argument(kind: ValueType, shape: tuple[int | None, ...], values: Array | None = None) -> Argument:
    sizes = tuple(size for size in shape if size is not None)
    if len(sizes) < len(shape):
        raise ValueError("its sizes are dynamic, so give each argument with --input, as in --input 2x16")
    if not kind.admits(sizes):
        raise ValueError(f"it cannot have the sizes {list(sizes)}")
    return Argument(kind.element, sizes, not kind.is_tensor, values)


def _parse_spec(spec: str, kind: ValueType) -> Argument:
    element, path = kind.element, named_path(spec)
    if path and path.lower().endswith(".npy"):
        values = _load(path, element)
        return _argument(kind, values.shape, values)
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
        return _argument(kind, shape)._replace(starts_as_zeros=bool(found["element"]))
    if path:
        return _argument(kind, shape, _read_raw(Path(path), element, shape))
    written = parse_element(found["element"]) if found["element"] else element
    words = re.findall(r"[^\[\],\s]+", found["values"])
    values = _parse_values(words, written).view(dtype(element))
    if not words:
        return _argument(kind, shape, np.zeros(shape, dtype(element)))
    if values.size not in (1, count):
        raise ValueError(f"{spec[:40]!r} has {values.size} values, and not {count:.0f}")
    return _argument(kind, shape, np.resize(values, shape))


def _read_raw(path: Path, element: Element, shape: tuple[int, ...]) -> Array:
    size, wanted = path.stat().st_size, math.prod(shape) * dtype(element).itemsize
    if size != wanted:
        raise ValueError(f"{path} has {size:,} bytes, and not {wanted:,}")
    return np.fromfile(path, dtype(element)).reshape(shape)


def _parse_values(words: list[str], element: Element) -> Array:
    """Reads numbers as iree-run-module does, which is as C does, and not as MLIR does."""
    if not element.is_integer:
        numbers = [float.fromhex(word) if "x" in word.lower() else float(word) for word in words]
        return parse_numbers(list(map(repr, numbers)), element)
    whole = [_TRUTHS[word] if word in _TRUTHS else _parse_integer(word) for word in words]
    lowest, highest = element.integer_limits
    highest -= lowest  # MLIR's integers have no sign, so 255 is an i8 too.
    for number in whole:
        if not lowest <= number <= highest:
            raise ValueError(f"{number} does not fit {element.name}")
    return parse_numbers(list(map(str, whole)), element)


def _parse_integer(word: str) -> int:
    is_octal = re.fullmatch(r"[-+]?0\d+", word)
    return int(word, 8 if is_octal else 0)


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
    # NumPy stores a type that it does not know, such as bf16, as bytes or as integers.
    # MLIR's integers have no sign.
    is_unknown_to_numpy = kind.type.__module__ != "numpy"
    holds_bits = values.dtype.kind in "iu" and (kind.kind in "iu" or is_unknown_to_numpy)
    is_same_bits = values.dtype.kind == "V" or holds_bits
    if is_same_bits and values.itemsize == kind.itemsize:
        return np.array(values, values.dtype.newbyteorder("="), order="C").view(kind)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {values.dtype}")
    with np.errstate(all="ignore"):
        converted = values.astype(kind, order="C")
    if element.is_integer and not np.array_equal(converted, values):
        raise ValueError(f"{path} holds {values.dtype} values that are no {element.name}")
    return converted
