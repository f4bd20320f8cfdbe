"""The shipped suites against faults that were reported to IREE, and triage in every family."""

import re

import pytest

WRONG = "wrong values"
# Each with its suite, a release that has the fault, and words of its message. 3.14.0 has none of these.
FIXED = [
    ("quick", "4x4x4-f32_f32-left_transpose.tril", "3.8.0", WRONG),
    ("quick", "2x3x4-ui8_i32-zeropoints_tensor-dialect_onnx", "3.10.0", WRONG),
    ("quick", "attention-1x1x4x4x16-f32_f32-scale_1-dialect_torch", "3.10.0", WRONG),
    ("quick", "2x4x3-f32_f32-after_broadcast.residual-dt", "3.10.0", "SIGSEGV"),
    ("quick", "attention-1x2x3x5x4x6-f32_f32-scale_0.5-dynamic", "3.10.0", "SIGFPE"),
    ("quick", "conv-1x4x4x2x4-f32_f32-padding_1-dialect_stablehlo", "3.10.0", "attribute 'strides'"),
    ("quantized", "10x128x8192-i8_i32-layout_nt-scales_group32-dt", "3.0.0", "large vector sizes"),
]


@pytest.mark.parametrize(("suite", "case_id", "bad", "words"), FIXED)
def test_a_fixed_fault_fails_on_its_release_alone(matgate, suite, case_id, bad, words):
    failed = matgate("run", suite, "--id", case_id, "--iree", bad)
    assert (failed.code, words in failed.cases[case_id]["message"]) == (1, True), failed.output
    assert matgate("run", suite, "--id", case_id).outcomes == {case_id: ("pass", None)}


@pytest.mark.parametrize(
    ("case_id", "options", "stage"),
    [
        ("attention-1x2x4x4x4-f32_f32-mask_inline-scale_0.5", ["attention"], "compare"),
        (
            "conv-2x12x19x64x64-bf16_f32-kernel_5x1-layout_nhwc_fhwc-init_acc",
            ["convolution", "--runner", "gfx942", "--compile-only"],
            "compile",
        ),
    ],
)
def test_an_open_fault_is_under_a_rule(matgate, case_id, options, stage):
    assert matgate("run", *options, "--id", case_id).outcomes == {case_id: ("xfail", stage)}


def test_quick_is_as_expected(matgate):
    run = matgate("run", "quick")
    assert run.code == 0, run.output
    for word in "onnx", "torch", "stablehlo", "einsum", "conv", "attention", "gated_mlp", "qkv", "scales":
        assert any(word in case_id and outcome == "pass" for case_id, (outcome, _) in run.outcomes.items())


def test_an_equation_keeps_its_comma_on_the_command_line(matgate):
    listed = matgate(
        "list",
        "--op",
        "einsum",
        "--equation",
        "mk,kn->mn,km,kn->nm",
        "--shapes",
        "2x3x4",
        "--types",
        "i8_i32",
    )
    assert [line.rpartition("-")[2] for line in listed.stdout.split()] == [
        "equation_mk_kn_mn",
        "equation_km_kn_nm",
    ]


def test_shrinking_removes_steps(matgate):
    case_id = "9x7x12-f32_f32-left_slice.transpose.tril.relu-right_reverse-after_bias.gelu"
    done = matgate("repro", case_id, "--shrink", "--iree", "3.8.0")
    [script] = done.out.rglob("repro.sh")
    assert done.code == 0, done.output
    assert script.parent.name.partition("-f32_f32-")[2].startswith("left_transpose.tril")
    assert "right_" not in script.parent.name
    assert "after_" not in script.parent.name


def test_a_script_judges_a_quantised_result_of_a_frontend(matgate):
    case_id = "conv-1x5x5x2x4-ui8_i32-layout_nchw-init_bias-scales_tensor_channel-after_quantize-dialect_onnx"
    done = matgate("repro", case_id)
    [script] = done.out.rglob("repro.sh")
    assert done.code == 0, done.output
    assert re.search(r"It gives \d+, not \d+, at \[", (script.parent / "report.md").read_text())
    message = matgate("run", case_id).cases[case_id]["message"]
    assert "In the result's own order" in message
    assert "image (H by W)" in message


def test_explore_writes_a_bundle_that_runs(matgate, tmp_path):
    explored = matgate("explore", "--minutes", 0.0001, "--seed", 5, "--bundle", "bundle")
    assert " pass" not in explored.stdout
    run = matgate("run", "--bundle", "bundle", "--no-expectations")
    assert f"bundle: {len(run.cases)} cases" in explored.stderr
    assert ("pass", None) in run.outcomes.values()


def test_an_addend_may_become_the_start_of_its_products_sum(matgate):
    assert matgate("run", "conv-1x1x1x4x2x1-f16_f32-kernel_1-after_residual").code == 0


def test_a_mistyped_step_in_an_id_is_named(matgate):
    done = matgate("list", "8x8x8-f32_f32-left_transpos")
    assert (done.code, "Did you mean 'transpose'" in done.stderr) == (2, True)
