"""Splitting a selection into shards of about equal cost."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable

from matgate.cases.case import Case
from matgate.cases.contraction import Contraction

# Rough seconds of one core.
_COMPILE = 0.2
_CALL = 0.001
_PER_ELEMENT = 1e-8
_PER_TERM = 1e-10


def take_shard(cases: list[Case], index: int, count: int) -> list[Case]:
    """Cases that share a function stay together. The split depends on nothing but the ids."""
    if count == 1:
        return cases
    families = by_function(cases)
    loads = [(0.0, number) for number in range(1, min(count, len(families)) + 1)]
    mine = set()
    for family in sorted(families, key=estimate_seconds, reverse=True):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + estimate_seconds(family), number))
        if number == index:
            mine.update(family)
    return [case for case in cases if case in mine]


def by_function(cases: list[Case]) -> list[list[Case]]:
    families: dict[Hashable, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.id):
        families[Contraction(case).function_identity].append(case)
    return list(families.values())


def estimate_seconds(family: list[Case]) -> float:
    """Of compiling one function and running its cases."""
    return _COMPILE + sum(map(run_seconds, family))


def run_seconds(case: Case) -> float:
    m, n, k = case.mnk
    return _CALL + int(case.batch) * (
        _PER_ELEMENT * (m * k + k * n + m * n) + _PER_TERM * math.prod(case.mnk)
    )
