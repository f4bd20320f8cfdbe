"""A file must not pass with a compiler that gets it wrong, nor where nothing was checked."""

import json

import numpy as np
import pytest

from support.builds import miscompiling
from support.faults import ROUNDS_F32
from support.functions import along_rows, on_elements
from support.programs import MATMUL, SUMMING_UP, TOSA

LOWEST = "%start = arith.constant 0xFF800000 : f32"
ZERO = "%start = arith.constant 0.0 : f32"


def leaving_out(column, neutral, combining):
    return f"""
        %y = {combining} %x, %so_far : f32  // right
        // wrong: %column = arith.constant {column} : index
        // wrong: %is_left_out = arith.cmpi eq, %j, %column : index
        // wrong: %neutral = arith.constant {neutral} : f32
        // wrong: %term = arith.select %is_left_out, %neutral, %x : f32
        // wrong: %y = {combining} %term, %so_far : f32
    """


TWO_RESULTS = """
    func.func @main(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
      %a = math.exp %x : tensor<8xf32>  // right
      // wrong: %a = math.exp2 %x : tensor<8xf32>
      %b = arith.mulf %x, %x : tensor<8xf32>
      return %a, %b : tensor<8xf32>, tensor<8xf32>
    }
"""
MISCOMPILED = {
    "maximum_starts_at_zero": along_rows(
        "%y = arith.maximumf %x, %so_far : f32", f"{LOWEST}  // right\n// wrong: {ZERO}", 300
    ),
    "maximum_skips_an_element": along_rows(leaving_out(999, "0xFF800000", "arith.maximumf"), LOWEST, 1000),
    "long_sum_loses_a_term": along_rows(leaving_out(12345, "0.0", "arith.addf"), ZERO, 40_000),
    "clamp_has_no_upper_bound": on_elements(
        """%bound = arith.constant 50.0 : f32
        %y = arith.minimumf %x0, %bound : f32  // right
        // wrong: %y = arith.maximumf %x0, %x0 : f32
        """,
        "f32",
    ),
    "one_token_is_not_found": on_elements(
        """%token = arith.constant 4711 : i32  // right
        // wrong: %token = arith.constant 4712 : i32
        %is_token = arith.cmpi eq, %x1, %token : i32
        %zero = arith.constant 0.0 : f32
        %y = arith.select %is_token, %x0, %zero : f32""",
        "f32",
        "i32",
    ),
    "mask_is_ignored": on_elements(
        """%mask = arith.sitofp %x1 : i64 to f32  // right
        // wrong: %mask = arith.constant 1.0 : f32
        %y = arith.mulf %x0, %mask : f32""",
        "f32",
        "i64",
    ),
    "softmax_keeps_its_maximum": """
        !x = tensor<4x32xf32>
        func.func @main(%x: !x) -> !x {
          %empty = tensor.empty() : !x
          %r = linalg.softmax dimension(1) ins(%x : !x) outs(%empty : !x) -> !x  // right
          // wrong: %powers = math.exp %x : !x
          // wrong: %zeros = arith.constant dense<0.0> : tensor<4xf32>
          // wrong: %sums = linalg.reduce {arith.addf} ins(%powers : !x) outs(%zeros : tensor<4xf32>)
          // wrong:     dimensions = [1]
          // wrong: %wide = linalg.broadcast ins(%sums : tensor<4xf32>) outs(%empty : !x) dimensions = [1]
          // wrong: %r = arith.divf %powers, %wide : !x
          return %r : !x
        }
    """,
    "output_argument_is_not_written": """
        !x = tensor<8xf32>
        func.func @main(%x: !x, %cache: !x {iree.abi.output = 0 : index}) -> !x {  // right
        // wrong: func.func @main(%x: !x, %cache: !x) -> !x {
          %r = arith.addf %x, %x : !x
          return %r : !x
        }
    """,
    "one_of_two_results": TWO_RESULTS,
}


@pytest.fixture
def faulty(tmp_path):
    return ["--iree", miscompiling(tmp_path / "build"), "--runtime", "installed"]


def by_name(run):
    return {case_id.split("-")[1]: case for case_id, case in run.cases.items()}


def test_each_file_passes_until_it_is_miscompiled(matgate, write, faulty):
    files = [write(f"{name}.mlir", text) for name, text in MISCOMPILED.items()]
    right = matgate("run", *files)
    assert right.code == 0, right.output
    stages = {name: case["stage"] for name, case in by_name(matgate("run", *files, *faulty)).items()}
    assert stages == dict.fromkeys(MISCOMPILED, "compare")


def test_a_known_wrong_answer_excuses_no_other(matgate, write, faulty):
    scaled = """// wrong: %power = math.exp2 %x : tensor<8xf32>
        // wrong: %factor = arith.constant dense<1024.0> : tensor<8xf32>
        // wrong: %a = arith.mulf %power, %factor : tensor<8xf32>"""
    second_too = """%b = arith.mulf %x, %x : tensor<8xf32>  // right
        // wrong: %b = arith.constant dense<0x7FC00000> : tensor<8xf32>"""
    texts = [
        TWO_RESULTS,
        TWO_RESULTS.replace("// wrong: %a = math.exp2 %x : tensor<8xf32>", scaled),
        TWO_RESULTS.replace("%b = arith.mulf %x, %x : tensor<8xf32>", second_too),
    ]
    files = [write(f"bug{number}.mlir", text) for number, text in enumerate(texts)]
    given = "--input=8xf32=1 2 3 4 5 6 7 8"  # Drawn values would follow each file's own content.
    cases = matgate("run", *files, given, *faulty).cases.values()
    assert len({case["mismatch"]["digest"] for case in cases}) == 3


def test_what_nothing_could_fail_gets_no_verdict(matgate, write):
    texts = {
        "empty": on_elements("%y = arith.addf %x0, %x0 : f32", "f32", size=0),
        "constant": on_elements("%y = arith.subi %x0, %x0 : i32", "i32"),
        "rounding": on_elements("%y = arith.truncf %x0 downward : f32 to f16", "f32", result="f16"),
    }
    cases = by_name(matgate("run", *(write(f"{name}.mlir", text) for name, text in texts.items())))
    assert {case["outcome"] for case in cases.values()} == {"error"}
    assert "no elements" in cases["empty"]["message"]
    assert "one constant" in cases["constant"]["message"]
    assert "a rounding other than to nearest" in cases["rounding"]["message"]


def test_a_pass_says_what_its_calls_could_not_see(matgate, write):
    done = matgate("run", write("bug.mlir", MISCOMPILED["clamp_has_no_upper_bound"]), "--input=64xf32=1")
    assert (done.code, "would not have noticed" in done.stdout) == (0, True), done.output


def test_the_tested_build_is_no_reference_for_its_own_frontend(matgate, write, faulty):
    file = write("bug.mlir", TOSA)
    for options in [], ["--reference", "installed"]:
        unsure = matgate("run", file, *options)
        assert (unsure.code, "--reference" in unsure.stdout) == (3, True), unsure.output
    assert matgate("run", file, f"--flag={ROUNDS_F32}").code == 1
    trusting = matgate("run", file, "--reference", faulty[1])
    assert (trusting.code, "lowers it" in trusting.stdout) == (0, True), trusting.output


def test_expected_values_need_a_tolerance_only_for_small_errors(matgate, write, tmp_path):
    file = write("bug.mlir", SUMMING_UP.replace("i32", "f32").replace("addi", "addf"))

    def code_for(error, *options):
        np.save(tmp_path / "sums.npy", np.float32([3, 4, 8, 10 + error]))
        return matgate("run", file, "--input=4xf32=3 1 4 2", "--expected=sums.npy", *options).code

    assert [code_for(0), code_for(1e-4), code_for(2.2)] == [0, 3, 1]
    assert [code_for(1e-4, "--atol=1e-3"), code_for(1e-2, "--atol=1e-3")] == [0, 1]


def test_a_file_that_never_ran_does_not_pass_the_gate(matgate, write, tmp_path):
    text = """
        util.global private @weights = #flow.parameter.named<"net"::"weights"> : tensor<4xf32>
        func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
          %weights = util.global.load @weights : tensor<4xf32>
          %r = arith.addf %x, %weights : tensor<4xf32>
          return %r : tensor<4xf32>
        }
    """
    files = write("net.mlir", text), write("right.mlir", MATMUL)
    done = matgate("gate", *files, "--candidate-flag=--iree-opt-level=O2", "--out", "gate")
    assert done.code == 3, done.output
    assert "parameter file" in json.dumps(json.loads((tmp_path / "gate/gate.json").read_text())["findings"])


def test_each_repetition_has_new_values(matgate, write, tmp_path):
    def stored_tensors(repeat):
        matgate("build", write("bug.mlir", MATMUL), f"--repeat={repeat}", "--out", f"bundle{repeat}")
        return len(list((tmp_path / f"bundle{repeat}").rglob("*.matgate.data")))

    assert stored_tensors(3) > 2 * stored_tensors(1) > 0
