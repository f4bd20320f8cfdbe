"""The flags of a failing case, without those of its runner that change nothing for it."""

import itertools
from dataclasses import replace

from matgate.bundles.recipe import canary_recipe
from matgate.bundles.sameness import code_digest
from matgate.settings import SILENT
from matgate.triage.failure import Failure


def needed_flags(failure: Failure) -> tuple[str, ...]:
    unit = failure.recipe.unit
    if "timed out" in failure.result.cause or unit.evidence:
        return unit.flags
    whole = _outcome(failure, unit.flags)
    flags = unit.flags
    for flag in unit.flags:
        fewer = tuple(other for other in flags if other != flag)
        # Where nothing compiles, it would not show that f64 is then demoted.
        keeps_doubles = "f64" in flag and b"f64" in unit.function.content
        if not keeps_doubles and _outcome(failure, fewer) == whole:
            flags = fewer
    return flags


def _outcome(failure: Failure, flags: tuple[str, ...]) -> list[str]:
    """The code, or else the error. A case that does not compile has a canary to speak for the target."""
    builder = failure.run.builder
    units = [failure.recipe.unit]
    if failure.result.stage == "compile":
        units.append(canary_recipe(builder.runner, failure.version, ()).unit)
    units = [replace(unit, flags=flags) for unit in units]
    compiled = dict(itertools.chain.from_iterable(builder.compile(units, set(units), SILENT)))
    outcomes = map(compiled.__getitem__, units)
    return [code_digest(each.module) if each.module else each.observation.cause for each in outcomes]
