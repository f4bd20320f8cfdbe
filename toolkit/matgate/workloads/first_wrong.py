"""Leading from a model with a wrong answer to the first of its pieces that has one."""

import shlex
from pathlib import Path

from msgspec import structs

from matgate.errors import MatgateError
from matgate.families.files import FileCase
from matgate.families.table import load_case
from matgate.pipeline.compiling import CompilingRun
from matgate.pipeline.runs import Run
from matgate.records.rerun import file_words, rerun_command
from matgate.records.results import CaseResult, Results


def with_first_wrong_piece(run: Run, opening: Results, out: Path, result: CaseResult) -> CaseResult:
    """The result, with more in its message if it is such a model's. The pieces are kept under `out`."""
    case = load_case(result.axes)
    if result.outcome != "fail" or result.stage != "compare" or not isinstance(case, FileCase):
        return result
    if "model" in case.axes:  # It is a piece already.
        return result
    if isinstance(run, CompilingRun):
        lead = _search(run, opening, case, out / "pieces" / f"{case.id}-{run.builder.compiler.version}")
    else:
        importing = shlex.join(["matgate", "import", *file_words(result.axes, only_sizes=True)])
        lead = f"To find the first wrong piece, where there is a compiler: {importing} --out pieces"
    return structs.replace(result, message=f"{result.message}\n{lead}") if lead else result


def _search(run: CompilingRun, opening: Results, case: FileCase, folder: Path) -> str | None:
    from matgate.bundles.file_recipe import FileRecipe
    from matgate.models.pieces.importing import import_model

    compiler = run.builder.compiler
    recipe = run.builder.recipe(case)
    assert isinstance(recipe, FileRecipe)
    if len(recipe.prepared.carried.products) == 1:
        return None
    try:
        imported = import_model(case, compiler, folder)
        cases = [imported.case_of(piece).compiled_with(case.variant, case.flags) for piece in imported.pieces]
        results = run.check([*cases])
    except MatgateError:
        return None
    wrong = [pair for pair in zip(imported.pieces, results, strict=True) if pair[1].stage == "compare"]
    if not wrong:
        passed = sum(result.observed == "pass" for result in results)
        return (
            f"Of its {len(results)} pieces, {passed} pass, and none gives a wrong answer alone."
            " To find the fault between them, use `matgate repro --shrink`."
        )
    piece, result = wrong[0]
    return (
        f"{len(wrong)} of its {len(results)} pieces are wrong alone. The first wrong piece is at {piece.at}"
        f" ({', '.join(piece.ops)}):\n  {rerun_command(opening, result)}"
    )
