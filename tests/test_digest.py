"""The ids, the MLIR and the inputs of `full` change only on purpose."""

import hashlib

from matgate.bundles.recipe import Recipe
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.oracle.data.draw import draw_calls
from matgate.records.selection import SECTIONS

# Other inputs need a new GENERATOR_VERSION, and new `answers` in the rules for wrong answers.
PINNED = {"ids": "59474a2959c550e8", "mlir": "ca7795ca22d2ce41", "inputs": "fff45c8f07a597bb"}


def test_full_is_what_it_was():
    folder = SuitesFolder()
    digests = {name: hashlib.sha256() for name in ("ids", "mlir", "inputs")}
    drawn = set()
    for label in folder.runner_labels:
        runner = folder.runner(label)
        for case in (case for section in SECTIONS for case in load_cases(["full"], folder, runner, section)):
            recipe = Recipe(case, runner, "3.14.0")
            digests["ids"].update(f"{label} {case.id}\n".encode())
            if recipe.skip_reason:
                continue
            digests["mlir"].update(recipe.unit.function.text.encode())
            if (case, recipe.allowance) not in drawn:
                drawn.add((case, recipe.allowance))
                for inputs in draw_calls(recipe.program, recipe.allowance):
                    for tensor in inputs.graph.inputs:
                        digests["inputs"].update(inputs.octets(tensor))
    assert {name: digest.hexdigest()[:16] for name, digest in digests.items()} == PINNED
