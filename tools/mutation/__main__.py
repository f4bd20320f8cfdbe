"""Plants seeded random faults in random cases, and counts those that the default data catches."""

import multiprocessing
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from unittest import mock

import click

from matgate.bundles.recipe import CompileUnit, Recipe
from matgate.caches.folder import cache_folder
from matgate.cases.folder import SuitesFolder
from matgate.families.case import DEFAULT_VARIANT, Case
from matgate.graphs.dialects import LINALG
from matgate.packages.resolve import resolve
from matgate.pipeline.compiling import CompilingRun
from matgate.settings import Settings
from matgate.triage.random_cases import draw_case
from mutation import arithmetic, places
from mutation.subject import Mutant, Subject

KINDS = {
    "element": places.element,
    "bit": places.bit,
    "term": places.term,
    "tile": places.tile,
    "index": places.index,
    "cast": arithmetic.cast,
    "rounding": arithmetic.rounding,
}
MOST_TERMS = 300_000  # Some mutants hold them all in memory.
REQUIRED = 0.999


def draw_mutant(seed: int, number: int, **axes: str) -> tuple[str, Subject, Mutant]:
    """The kinds take turns. Half of the cases have any types at all, and the others the common ones."""
    chance = random.Random(f"{seed} {number}")
    kind = list(KINDS)[number % len(KINDS)]
    while True:
        drawn = draw_case(chance, DEFAULT_VARIANT, has_rare_types=chance.random() < 0.5)
        case = drawn.with_axes(data="exact", check="result", **axes)
        if case.family.why_meaningless(case) or case.outline.terms > MOST_TERMS:
            continue
        subject = Subject(case, chance)
        mutant = KINDS[kind](subject)
        if mutant and not subject.is_unchanged_by(mutant):
            return kind, subject, mutant


def try_on_reference(seed: int, number: int) -> tuple[str, str | None]:
    """The kind, and the mutant if it survives."""
    kind, subject, mutant = draw_mutant(seed, number)
    if subject.catches(Mutant(description="none", terms=lambda terms: terms)):
        raise AssertionError(f"{subject.case.id} fails without a fault, so its mutants would prove nothing")
    return kind, None if subject.catches(mutant) else f"{subject.case.id}: {mutant.description}"


def try_on_iree(seed: int, count: int) -> Iterator[tuple[str, str | None]]:
    """Mutants that can be written in MLIR, in cases that IREE gets right without them."""
    cache = cache_folder(None)
    run = CompilingRun(
        resolve("installed", cache), Settings(cache=cache), runner=SuitesFolder().runner("cpu")
    )
    mutants: dict[Case, Mutant] = {}
    number = 0
    while len(mutants) < count:
        _, subject, mutant = draw_mutant(seed, number := number + 1, form="generic", dialect=LINALG)
        if mutant.in_mlir:
            mutants[subject.case] = mutant
    right = [
        case
        for case, result in zip(mutants, run.check(list(mutants)), strict=True)
        if result.outcome == "pass"
    ]

    true_unit: Callable[[Recipe], CompileUnit] = vars(Recipe)["unit"].func

    def faulty_unit(recipe: Recipe) -> CompileUnit:
        unit = true_unit(recipe)
        mutant = mutants.get(recipe.case)
        if not mutant or not mutant.in_mlir:
            return unit
        # Cases that share a function have different faults.
        name = f"{unit.function.name}_{recipe.case.seed}"
        text = mutant.in_mlir(unit.function.text).replace(unit.function.name, name)
        return replace(unit, function=replace(unit.function, name=name, text=text))

    with mock.patch.object(Recipe, "unit", property(faulty_unit)):
        results = run.check(right)
    for case, result in zip(right, results, strict=True):
        if result.observed == "error":
            raise click.ClickException(f"{case.id}: {result.message}")
        if result.stage == "compare" or result.observed == "pass":  # Else the mutant did not get to run.
            yield "through IREE", None if result.stage else f"{case.id}: {mutants[case].description}"


@click.command(help=__doc__)
@click.option(
    "--mutants",
    type=click.IntRange(1),
    default=10_000,
    show_default=True,
    help="In the reference's computation.",
)
@click.option(
    "--sample",
    type=click.IntRange(0),
    default=300,
    show_default=True,
    help="More, through the installed IREE.",
)
@click.option("--seed", default=0, show_default=True)
def main(mutants: int, sample: int, seed: int) -> None:
    # A process that is started afresh cannot import a package's `__main__`.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        trials = list(pool.map(partial(try_on_reference, seed), range(mutants), chunksize=50))
    through_iree = list(try_on_iree(seed, sample)) if sample else []
    if len(through_iree) < sample / 2:
        raise click.ClickException(f"only {len(through_iree)} of {sample} mutants got to run through IREE")
    trials += through_iree
    survivors = [(kind, survivor) for kind, survivor in trials if survivor]
    for kind, survivor in sorted(survivors):
        click.echo(f"survived ({kind}): {survivor}")
    survived = Counter(kind for kind, _ in survivors)
    click.echo("\n| Kind | Mutants | Survived |\n|---|--:|--:|")
    for kind, count in Counter(kind for kind, _ in trials).items():
        click.echo(f"| {kind} | {count} | {survived[kind]} |")
    score = 1 - len(survivors) / len(trials)
    click.echo(f"\nCaught: {score:.2%}. At least {REQUIRED:.1%} must be.")
    sys.exit(score < REQUIRED)


if __name__ == "__main__":
    main()
