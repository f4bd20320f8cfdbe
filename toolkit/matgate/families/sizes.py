"""Sizes joined by `x`: reading them, smaller ones for shrinking, and random ones for exploring."""

import math
import random
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from matgate.families.axis import Axis, smaller_numbers
from matgate.families.case import Case

_TILES = (2, 4, 8, 8, 16, 16, 16, 32, 32, 64, 128, 256)
_MOST_SIZES = 12


@lru_cache(maxsize=4096)
def numbers_in(text: str) -> tuple[int, ...]:
    """Empty if the text is no list of sizes."""
    words = re.split(r"\s*[xX\u00d7]\s*", text)
    is_valid = all(re.fullmatch(r"[0-9]{1,12}", word) for word in words)
    return tuple(map(int, words)) if is_valid else ()


def joined(numbers: Iterable[int]) -> str:
    return "x".join(map(str, numbers))


def shapes_axis(pattern: str, example: str, counts: Collection[int], keys: Iterable[str] = ()) -> Axis:
    """`keys` name the sizes, where a suite may write them as a mapping."""

    def parse(text: str) -> str:
        if len(numbers_in(text)) not in counts:
            raise ValueError(f"shape {text!r} must be {pattern}, as in {example}")
        return joined(numbers_in(text))

    each_size = (partial(_smaller_at, index) for index in range(min(max(counts), _MOST_SIZES)))
    return Axis(
        parse=parse,
        help=pattern.partition(",")[0],
        affects="sizes",
        simplifiers=(_capped, *each_size),
        parts=dict.fromkeys(keys),
        separator="x",
    )


def _capped(case: Case) -> Iterator[str]:
    """All sizes at once, capped at each power of two."""
    sizes = numbers_in(case.shapes)
    cap = 1
    while cap < max(sizes):
        yield joined(min(size, cap) for size in sizes)
        cap *= 2


def _smaller_at(index: int, case: Case) -> Iterator[str]:
    sizes = numbers_in(case.shapes)
    for size in smaller_numbers(sizes[index]) if index < len(sizes) else ():
        yield joined([*sizes[:index], size, *sizes[index + 1 :]])


def draw_size(chance: random.Random) -> int:
    """Most lie around the edges of tiles."""
    if chance.random() < 0.25:
        return chance.randint(1, 100)
    edge = chance.choice(_TILES) * chance.choice((1, 1, 1, 2, 3))
    return edge + chance.choice((-1, 0, 1))


def draw_sizes_within(chance: random.Random, limits: Sequence[int], most_in_all: int) -> str:
    """Each has its limit, and their product has one too."""
    sizes = [_draw_size_up_to(chance, limit) for limit in limits]
    while math.prod(sizes) > most_in_all:
        sizes[chance.randrange(len(sizes))] = chance.randint(1, 4)
    return joined(sizes)


def _draw_size_up_to(chance: random.Random, limit: int) -> int:
    size = 1 if chance.random() < 0.05 else draw_size(chance)
    return size if size <= limit else _draw_size_up_to(chance, limit)
