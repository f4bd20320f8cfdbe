"""The axes of a matmul. A new axis is one row of `AXES`, whose default is today's behaviour."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from matgate.errors import choose
from matgate.families.axis import Axis, Trait, one_of, smaller_numbers
from matgate.families.case import Case
from matgate.families.matmul.epilogues import EPILOGUES
from matgate.families.matmul.ops import OPS
from matgate.families.types import TYPES_AXIS

PATTERNS = ("random", "zero", "identity")
PATTERNED = ("lhs", "rhs", "acc")
_RANDOM_DATA = ("exact", "small", "real", "special")
_WHOLLY_DYNAMIC = ("static", "dynamic", "mixed")  # The other values list dimensions.
_LAYOUTS = {"nn": 8, "nt": 4, "tn": 2, "tt": 1, "nnt": 1, "ntt": 1, "tnt": 1, "ttt": 1}
_DYNAMIC = {"static": 6, "dynamic": 10, "mixed": 1, "m": 1, "n": 1, "k": 1, "mn": 1, "mk": 1, "nk": 1}
# From the easiest to read.
_SIMPLE_DATA = (
    "identity_identity_zero",
    "identity_random_zero",
    "random_identity_zero",
    "small",
    "random_random_zero",
    "exact",
)


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape:
    sizes = re.fullmatch(r"([0-9]{1,12})\s*[xX\u00d7]\s*([0-9]{1,12})\s*[xX\u00d7]\s*([0-9]{1,12})", text)
    if not sizes:
        raise ValueError(f"shape {text!r} must be MxNxK, three whole numbers, as in 64x32x16")
    return Shape(*map(int, sizes.groups()))


def patterns_of(case: Case) -> dict[str, str]:
    """By tensor. Empty for the kinds of random data."""
    if case["data"] in _RANDOM_DATA:
        return {}
    return dict(zip(PATTERNED, case["data"].split("_"), strict=True))


def lists_dynamic_dims(case: Case) -> bool:
    return case["dynamic"] not in _WHOLLY_DYNAMIC


def _parse_batch(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ValueError(f"batch {text!r} must be a whole number")
    return str(int(text))


def _parse_layout(text: str) -> str:
    without_plain_result = re.sub(r"^([nt]{2})n$", r"\1", text.lower())
    return choose("layout", _LAYOUTS, without_plain_result)


def _parse_dynamic(text: str) -> str:
    letters = "".join(letter for letter in "bmnk" if letter in text.lower())
    if letters and len(letters) == len(text):
        return letters
    return choose("dynamic", _DYNAMIC, text)


def _parse_data(text: str) -> str:
    if text.count("_") == 2:
        return "_".join(choose("pattern", PATTERNS, pattern) for pattern in text.split("_"))
    return choose("data", _RANDOM_DATA, text)


def _smaller_shapes(case: Case) -> Iterator[str]:
    """All sizes at once, capped at each power of two."""
    shape = parse_shape(case.shapes)
    cap = 1
    while cap < max(shape):
        yield str(Shape(*(min(size, cap) for size in shape)))
        cap *= 2


def _smaller_along(dim: str, case: Case) -> Iterator[str]:
    shape = parse_shape(case.shapes)
    for size in smaller_numbers(getattr(shape, dim)):
        yield str(shape._replace(**{dim: size}))


def _fewer_dynamic_dims(case: Case) -> list[str]:
    has_several = case["dynamic"] not in ("static", "b", "m", "n", "k")
    return ["static", "m", "n", "k"] if has_several else ["static"]


def _simpler_data(case: Case) -> Iterable[str]:
    return itertools.takewhile(lambda data: data != case["data"], _SIMPLE_DATA)


AXES = {
    "op": one_of("op", {name: op.weight for name, op in OPS.items()}),
    "shapes": Axis(
        parse=lambda text: str(parse_shape(text)),
        help="MxNxK, or a named set of shapes",
        affects="sizes",
        simplifiers=(_smaller_shapes, *(partial(_smaller_along, dim) for dim in Shape._fields)),
        parts=dict.fromkeys(Shape._fields),
        separator="x",
    ),
    "types": TYPES_AXIS,
    "batch": Axis(
        parse=_parse_batch,
        help="The batch of a batch_matmul",
        default="1",
        affects="sizes",
        simplifiers=(lambda case: map(str, smaller_numbers(int(case["batch"]))),),
    ),
    "layout": Axis(parse=_parse_layout, help=", ".join(_LAYOUTS), default="nn", weights=_LAYOUTS),
    "dynamic": Axis(
        parse=_parse_dynamic,
        help="static, dynamic, mixed, or the letters of dimensions",
        default="static",
        weights=_DYNAMIC,
        simplifiers=(_fewer_dynamic_dims,),
        includes=lambda shrunk, other: shrunk == "static" or other != "static",
    ),
    "init": one_of("init", {"zero": 5, "acc": 3, "bias": 1, "constant": 1}),
    "weights": one_of("weights", {"argument": 6, "constant": 1}),
    "epilogue": one_of("epilogue", {name: epilogue.weight for name, epilogue in EPILOGUES.items()}),
    "form": one_of("form", {"named": 3, "generic": 1}),
    "data": Axis(
        parse=_parse_data,
        help=f"{', '.join(_RANDOM_DATA)}, or patterns as in identity_random_zero",
        default="exact",
        affects="calls",
        weights={
            "exact": 12,
            "real": 3,
            "special": 3,
            "identity_random_zero": 1,
            "random_identity_random": 1,
        },
        simplifiers=(_simpler_data,),
        includes=lambda shrunk, other: shrunk == other or shrunk not in ("real", "special"),
        parts=dict.fromkeys(PATTERNED, "random"),
        separator="_",
    ),
    "check": one_of("check", {"result": 5, "inputs": 1, "bounds": 1}),
}
SIZE_TRAITS = {
    "m": Trait(lambda case: str(parse_shape(case.shapes).m)),
    "n": Trait(lambda case: str(parse_shape(case.shapes).n)),
    "k": Trait(lambda case: str(parse_shape(case.shapes).k)),
}
