"""The ids, the MLIR and the inputs of `full` change only on purpose."""

import hashlib

from matgate.bundles.plan import Plan
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.cases.suite import SECTIONS
from matgate.oracle.inputs import make_inputs

# Other inputs need a new GENERATOR_VERSION, and new `answers` in the rules for wrong answers.
PINNED = {"ids": "5afcbe0f4c1b7faa", "mlir": "ed5aada5a4596619", "inputs": "90de08d698bc58f9"}


def test_full_is_what_it_was():
    folder = SuitesFolder()
    digests = {name: hashlib.sha256() for name in ("ids", "mlir", "inputs")}
    drawn = set()
    for label in folder.runner_labels:
        runner = folder.runner(label)
        for case in (case for section in SECTIONS for case in load_cases(["full"], folder, runner, section)):
            plan = Plan(case, runner, "3.14.0")
            digests["ids"].update(f"{label} {case.id}\n".encode())
            if plan.skip_reason:
                continue
            digests["mlir"].update(plan.job.function.text.encode())
            if (case, plan.allowance) not in drawn:
                drawn.add((case, plan.allowance))
                inputs = make_inputs(plan.contraction, plan.allowance)
                for tensor in plan.contraction.inputs:
                    digests["inputs"].update(inputs.octets(tensor))
    assert {name: digest.hexdigest()[:16] for name, digest in digests.items()} == PINNED
