"""From two sets of cases to a few readable matches that hold the first set and none of the second."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial, reduce

from matgate.expectations.matching import (
    OTHERS,
    Match,
    as_sets,
    defaults_of,
    matchable,
    matches,
    sizes_of,
    value_of,
)
from matgate.families.case import Case

_RULE_COST = 6  # Against 1 for each value that a match lists.
_MOST_RULES = 3
_MOST_SEARCHES = 24
_SHAPES = "shapes"
_MOST_SHAPES = 8  # More are given as the spans of their sizes.


def describe(failed: list[Case], passed: list[Case]) -> list[tuple[Match, list[Match]]]:
    """The `match` and `unless` of rules: a few plain ones, or one with exceptions if that is shorter."""
    broad = hull(failed)
    exceptions = cover(_held(broad, passed), failed)
    if not exceptions:
        return [(broad, [])]
    plain = cover(failed, passed)
    if len(plain) <= _MOST_RULES and _RULE_COST * (len(plain) - 2) + _length(plain) <= _length(exceptions):
        return [(_tightened(match, failed, passed), []) for match in plain]
    return [(broad, exceptions)]


def _tightened(match: Match, failed: list[Case], passed: list[Case]) -> Match:
    """A list of shapes says all about the sizes only where no other axis changes them."""
    tight = hull(_held(match, failed), match)
    return match | tight if _held(tight, passed) else tight


def _held(match: Match, cases: list[Case]) -> list[Case]:
    return list(filter(partial(matches, as_sets(match)), cases))


def hull(cases: list[Case], within: Match | None = None) -> Match:
    """A match that holds the cases and reaches no further than they show: to no value that none has."""
    within = within or {}
    family = cases[0].family
    names = matchable([family])
    seen = {name: list(dict.fromkeys(str(value_of(case, name)) for case in cases)) for name in names}
    match = {name: seen[name] for name, plain in defaults_of(family).items() if seen[name] != [plain]}
    match |= {name: seen[name] for name in family.axes.keys() - family.defaults - {"shapes"}}
    if "shapes" in seen and (len(seen["shapes"]) <= _MOST_SHAPES or "shapes" in within):
        match["shapes"] = seen["shapes"]
    else:
        for name in sizes_of(family):
            sizes = sorted(seen[name], key=int)
            only_multiples = any(value.startswith("%") for value in within.get(name, []))
            match[name] = sizes if len(sizes) == 1 or only_multiples else [f"{sizes[0]}..{sizes[-1]}"]
    return {name: match[name] for name in names if name in match} | {OTHERS: ["default"]}


def cover(wanted: list[Case], unwanted: list[Case]) -> list[Match]:
    """Sequential covering with FOIL's gain. The two lists must share no case."""
    if not wanted:
        return []
    families = dict.fromkeys(case.family for case in (*wanted, *unwanted))
    if len(families) > 1:  # Each has axes of its own.
        return [
            {"op": list(family.axes["op"].weights)} | match
            for family in families
            for match in cover(
                *([case for case in cases if case.family is family] for cases in (wanted, unwanted))
            )
        ]
    table = _Table(wanted + unwanted)
    left = (1 << len(wanted)) - 1
    avoid = table.everything ^ left
    found: list[Match] = []
    while left and len(found) < _MOST_SEARCHES:
        found.append(table.one_match(left, avoid))
        left &= ~table.held_by(found[-1])
    return found + _listed([wanted[index] for index in _members(left)])


def _listed(cases: list[Case]) -> list[Match]:
    """Just these. Failures that follow no pattern would else take a search each."""
    alike = defaultdict(list)
    for case in cases:
        alike[tuple(pair for pair in case.stored.items() if pair[0] != _SHAPES)].append(case)
    return [hull(members, within={_SHAPES: []}) for members in alike.values()]


def _members(cases: int) -> list[int]:
    return [index for index, bit in enumerate(reversed(f"{cases:b}")) if bit == "1"]


def _length(found: list[Match]) -> int:
    return sum(len(values) for match in found for values in match.values())


def _union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)


class _Table:
    """Which cases have each value of each trait. A set of cases is the bits of an integer."""

    def __init__(self, cases: list[Case]) -> None:
        self.everything = (1 << len(cases)) - 1
        self._names = matchable([cases[0].family])
        self._columns = {name: [str(value_of(case, name)) for case in cases] for name in self._names}
        # Nearly every case may have a shape of its own, so those get no sets.
        self._values = {
            name: _sets_by_value(column) for name, column in self._columns.items() if name != _SHAPES
        }
        self._bounds = {name: _bounds(self._values[name]) for name in sizes_of(cases[0].family)}

    def held_by(self, match: Match) -> int:
        held = self.everything
        for name, values in match.items():
            if name == _SHAPES:
                listed = set(values)
                held &= _as_set(shape in listed for shape in self._columns[name])
            else:
                bounds = self._bounds.get(name, {})
                held &= _union(
                    bounds[value] if value in bounds else self._values[name][value] for value in values
                )
        return held

    def _values_among(self, name: str, cases: int) -> list[str]:
        if name == _SHAPES:
            return list(dict.fromkeys(self._columns[name][index] for index in _members(cases)))
        return [value for value, its_cases in self._values[name].items() if its_cases & cases]

    def one_match(self, wanted: int, avoid: int) -> Match:
        match: Match = {}
        while (held := self.held_by(match)) & avoid:
            match |= self._best_condition(match, held & wanted, held & avoid)
        for name in list(match):
            looser = {other: values for other, values in match.items() if other != name}
            if not self.held_by(looser) & avoid:
                match = looser
        for name in [name for name in match if name not in self._bounds]:
            but_for_it = self.held_by({other: values for other, values in match.items() if other != name})
            taken = {*match[name], *self._values_among(name, but_for_it & avoid)}
            match[name] += [
                value for value in self._values_among(name, but_for_it & wanted) if value not in taken
            ]
        return {name: match[name] for name in self._names if name in match}

    def _best_condition(self, match: Match, wanted: int, avoid: int) -> Match:
        def gain(condition: Match) -> float:
            held = self.held_by(condition)
            good, bad = (held & wanted).bit_count(), (held & avoid).bit_count()
            if not good or bad == avoid.bit_count():
                return -math.inf
            before = wanted.bit_count() / (wanted | avoid).bit_count()
            # A list of shapes fits any run and explains nothing, so it is the last resort.
            cost = 1 + 0.05 * _length([condition]) + 2 * (_SHAPES in condition)
            return good * math.log(good / (good + bad) / before) / cost

        return max(self._conditions(match, wanted), key=gain)

    def _conditions(self, match: Match, wanted: int) -> Iterator[Match]:
        for name in self._names:
            if name not in self._bounds:
                present = self._values_among(name, wanted)
                yield from (
                    {name: [value]} for value in (present[:_MOST_SHAPES] if name == _SHAPES else present)
                )
                yield {name: present}
            elif name not in match:  # A trait's values are alternatives, so a size takes one bound.
                yield from ({name: [bound]} for bound in self._bounds[name])


def _as_set(flags: Iterable[bool]) -> int:
    return int("".join("01"[flag] for flag in flags)[::-1], 2)


def _sets_by_value(column: list[str]) -> dict[str, int]:
    octets: dict[str, bytearray] = defaultdict(lambda: bytearray(len(column) // 8 + 1))
    for index, value in enumerate(column):
        octets[value][index // 8] |= 1 << index % 8
    return {value: int.from_bytes(bits, "little") for value, bits in octets.items()}


def _bounds(cases_by_size: dict[str, int]) -> dict[str, int]:
    sizes = sorted(cases_by_size, key=int)
    bounds = {}
    for prefix, ordered in (">=", sizes[::-1]), ("<=", sizes):
        held = 0
        for size in ordered:
            held |= cases_by_size[size]
            bounds[prefix + size] = held
    for tile in (2, 4, 8, 16, 32, 64, 128):
        bounds[f"%{tile}"] = _union(cases_by_size[size] for size in sizes if int(size) % tile == 0)
    return bounds
