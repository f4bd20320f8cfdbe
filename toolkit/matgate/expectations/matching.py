"""Which cases a rule is about. What it can name comes from the families' tables."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from matgate.families.case import DEFAULT_OP, DEFAULT_VARIANT, Case, Family, evidence_as_written, flags_digest
from matgate.families.chains import steps_of

Match = dict[str, list[str]]  # Each name must have one of its values.

# `others: default` says that all which a match does not name is at its default.
OTHERS = "others"
STEPS = "steps"  # Holds if any of the case's chains has one of these steps.
NONE = "none"
# What a case of any family has beside its axes, with the defaults.
COMPILING = {"variants": DEFAULT_VARIANT, "evidence": NONE, "flags": NONE}

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
    "%": lambda size, divisor: divisor > 0 and size % divisor == 0,
}


def matchable(families: Iterable[Family]) -> list[str]:
    """The names that a match can have, in the order in which they are written."""
    families = list(families)
    axes = [name for family in families for name in family.axes]
    traits = [name for family in families for name in family.traits]
    return list(dict.fromkeys([*axes, *traits, *COMPILING]))


def sizes_of(family: Family) -> list[str]:
    return [name for name, trait in family.traits.items() if trait.is_size]


def defaults_of(family: Family) -> dict[str, str]:
    return {"op": DEFAULT_OP} | family.defaults | COMPILING


def value_of(case: Case, name: str) -> str | None:
    """None where its family has nothing of that name."""
    if name in case.axes:
        return case[name]
    if name in case.family.traits:
        return case.family.traits[name].value(case)
    if name == "variants":
        return case.variant
    if name == "flags":
        return flags_digest(case.flags) if case.flags else NONE
    if name == "evidence":
        return " and ".join(map(evidence_as_written, case.evidence)) or NONE
    return None


def as_sets(match: Match) -> dict[str, frozenset[str]]:
    """For matching many cases, since a match may list thousands of shapes."""
    return {name: frozenset(values) for name, values in match.items()}


def matches(match: Mapping[str, Collection[str]], case: Case) -> bool:
    for name, values in match.items():
        # Most names are axes, and every rule is tried on every case.
        fits = case.axes[name] in values if name in case.axes else _fits(case, name, match)
        if not fits:
            return False
    return True


def size_fits(size: int, condition: str) -> bool:
    """Raises ValueError."""
    if span := re.fullmatch(r"([0-9]+) ?\.\. ?([0-9]+)", condition):
        return int(span[1]) <= size <= int(span[2])
    bound = re.fullmatch(r"(|[<>!]=|[<>%]) ?([0-9]+)", condition)
    if not bound:
        raise ValueError(
            f"{condition!r} must be a size, a span (8..64), a bound ('>=64') or multiples ('%16')"
        )
    return _COMPARISONS[bound[1]](size, int(bound[2]))


def _fits(case: Case, name: str, match: Mapping[str, Collection[str]]) -> bool:
    if name == OTHERS:
        defaults = defaults_of(case.family)
        return all(value_of(case, other) == defaults[other] for other in defaults.keys() - match)
    if name == STEPS:
        return not steps_of(case).isdisjoint(match[name])
    trait = case.family.traits.get(name)
    if trait and trait.is_size:
        size = int(trait.value(case))
        return any(size_fits(size, condition) for condition in match[name])
    return value_of(case, name) in match[name]
