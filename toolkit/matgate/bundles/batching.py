"""Compiling many functions in few calls, so that a bad one still costs only its own cases."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from matgate.bundles.compiler import Compilation
from matgate.bundles.recipe import CompileUnit
from matgate.records.observation import failed_at

_BATCH_FUNCTIONS = 48
_BATCH_CHARACTERS = 4_000_000
_WORTH_A_CORE = 3  # Fewer functions than this do not repay another start of the compiler.

Compile = Callable[[list[CompileUnit]], Compilation]


def make_batches(
    units: list[CompileUnit], cores: int, alone: Collection[CompileUnit]
) -> list[list[CompileUnit]]:
    """Neighbours stay together. The largest batch is first, so that small ones fill the cores at the end."""
    batches = []
    # A module goes through one frontend.
    alike: dict[tuple[str, ...], list[CompileUnit]] = defaultdict(list)
    for unit in units:
        if unit.evidence or unit.function.path or unit in alone:
            batches.append([unit])
        else:
            alike[unit.function.dialect, *unit.flags].append(unit)
    for group in alike.values():
        size = math.ceil(len(group) / _batch_count(group, cores * len(group) / len(units)))
        batches += [group[start : start + size] for start in range(0, len(group), size)]
    return sorted(batches, key=len, reverse=True)


def _batch_count(group: list[CompileUnit], share_of_cores: float) -> int:
    """As few as the limits on a batch allow, and then as many as keep the group's cores equally busy."""
    characters = sum(len(unit.function.text) for unit in group)
    fewest = math.ceil(max(len(group) / _BATCH_FUNCTIONS, characters / _BATCH_CHARACTERS))
    cores = max(round(share_of_cores), 1)
    balanced = math.ceil(fewest / cores) * cores
    most = len(group) // _WORTH_A_CORE
    return max(fewest, min(balanced, most))


def compile_batch(
    units: list[CompileUnit], compile_together: Compile, retrying: bool = False
) -> dict[CompileUnit, Compilation]:
    compilation = compile_together(units)
    if len(units) == 1 or compilation.module or compilation.flag_rejected:
        return dict.fromkeys(units, replace(compilation, seconds=compilation.seconds / len(units)))

    # Halving after a hang would wait out the time limit once for each level.
    suspects = compilation.suspects if compilation.repeatable else units
    rest = [unit for unit in units if unit not in suspects]
    parts = [[unit] for unit in suspects]
    parts += [rest] if suspects and not retrying else _halves(rest)
    compilations: dict[CompileUnit, Compilation] = {}
    for part in filter(None, parts):
        compilations |= compile_batch(part, compile_together, retrying=True)

    if compilation.repeatable and all(each.module for each in compilations.values()):
        together = _fewest_that_fail(units, compile_together)
        what = f"only in a batch of {len(together)} functions that each compile alone"
        failure = failed_at("compile", f"{what}: {compilation.observation.message}")
        # No part of it is cached, or the next run would not form this batch, and would pass.
        compilations = {unit: replace(each, repeatable=False) for unit, each in compilations.items()}
        compilations |= dict.fromkeys(together, replace(compilation, observation=failure, repeatable=False))
    return compilations


def _halves(units: list[CompileUnit]) -> list[list[CompileUnit]]:
    return [units[: len(units) // 2], units[len(units) // 2 :]]


def _fewest_that_fail(units: list[CompileUnit], compile_together: Compile) -> list[CompileUnit]:
    size = len(units) // 2
    while size and len(units) > 2:
        for start in range(0, len(units), size):
            fewer = units[:start] + units[start + size :]
            if len(fewer) > 1 and compile_together(fewer).observation.stage == "compile":
                units = fewer
                break
        else:
            size //= 2
    return units
