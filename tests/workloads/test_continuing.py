"""`--resume` and `--last-failed` must never vouch for what they did not check."""

import pytest

from support.builds import lay_out_build
from support.faults import ROUNDS_F32

CASE = "3x3x3-f32_f32"
TUNING_SPEC = """\
module @nothing attributes {transform.with_named_sequence} {
  transform.named_sequence @keep(%root: !transform.any_op {transform.readonly}) -> !transform.any_op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    transform.yield %root : !transform.any_op
  }
}
"""


@pytest.mark.parametrize("where", ["command line", "suite", "runner"])
def test_resume_notices_a_file_that_a_flag_names(matgate, write, where):
    spec = write("my specs/spec.mlir", TUNING_SPEC)
    flag = f"--iree-codegen-tuning-spec-path={spec}"
    in_suite = f", flags: '{flag}'" if where == "suite" else ""
    write("own/one.yaml", f"cases: {{shapes: 3x3x3, types: f32_f32{in_suite}}}")
    write("own/runners/mine.yaml", "extends: cpu" + (f"\nflags: {flag}" if where == "runner" else ""))
    options = [f"--flag={flag}"] if where == "command line" else []
    assert matgate("run", "one", "--suites", "own", "--runner", "mine", *options).code == 0

    spec.write_text(f"// Edited.\n{TUNING_SPEC}")
    refused = matgate("run", "--resume")
    assert (refused.code, "cannot resume" in refused.stderr) == (2, True)
    spec.write_text(TUNING_SPEC)
    assert matgate("run", "--resume").code == 0


def test_resume_notices_a_rebuilt_runtime(matgate, tmp_path):
    build = lay_out_build(tmp_path / "build")
    assert matgate("run", CASE, "--iree", build).code == 0
    with (build / "tools/iree-run-module").open("a") as script:
        script.write("# Rebuilt.\n")
    assert "differs in its runtime" in matgate("run", "--resume").stderr


@pytest.mark.parametrize("option", ["--resume", "--last-failed"])
def test_a_run_that_never_began_is_not_taken_for_the_one_before(matgate, option):
    assert matgate("run", option).code == 2
    assert matgate("run", CASE).code == 0
    assert matgate("run", "full", "--cache=/dev/null/cache").code == 3
    done = matgate("run", option)
    assert (done.code, "stopped before it began" in done.stderr) == (2, True)


def test_a_typing_mistake_does_not_cost_an_earlier_runs_cases(matgate):
    assert matgate("run", CASE).code == 0
    assert matgate("run", "smok").code == 2
    assert "running: 0 of 0" in matgate("run", CASE, "--resume").stderr


def test_last_failed_takes_up_what_exit_first_left_out(matgate):
    axes = "--shapes", "4x4x4,5x5x5,6x6x6", "--types", "f32_f32", "--dynamic", "dynamic"
    stopped = matgate("run", *axes, f"--flag={ROUNDS_F32}", "-x")
    assert (stopped.code, len(stopped.cases), len(stopped.results["unfinished"])) == (1, 1, 2)
    assert "1 of 3 cases finished" in matgate("report", "matgate-out").stdout

    mended = matgate("run", "--last-failed", "--flag=--iree-opt-level=O0")
    assert (mended.code, len(mended.cases)) == (0, 3)
    assert "the 2 cases that the last run did not get to" in mended.stderr
