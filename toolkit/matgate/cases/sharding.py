"""Splitting a selection into shards of about equal cost."""

import heapq
from collections import defaultdict
from collections.abc import Hashable

from matgate.families.case import Case

# Rough seconds of one core.
_COMPILE = 0.2
_CALL = 0.001
_PER_ELEMENT = 1e-8
_PER_TERM = 1e-10


def take_shard(cases: list[Case], index: int, count: int) -> list[Case]:
    """Cases that share a function stay together. The split depends on nothing but the ids."""
    if count == 1:
        return cases
    functions = by_function(cases)
    loads = [(0.0, number) for number in range(1, min(count, len(functions)) + 1)]
    mine = set()
    for sharers in sorted(functions, key=estimate_seconds, reverse=True):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + estimate_seconds(sharers), number))
        if number == index:
            mine.update(sharers)
    return [case for case in cases if case in mine]


def by_function(cases: list[Case]) -> list[list[Case]]:
    functions: dict[Hashable, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.id):
        functions[case.function_key].append(case)
    return list(functions.values())


def estimate_seconds(sharers: list[Case]) -> float:
    """Of compiling one function and running its cases."""
    return _COMPILE + sum(map(run_seconds, sharers))


def run_seconds(case: Case) -> float:
    return _CALL + _PER_ELEMENT * case.outline.elements + _PER_TERM * case.outline.terms
