"""One axis of a family: all that suites, ids, rules, shrinking and exploring need to know of it."""

import random
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from matgate.errors import choose

if TYPE_CHECKING:
    from matgate.families.case import Case

Simplifier = Callable[["Case"], Iterable[str]]  # Gives simpler values of one axis, the simplest first.


@dataclass(frozen=True, kw_only=True)
class Axis:
    parse: Callable[[str], str]  # From typed text to its one spelling. Raises ValueError.
    help: str
    default: str | None = None  # None where it is required.
    # What another value changes: the sizes, the rest of the function, or only the calls of it.
    affects: Literal["sizes", "function", "calls"] = "function"
    weights: Mapping[str, int] = field(default_factory=dict)  # For exploring.
    draw: Callable[[random.Random], str] | None = None  # For exploring, where values are too many to weigh.
    simplest: str | None = None  # For shrinking, where that is not the default.
    simplifiers: tuple[Simplifier, ...] = ()  # Without any, shrinking tries just the simplest value.
    # Whether a fault that shrank to the first value can be the one that a case with the second shows.
    includes: Callable[[str, str], bool] | None = None
    # For a value that a suite may write as a mapping: its keys, each with its default, and their separator.
    parts: Mapping[str, str | None] = field(default_factory=dict)
    separator: str = ""

    @property
    def plain(self) -> str | None:
        return self.simplest or self.default

    def is_within(self, shrunk: str, other: str) -> bool:
        if self.includes:
            return self.includes(shrunk, other)
        return self.affects == "sizes" or shrunk in (self.plain, other)


def one_of(name: str, weights: Mapping[str, int], **details: Any) -> Axis:
    """An axis with these values, of which the first is the default."""
    values = tuple(weights)
    parse = partial(choose, name, values)
    return Axis(parse=parse, help=", ".join(values), default=values[0], weights=weights, **details)


def smaller_numbers(number: int) -> list[int]:
    """Where shrinking looks for a size below this one."""
    powers = (2**exponent for exponent in range(number.bit_length()))
    candidates = {3, *powers, number // 2, number * 3 // 4, number - 1}
    return sorted(candidate for candidate in candidates if 0 < candidate < number)


@dataclass(frozen=True)
class Trait:
    """Something that follows from a case's axes, and that a rule can match."""

    value: Callable[["Case"], str]
    known: Collection[str] | None = None  # None for a size, which takes bounds.

    @property
    def is_size(self) -> bool:
        return self.known is None
