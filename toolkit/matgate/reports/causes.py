"""Sorting failures by cause, and naming each cause with real numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from matgate.families.case import DEFAULT_OP
from matgate.families.table import load_case
from matgate.records.results import CaseResult

_LONGEST = 200
# A fault seldom reaches across these, and two faults are worse merged than one is split.
_DIVIDING = ("op", "dialect", "variants", "flags", "digest")
_TELLING_NOTHING = ("shapes", "batch", "evidence", "file", "inputs", "expected", "at", "times")

Feature = tuple[str, str]


def name_causes(failures: Iterable[CaseResult], everything: Sequence[CaseResult]) -> dict[str, str]:
    """By id. Failures with one name go together. `everything` has the cases that ran beside them too."""
    alike = defaultdict(list)
    wrong = defaultdict(list)
    for case in failures:
        if case.mismatch:
            wrong[tuple(case.axes.get(name) for name in _DIVIDING)].append(case)
        else:
            alike[case.stage, case.cause].append(case)
    names: dict[str, str] = {}
    for cases in alike.values():
        names |= dict.fromkeys((case.id for case in cases), short_headline(smallest(cases)))
    usual = Counter(feature for case in everything for feature in _features(case)) if wrong else Counter()
    for cases in (group for part in wrong.values() for group in _by_shared_feature(part, usual)):
        names |= dict.fromkeys((case.id for case in cases), _describe_wrong(cases))
    return names


def smallest(cases: Iterable[CaseResult]) -> CaseResult:
    """It is the quickest to run again, and the easiest to read."""
    return min(cases, key=lambda case: load_case(case.axes).tensor_bytes)


def short_headline(case: CaseResult) -> str:
    return case.headline.partition(": %")[0][:_LONGEST]


def _features(case: CaseResult) -> list[Feature]:
    """What sets it apart from a plain matmul, but for its sizes."""
    named = ((name, value) for name, value in case.axes.items() if name not in _TELLING_NOTHING)
    return [(name, value if isinstance(value, str) else " ".join(value)) for name, value in named]


def _by_shared_feature(cases: list[CaseResult], usual: Counter[Feature]) -> Iterator[list[CaseResult]]:
    """Each time, those with the feature that many of them have, and few other cases."""
    left = [(case, _features(case)) for case in cases]
    while left:
        counts = Counter(each for _, features in left for each in features if each[0] not in _DIVIDING)
        best = max(counts, key=lambda feature: counts[feature] ** 2 / max(usual[feature], 1), default=None)
        yield [case for case, features in left if not best or best in features]
        left = [(case, features) for case, features in left if best and best not in features]


def _describe_wrong(cases: list[CaseResult]) -> str:
    shared = set.intersection(*(set(_features(case)) for case in cases))
    words = [
        value if name in ("op", "types", "name", "variants", value) else f"{name} {value}"
        for name, value in _features(cases[0])
        if (name, value) in shared and name != "digest"
    ]
    mismatches = sorted(
        filter(None, (case.mismatch for case in cases)), key=lambda each: each.wrong / each.total
    )
    ends = dict.fromkeys(f"{each.wrong:,} of {each.total:,}" for each in (mismatches[0], mismatches[-1]))
    return f"wrong values with {', '.join(words) or DEFAULT_OP}: {' up to '.join(ends)} elements"
