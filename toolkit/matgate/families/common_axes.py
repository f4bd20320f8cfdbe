"""Axes that several families have."""

import itertools
from collections.abc import Iterable, Mapping
from functools import partial

from matgate.errors import choose
from matgate.families.axis import Axis, one_of
from matgate.families.case import Case
from matgate.families.chains import chain_axis
from matgate.graphs.dialects import FORMS, LINALG

STATIC_SIZES = "static"
DYNAMIC_SIZES = "dynamic"
DYNAMIC_WORDS = (STATIC_SIZES, DYNAMIC_SIZES, "mixed")  # The other values list dimensions.

INIT = one_of("init", {"zero": 5, "acc": 3, "bias": 1, "constant": 1})
WEIGHTS = one_of("weights", {"argument": 6, "constant": 1})
FORM = one_of("form", dict(zip(FORMS, (4, 1, 1), strict=True)))
DIALECT = one_of("dialect", {LINALG: 3, "onnx": 1, "torch": 1, "stablehlo": 1})
CHECK = one_of("check", {"result": 5, "inputs": 1, "bounds": 1})
LEFT = chain_axis("left", "in front of the LHS", lengths=(6, 3, 1))
RIGHT = chain_axis("right", "in front of the RHS", lengths=(6, 3, 1))
AFTER = chain_axis("after", "after the result", lengths=(4, 3, 2, 1))


def data_before(simplest_first: Iterable[str], case: Case) -> Iterable[str]:
    return itertools.takewhile(lambda data: data != case["data"], simplest_first)


DATA = one_of(
    "data",
    {"exact": 1, "small": 0, "real": 0},  # The first has calls of the other two.
    affects="calls",
    simplifiers=(partial(data_before, ("small", "exact")),),
    includes=lambda shrunk, other: True,
)


def op_axis(weights: Mapping[str, int]) -> Axis:
    """It has no default, so that every id starts with it."""
    ops = tuple(weights)
    return Axis(parse=partial(choose, "op", ops), help=", ".join(ops), weights=weights)


def dynamic_axis(letters: str, weights: Mapping[str, int]) -> Axis:
    """Beside its words, it takes any of the letters of dimensions."""
    words = [word for word in DYNAMIC_WORDS if word in weights]

    def parse(text: str) -> str:
        listed = "".join(letter for letter in letters if letter in text.lower())
        is_list = listed and len(listed) == len(text) and text.lower() not in words
        return listed if is_list else choose("dynamic", weights, text)

    def fewer(case: Case) -> list[str]:
        singles = [value for value in weights if len(value) == 1]
        has_several = len(case["dynamic"]) > 1 and case["dynamic"] != STATIC_SIZES
        return [STATIC_SIZES, *singles] if has_several else [STATIC_SIZES]

    return Axis(
        parse=parse,
        help=f"{', '.join(words)}, or the letters of dimensions",
        default=STATIC_SIZES,
        weights=weights,
        simplifiers=(fewer,),
        includes=lambda shrunk, other: shrunk == STATIC_SIZES or other != STATIC_SIZES,
    )
