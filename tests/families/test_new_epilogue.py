"""One row, added to a copy of the source, is all that a new epilogue takes."""

import shutil
from pathlib import Path

import pytest

import matgate as package
from support.faults import ROUNDS_F32

ROW = '    "cap": Epilogue(lambda total, scope: apply("minimum", total, scope.vector("cap")), weight=1000),\n'
RULES = """
    rules:
      - {match: {epilogue: cap}, stage: compare, message: wrong values, iree: '>=3', reason: Known.}
"""


@pytest.fixture
def edited(matgate, tmp_path):
    copy = tmp_path / "source/matgate"
    shutil.copytree(Path(package.__file__).parent, copy)
    shutil.copytree(Path(__file__).parents[2] / "suites", copy / "suites", dirs_exist_ok=True)
    table = copy / "families/matmul/epilogues.py"
    table.write_text(table.read_text().replace('    "relu":', ROW + '    "relu":'))
    return lambda *arguments: matgate(*arguments, env={"PYTHONPATH": str(copy.parent)})


def test_it_is_in_the_help_and_in_ids_and_is_checked(edited):
    assert "bias, cap, relu" in edited("run", "--help").stdout
    run = edited("run", "--shapes", "5x6x7", "--types", "f32_f32,i8_i32", "--epilogue", "cap")
    assert run.outcomes == {f"5x6x7-{types}-epilogue_cap": ("pass", None) for types in ("f32_f32", "i8_i32")}


def test_rules_can_name_it(edited, write):
    write("mine/expectations/cpu.yaml", RULES)
    run = edited(
        "run", "5x6x7-f32_f32-epilogue_cap", "5x6x7-f32_f32", "--suites", "mine", f"--flag={ROUNDS_F32}"
    )
    assert [outcome for outcome, _ in run.outcomes.values()] == ["xfail", "fail"]


def test_shrinking_drops_it(edited):
    done = edited("repro", "2x2x2-f32_f32-epilogue_cap", "--shrink", f"--flag={ROUNDS_F32}")
    [folder] = done.out.rglob("repro.sh")
    assert "epilogue" not in folder.parent.name


def test_exploring_draws_it(edited):
    done = edited("explore", "--minutes", 0.0001, "--seed", 1, "--flag=--iree-input-demote-f32-to-f16")
    assert "epilogue_cap" in done.output, done.output
