"""The axes of a case, and the values that each takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from matgate.cases.elements import parse_types
from matgate.errors import unknown_name

MX_BLOCK = 32
PATTERNS = ("random", "zero", "identity")
Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Op:
    """A contraction as index strings. `c` counts within an MX block, and `k` then counts blocks."""

    lhs: str
    rhs: str
    result: str
    named: str | None
    scaled: bool = False

    @property
    def sized_indices(self) -> str:
        return "".join(index for index in "bmnk" if index in self.lhs + self.rhs)


OPS = {
    "matmul": Op("mk", "kn", "mn", "linalg.matmul"),
    "batch_matmul": Op("bmk", "bkn", "bmn", "linalg.batch_matmul"),
    "matvec": Op("mk", "k", "m", "linalg.matvec"),
    "vecmat": Op("k", "kn", "n", "linalg.vecmat"),
    "dot": Op("k", "k", "", "linalg.dot"),
    "scaled_matmul": Op("mk", "kn", "mn", None, scaled=True),
}


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape:
    sizes = re.fullmatch(r"([0-9]{1,12})\s*[xX\u00d7]\s*([0-9]{1,12})\s*[xX\u00d7]\s*([0-9]{1,12})", text)
    if not sizes:
        raise ValueError(f"shape {text!r} must be MxNxK, three whole numbers, as in 64x32x16")
    return int(sizes[1]), int(sizes[2]), int(sizes[3])


def shape_name(shape: Shape) -> str:
    return "{}x{}x{}".format(*shape)


def choose(kind: str, options: tuple[str, ...], text: str) -> str:
    if text.lower() not in options:
        raise ValueError(unknown_name(kind, text, options))
    return text.lower()


def _parse_batch(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ValueError(f"batch {text!r} must be a whole number")
    return str(int(text))


def _parse_layout(text: str) -> str:
    layouts = ("nn", "nt", "tn", "tt", "nnt", "ntt", "tnt", "ttt")
    return choose("layout", layouts, re.sub(r"^([nt]{2})n$", r"\1", text.lower()))


def _parse_dynamic(text: str) -> str:
    letters = "".join(letter for letter in "bmnk" if letter in text.lower())
    if letters and len(letters) == len(text):
        return letters
    return choose("dynamic", ("static", "dynamic", "mixed", "m", "n", "k", "mn", "mk", "nk"), text)


def _parse_data(text: str) -> str:
    if text.count("_") == 2:
        return "_".join(choose("pattern", PATTERNS, pattern) for pattern in text.split("_"))
    return choose("data", ("exact", "real", "special"), text)


def _parse_variant(text: str) -> str:
    if not re.fullmatch(r"\w+", text, re.ASCII) or text.partition("_")[0] in _RESERVED_IN_IDS:
        raise ValueError(
            f"variant {text!r} must be letters, digits and _, and not start with one of: "
            + ", ".join(_RESERVED_IN_IDS)
        )
    return text


def parse_evidence(text: str) -> str:
    """`word` or `not word`, as it stands in an id."""
    found = re.fullmatch(r"(not\s+)?([\w.]+)", text, re.ASCII)
    if not found:
        raise ValueError(f"evidence {text!r} must be a word (letters, digits, _ and .), or 'not' and a word")
    return f"without_{found[2]}" if found[1] else f"with_{found[2]}"


def _one_of(kind: str, *options: str) -> Callable[[str], str]:
    return partial(choose, kind, options)


# By the name in suite files, in the order of ids. Each turns typed text into its one spelling.
AXES: dict[str, Callable[[str], str]] = {
    "op": _one_of("op", *OPS),
    "shapes": lambda text: shape_name(parse_shape(text)),
    "types": lambda text: parse_types(text).name,
    "batch": _parse_batch,
    "layout": _parse_layout,
    "dynamic": _parse_dynamic,
    "init": _one_of("init", "zero", "acc", "bias", "constant"),
    "weights": _one_of("weights", "argument", "constant"),
    "epilogue": _one_of("epilogue", "none", "bias", "relu", "narrow", "tril"),
    "form": _one_of("form", "named", "generic"),
    "data": _parse_data,
    "check": _one_of("check", "result", "inputs"),
    "variants": _parse_variant,
}
_RESERVED_IN_IDS = (*AXES, "with", "without", "flags")
