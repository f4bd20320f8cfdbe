"""The axes of a matmul. A new axis is one row of `AXES`, whose default is today's behaviour."""

import re
from functools import partial
from typing import NamedTuple

from matgate.errors import choose
from matgate.families import common_axes
from matgate.families.axis import Axis, Trait, one_of, smaller_numbers
from matgate.families.case import Case
from matgate.families.matmul.epilogues import EPILOGUES
from matgate.families.matmul.ops import OPS
from matgate.families.quantization import QUANTIZATION_AXES
from matgate.families.sizes import numbers_in, shapes_axis
from matgate.families.types import TYPES_AXIS

PATTERNS = ("random", "zero", "identity")
PATTERNED = ("lhs", "rhs", "acc")
_RANDOM_DATA = ("exact", "small", "real", "special")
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


SHAPES_AXIS = shapes_axis("MxNxK, three whole numbers", "64x32x16", counts=[3], keys=Shape._fields)


def parse_shape(text: str) -> Shape:
    return Shape(*numbers_in(text))


def patterns_of(case: Case) -> dict[str, str]:
    """By tensor. Empty for the kinds of random data."""
    if case["data"] in _RANDOM_DATA:
        return {}
    return dict(zip(PATTERNED, case["data"].split("_"), strict=True))


def lists_dynamic_dims(case: Case) -> bool:
    return case["dynamic"] not in common_axes.DYNAMIC_WORDS


def _parse_batch(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ValueError(f"batch {text!r} must be a whole number")
    return str(int(text))


def _parse_layout(text: str) -> str:
    without_plain_result = re.sub(r"^([nt]{2})n$", r"\1", text.lower())
    return choose("layout", _LAYOUTS, without_plain_result)


def _parse_data(text: str) -> str:
    if text.count("_") == 2:
        return "_".join(choose("pattern", PATTERNS, pattern) for pattern in text.split("_"))
    return choose("data", _RANDOM_DATA, text)


AXES = {
    "op": one_of("op", {name: op.weight for name, op in OPS.items()}),
    "shapes": SHAPES_AXIS,
    "types": TYPES_AXIS,
    "batch": Axis(
        parse=_parse_batch,
        help="The batch of a batch_matmul or a linear",
        default="1",
        affects="sizes",
        simplifiers=(lambda case: map(str, smaller_numbers(int(case["batch"]))),),
    ),
    "layout": Axis(parse=_parse_layout, help=", ".join(_LAYOUTS), default="nn", weights=_LAYOUTS),
    "dynamic": common_axes.dynamic_axis("bmnk", _DYNAMIC),
    "init": common_axes.INIT,
    "weights": common_axes.WEIGHTS,
    "epilogue": one_of("epilogue", {name: epilogue.weight for name, epilogue in EPILOGUES.items()}),
    **QUANTIZATION_AXES,
    "left": common_axes.LEFT,
    "right": common_axes.RIGHT,
    "after": common_axes.AFTER,
    "form": common_axes.FORM,
    "dialect": common_axes.DIALECT,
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
        simplifiers=(partial(common_axes.data_before, _SIMPLE_DATA),),
        includes=lambda shrunk, other: shrunk == other or shrunk not in ("real", "special"),
        parts=dict.fromkeys(PATTERNED, "random"),
        separator="_",
    ),
    "check": common_axes.CHECK,
}
SIZE_TRAITS = {
    "m": Trait(lambda case: str(parse_shape(case.shapes).m)),
    "n": Trait(lambda case: str(parse_shape(case.shapes).n)),
    "k": Trait(lambda case: str(parse_shape(case.shapes).k)),
}
