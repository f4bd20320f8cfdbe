"""MLIR's types and attributes, from their text."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from matgate.graphs.elements import BOOLEAN, ELEMENTS, INDEX, Element
from matgate.graphs.scalars import Constant, Scalar, apply
from matgate.models.reading.syntax import split_bracket, split_list
from matgate.oracle.numbers import Array, dtype, rounded_to

DYNAMIC = -(2**63)  # In a list of static sizes, where an operand has the size.
_NUMBER = re.compile(r"[^\[\], ]+")
_AFFINE_OPS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.FloorDiv: "floor_quotient",
    ast.MatMult: "ceiling_quotient",
}


class Unreadable(Exception):
    """There is no reference for something that the program does."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.op = ""
        self.line = 0

    @property
    def described(self) -> str:
        place = f"{self.op} at line {self.line}" if self.line else self.op
        if str(self).startswith("this op"):
            return f"there is no reference for {place}{str(self).removeprefix('this op')}"
        return (
            f"there is no reference for {self}, in {place}" if place else f"there is no reference for {self}"
        )


class ValueType(NamedTuple):
    element: Element
    shape: tuple[int | None, ...]
    is_tensor: bool

    @property
    def least_size(self) -> int:
        """Its number of elements if each dynamic size is 1."""
        return math.prod(1 if size is None else size for size in self.shape)

    def admits(self, shape: Sequence[int]) -> bool:
        pairs = zip(self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(wanted in (None, size) for wanted, size in pairs)


def parse_element(name: str) -> Element:
    elements = {"i1": BOOLEAN, "index": INDEX, **ELEMENTS}
    element = elements.get(name.removeprefix("s"))
    if element is None or element.name == "tf32":
        raise Unreadable(f"the type {name}")
    return element


def has_encoding(text: str) -> bool:
    return text.startswith("tensor<") and "," in text


def parse_type(text: str) -> ValueType:
    """Of a tensor, builtin or torch's, or of a number."""
    if has_encoding(text):
        raise Unreadable(f"a tensor with an encoding, {text[:80]}")
    if found := re.fullmatch(r"tensor<((?:[\d?]+x)*)([^,]+)>", text):
        sizes = found[1].split("x")[:-1]
    elif found := re.fullmatch(r"!torch\.v?tensor<\[([\d?,]*)\],(\w+)>", text):
        sizes = split_list(found[1])
    else:
        return ValueType(parse_element(text), (), is_tensor=False)
    shape = tuple(None if size == "?" else int(size) for size in sizes)
    return ValueType(parse_element(found[2]), shape, is_tensor=True)


def integers(text: str) -> list[int]:
    """Of `array<i64: 1, 2>`, `[1, 2]` or `1 : i64`."""
    return list(map(int, re.findall(r"(?<![\w])-?\d+", text)))


def constant_values(text: str, resources: Mapping[str, str]) -> tuple[Element, Array]:
    if text in ("true", "false"):
        return BOOLEAN, np.array(text == "true")
    content, _, kind = text.rpartition(" : ")
    element, sizes, _ = parse_type(kind)
    shape = tuple(size or 0 for size in sizes)
    if content.startswith("dense_resource<"):
        name = content.removeprefix("dense_resource<")[:-1].strip('"')
        if name not in resources:
            raise Unreadable("a constant whose values are not in the file")
        values = _from_hex(resources[name][8:], element, shape)  # The first four bytes are its alignment.
    elif content.startswith('dense<"0x'):
        values = _from_hex(content[9:-2], element, shape)
    elif content.startswith(("#", "sparse")):
        raise Unreadable(f"the constant {content[:40]}")
    else:
        values = parse_numbers(_NUMBER.findall(content.removeprefix("dense<").removesuffix(">")), element)
    return element, np.broadcast_to(values[0], shape) if values.size == 1 else values.reshape(shape)


def parse_numbers(words: Sequence[str], element: Element) -> Array:
    """Raises ValueError."""
    kind = dtype(element)
    if element.is_integer:
        truths = {"true": 1, "false": 0}
        whole = [truths[word] if word in truths else int(word, 0) for word in words]
        return rounded_to(element, np.array([number % 2**64 for number in whole], np.uint64))
    numbers = [
        np.array(int(word, 16), f"u{kind.itemsize}").view(kind) if word.startswith("0x") else word
        for word in words
    ]
    with np.errstate(all="ignore"):
        return rounded_to(element, np.array(list(map(float, numbers)))).astype(kind)


def _from_hex(digits: str, element: Element, shape: tuple[int, ...]) -> Array:
    octets = np.frombuffer(bytes.fromhex(digits), np.uint8)
    count = int(np.prod(shape))
    if element is BOOLEAN:
        is_packed = 1 < octets.size < count  # As older releases do.
        return np.asarray(
            np.unpackbits(octets, count=count, bitorder="little") if is_packed else octets, bool
        )
    values = octets.view(dtype(element))
    return rounded_to(element, values) if element.is_integer else values


class AffineMap(NamedTuple):
    variables: list[str]  # Its dimensions, and then its symbols.
    results: list[ast.expr]

    @staticmethod
    def parse(text: str) -> "AffineMap":
        head, _, results = split_bracket(text.removeprefix("affine_map"))[0].partition(" -> ")
        # Python has operators that bind as these words do.
        spelt = results.replace("floordiv", "//").replace("ceildiv", "@").replace("mod", "%")
        expressions = [ast.parse(item, mode="eval").body for item in split_list(spelt[1:-1])]
        return AffineMap(re.findall(r"\w+", head), expressions)

    @staticmethod
    def parse_list(text: str) -> list["AffineMap"]:
        return list(map(AffineMap.parse, split_list(text[1:-1])))

    @staticmethod
    def of_axes(rank: int, axes: Sequence[int]) -> "AffineMap":
        return AffineMap([f"d{axis}" for axis in range(rank)], [ast.Name(f"d{axis}") for axis in axes])


def affine_formula(expression: ast.expr, variables: Mapping[str, Scalar]) -> Scalar:
    match expression:
        case ast.Name(name):
            return variables[name]
        case ast.BinOp(left, operator, right):
            first, second = affine_formula(left, variables), affine_formula(right, variables)
            if isinstance(operator, ast.Mod):
                return apply(
                    "subtract", first, apply("multiply", apply("floor_quotient", first, second), second)
                )
            return apply(_AFFINE_OPS[type(operator)], first, second)
        case ast.UnaryOp(_, operand):
            return apply("subtract", Constant(0, INDEX), affine_formula(operand, variables))
    return Constant(ast.literal_eval(expression), INDEX)


def linear_terms(expression: ast.expr) -> dict[str, int] | None:
    """The factor of each dimension, if it is a sum of dimensions with positive factors."""
    match expression:
        case ast.Name(name):
            return {name: 1}
        case ast.BinOp(ast.Name(name), ast.Mult(), ast.Constant(int(factor))):
            return {name: factor}
        case ast.BinOp(left, ast.Add(), right):
            first, second = linear_terms(left), linear_terms(right)
            return first | second if first and second and not first.keys() & second.keys() else None
    return None
