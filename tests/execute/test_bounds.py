"""`check: bounds`, with the result moved off its place by a wrapper around the real compiler."""

import subprocess

import pytest

from matgate.bundles.recipe import Recipe
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.graphs.graph import GUARD_BYTES
from matgate.packages.resolve import resolve
from support.builds import lay_out_build

CASE = "5x7x3-f32_f32-check_bounds"


def build_that_moves_the_result(tmp_path, by):
    edit = f"s/%guard = arith.constant {GUARD_BYTES}/%guard = arith.constant {GUARD_BYTES + by}/"
    return lay_out_build(tmp_path / "build", f"mlir=$(echo \"$mlir\" | sed '{edit}')")


@pytest.mark.parametrize(
    ("by", "where"), [(64, "64 bytes after its end"), (-64, "64 bytes before its start")]
)
def test_a_write_outside_the_result_is_seen_at_both_ends(matgate, tmp_path, by, where):
    run = matgate("run", CASE, "--iree", build_that_moves_the_result(tmp_path, by))
    assert (run.code, run.outcomes) == (1, {CASE: ("fail", "inputs")})
    assert "wrote outside its result" in run.stdout and where in run.stdout


def test_its_repro_script_shows_it_too(matgate, tmp_path):
    done = matgate("repro", CASE, "--iree", build_that_moves_the_result(tmp_path, 64))
    assert "fails at `inputs`" in next(done.out.rglob("*.md")).read_text()
    assert "does not show this failure" not in done.output


def test_a_result_that_iree_would_copy_cannot_be_guarded(matgate):
    run = matgate("run", "5x7x3-f32_f32-init_acc-check_bounds")
    assert (run.code, "needs 'init: zero'" in run.stderr) == (2, True)


def test_the_shipped_cases_are_written_in_place(cache):
    """A result that is copied into its place would leave the guards untouched, whatever its kernel did."""
    folder = SuitesFolder()
    runner, toolchain = folder.runner("cpu"), resolve("installed", cache)
    texts = {}
    for case in load_cases(["bounds"], folder, runner, "cases"):
        unit = Recipe(case, runner, toolchain.info.compiler).unit
        texts.setdefault(unit.flags, set()).add(unit.function.text)
    for flags, functions in texts.items():
        command = [toolchain.compiler.executable, "-", "--compile-to=stream", *flags]
        lowered = subprocess.run(
            command, input="".join(functions), capture_output=True, text=True, check=True
        )
        assert "stream.cmd.dispatch" in lowered.stdout
        assert "stream.cmd.copy" not in lowered.stdout


@pytest.mark.parametrize("label", SuitesFolder().runner_labels)
def test_the_shipped_suite_has_every_path(label):
    folder = SuitesFolder()
    runner = folder.runner(label)
    paths = {name for name, variant in runner.variants.items() if not variant.schedule}
    assert paths <= {case.variant for case in load_cases(["bounds"], folder, runner, "cases")}
