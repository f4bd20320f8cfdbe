"""Sensitivity is what a file's calls would notice. It is measured by planting faults in the reference."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from matgate.models.reference.exact import Extreme
from matgate.models.reference.functions import MathFunction
from matgate.models.reference.rounding import Add
from matgate.models.reference.sums import LOST_TERM
from matgate.models.reference.tolerance import distances, within_range
from matgate.models.reference.trace import Fault, Step, Trace, Value
from matgate.oracle.numbers import Array, in_double, rounded_to

_MARGIN = 1.25  # A fault must exceed the tolerance by this factor, since IREE's own rounding may offset it.
_NO_CHANGE = 1e-11  # Relative to a result, a change this small is the rounding of the reference.
_SLIGHTLY_LARGER = 1.125
_MOST_NAMED = 3


class FaultSite(NamedTuple):
    """A planted fault and where it is. It is the same in every call that takes the same path."""

    fault: str
    place: str
    step: int  # Its index in the trace. -1 for an argument or a result.


@dataclass
class _Findings:
    reached: float = 0  # 1 or more once it is noticed. For a lost term, the share of terms whose loss is.
    once_had_no_effect: bool = False  # It changed its step and yet no result, as in a softmax's maximum.
    once_changed_a_result: bool = False  # Perhaps only within the tolerance.
    terms: int = 0


class Sensitivity:
    def __init__(self) -> None:
        self._findings: dict[FaultSite, _Findings] = {}
        self._untried: set[FaultSite] = set()
        # For each result, the range in which a constant would have passed every call so far.
        self._passing_constants: dict[int, tuple[Array, Array]] = {}
        self._sources: dict[int, frozenset[int]] = {}  # The arguments that each result depends on.

    def try_faults(self, trace: Trace, tolerances: list[Array], seconds: float, share: float = 1) -> None:
        """Plants the faults that are still open in one call, for as long as these rough seconds last.

        `share` is that of the terms which the call leaves in its sums.
        """
        self._try_results(trace, tolerances)
        deadline = trace.estimated_seconds + seconds
        for site, value, fault in self._open_faults(trace):
            if trace.estimated_seconds > deadline:
                self._untried.add(site)
                continue
            findings = self._findings.setdefault(site, _Findings())
            findings.terms = max(findings.terms, value.step.terms if value.step else 0)
            trace.estimated_seconds += value.step.estimated_seconds if value.step else 0
            wrong = fault.wrong_result().astype(value.array.dtype, copy=False)
            if np.array_equal(wrong, value.array):
                continue
            results = trace.replay(_as_stored, {value: wrong})
            if results is None or any(map(_is_refused, results, trace.results, tolerances)):
                findings.reached += share if fault.name == LOST_TERM else 1
            elif all(map(_is_unchanged, results, trace.results, tolerances)):
                findings.once_had_no_effect = isinstance(value.step and value.step.kind, Extreme | Add)
            else:
                findings.once_changed_a_result = True

    def is_open(self, site: FaultSite) -> bool:
        """Says whether a fault was tried, and could still hide somewhere."""
        return site in self._findings and self._findings[site].reached < 1

    def was_noticed(self, site: FaultSite) -> bool:
        return site in self._findings and self._findings[site].reached > 0

    @property
    def has_faults_within_tolerance(self) -> bool:
        """Whether some fault has changed a result, but never by enough to be noticed."""
        return any(each.once_changed_a_result and not each.reached for each in self._findings.values())

    @property
    def share_of_terms(self) -> float:
        """The share of the terms whose loss some call would notice, among the sums that were tried."""
        sums = [each for site, each in self._findings.items() if site.fault == LOST_TERM]
        total = sum(each.terms for each in sums)
        return round(sum(each.terms * min(each.reached, 1) for each in sums) / total, 6) if total else 1.0

    @property
    def notes(self) -> list[str]:
        """Sentences on what a pass could not see."""
        unseen = [
            f"{site.fault} ({site.place})"
            for site, each in self._findings.items()
            if not each.reached and (each.once_changed_a_result or not each.once_had_no_effect)
        ]
        unseen = list(dict.fromkeys(unseen))
        notes = []
        if unseen:
            more = f"; and {len(unseen) - _MOST_NAMED} more" if unseen[_MOST_NAMED:] else ""
            notes.append(f"Its calls would not have noticed {'; '.join(unseen[:_MOST_NAMED])}{more}.")
        if untried := self._untried - self._findings.keys():
            total = len(untried) + len(self._findings)
            notes.append(f"Of {total} faults that could be planted in it, {len(self._findings)} were tried.")
        return notes

    @property
    def accepts_zeros(self) -> bool:
        """Whether zeros would pass every call in the place of a result that is not zero."""
        ranges = self._passing_constants.values()
        return any(np.all((low <= 0) & (high >= 0)) and np.any(low + high) for low, high in ranges)

    def constant_results(self, drawn: Set[int]) -> list[int]:
        """Gives the results that depend on these arguments, but for which one constant passes every call."""
        return [
            number
            for number, (low, high) in self._passing_constants.items()
            if np.all(low <= high) and self._sources[number] & drawn
        ]

    def _try_results(self, trace: Trace, tolerances: list[Array]) -> None:
        for number, (result, tolerance) in enumerate(zip(trace.results, tolerances, strict=True)):
            if not result.array.size:
                continue
            values = in_double(result.array)
            low, high = self._passing_constants.get(number, (values - np.inf, values + np.inf))
            if low.shape == values.shape:
                low, high = np.fmax(low, values - tolerance), np.fmin(high, values + tolerance)
            else:
                low, high = np.ones(()), np.zeros(())
            self._passing_constants[number] = low, high
            self._sources[number] = result.sources
            if result.element and result.sources:
                site = FaultSite("values that are an eighth too large", f"result {number + 1}", -1)
                findings = self._findings.setdefault(site, _Findings())
                findings.reached += _is_refused(values * _SLIGHTLY_LARGER, result, tolerance)

    def _open_faults(self, trace: Trace) -> list[tuple[FaultSite, Value, Fault]]:
        """Gives those that are least like the ones tried so far first, since the time may run out."""
        turns: Counter[str] = Counter()
        ranked = []
        for site, value, fault in _faults_of(trace):
            findings = self._findings.get(site)
            if findings and findings.reached >= 1:
                continue
            turns[site.fault] += 1
            is_about_an_argument = not value.step
            ranked.append((0 if is_about_an_argument else turns[site.fault], site, value, fault))
        ranked.sort(key=lambda entry: entry[0])
        return [entry[1:] for entry in ranked]


def _faults_of(trace: Trace) -> Iterator[tuple[FaultSite, Value, Fault]]:
    used = frozenset[int]().union(*(result.sources for result in trace.results))
    for number in sorted(used):
        argument = trace.arguments[number]
        # To ignore a mask is to take it for ones.
        is_mask = not argument.element or np.isin(argument.array.flat[:64], (0, 1)).all()
        fault = Fault("an ignored argument", partial(np.full_like, argument.array, is_mask))
        if argument.array.size:
            yield FaultSite(fault.name, f"argument {number + 1}", -1), argument, fault
    for index, step in enumerate(trace.steps):
        for fault in step.kind.faults(step) if step.result.sources else ():
            yield FaultSite(fault.name, step.place, index), step.result, fault


def _as_stored(step: Step, operands: list[Array]) -> Array:
    """Some faults show only because a function's result leaves its type's range."""
    result = step.recomputed(operands)
    return within_range(result, step.result.element) if isinstance(step.kind, MathFunction) else result


def _is_refused(wrong: Array, result: Value, tolerance: Array) -> bool:
    beyond = distances(wrong, result.array) > _MARGIN * tolerance
    if not result.element or not beyond.any():
        return bool(beyond.any())
    stored_wrong, stored_right = (rounded_to(result.element, each[beyond]) for each in (wrong, result.array))
    return not np.array_equal(stored_wrong, stored_right, equal_nan=True)


def _is_unchanged(wrong: Array, result: Value, tolerance: Array) -> bool:
    largest = np.abs(in_double(result.array)).max(initial=0, where=np.isfinite(result.array))
    return bool(np.all(distances(wrong, result.array) <= _NO_CHANGE * largest + tolerance / 100))
