"""A file that IREE gets right must not be held against it."""

import numpy as np
import pytest

from support.functions import on_elements, save_op

COUNTER = """
    util.global private mutable @total = dense<0.0> : tensor<4xf32>
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %before = util.global.load @total : tensor<4xf32>
      %after = arith.addf %before, %x : tensor<4xf32>
      util.global.store %after, @total : tensor<4xf32>
      return %after : tensor<4xf32>
    }
"""
RIGHT = {
    "no_signed_wrap": on_elements(
        """%sum = arith.addi %x0, %x1 overflow<nsw> : i8
        %is_larger = arith.cmpi sgt, %sum, %x0 : i8
        %y = arith.select %is_larger, %x0, %x1 : i8""",
        "i8",
        "i8",
    ),
    "not_negative": on_elements("%y = arith.uitofp %x0 nneg : i32 to f32", "i32", result="f32"),
    "discarded_poison": on_elements(
        """%width = arith.constant 8 : i8
        %fits = arith.cmpi ult, %x1, %width : i8
        %shifted = arith.shli %x0, %x1 : i8
        %y = arith.select %fits, %shifted, %x0 : i8""",
        "i8",
        "i8",
    ),
    "sine": on_elements("%y = math.sin %x0 : f32", "f32", size=4096),
    "arctangent": on_elements("%y = math.atan %x0 : f32", "f32", size=4096),
    "long_loop": """
        func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %rounds = arith.constant 700 : index
          %r = scf.for %i = %c0 to %rounds step %c1 iter_args(%sum = %x) -> tensor<4xf32> {
            %next = arith.addf %sum, %x : tensor<4xf32>
            scf.yield %next : tensor<4xf32>
          }
          return %r : tensor<4xf32>
        }
    """,
    "many_ops": on_elements(
        "%v0 = arith.xori %x0, %x1 : i32\n"
        + "".join(f"%v{number + 1} = arith.addi %v{number}, %x0 : i32\n" for number in range(400))
        + "%y = arith.xori %v400, %x1 : i32",
        "i32",
        "i32",
    ),
    "foreign_name": on_elements("%y = arith.addf %x0, %x0 : f32", "f32").replace("@main", '@"größe"'),
}


def failures(run):
    return {case_id: case["message"] for case_id, case in run.cases.items() if case["outcome"] != "pass"}


def test_linalg_that_iree_gets_right_passes(matgate, write):
    run = matgate("run", *(write(f"{name}.mlir", text) for name, text in RIGHT.items()))
    assert (failures(run), len(run.cases)) == ({}, len(RIGHT))


def test_ops_that_onnxs_evaluator_gets_wrong_pass(matgate, tmp_path):
    image = np.zeros((2, 3, 5, 5), np.float32)
    statistics = np.linspace(0.5, 2, 12, dtype=np.float32).reshape(4, 3)
    signed = np.full((64, 4), -128, np.int8)  # ONNX Runtime saturates on these.
    models = [
        save_op(tmp_path / "norm.onnx", "BatchNormalization", image, statistics, opset=12),
        save_op(tmp_path / "half.onnx", "BatchNormalization", np.float16(image), np.float16(statistics), 15),
        save_op(tmp_path / "softmax.onnx", "Softmax", image, opset=11, axis=1),
        save_op(tmp_path / "old.onnx", "DequantizeLinear", np.int8(image), [statistics[0, 0]], 13, image),
        save_op(
            tmp_path / "bytes.onnx",
            "MatMulInteger",
            np.zeros((4, 64), np.uint8),
            [signed, np.uint8(3), np.int8(1)],
            result=np.zeros((4, 4), np.int32),
        ),
    ]
    run = matgate("run", *models)
    assert (failures(run), len(run.cases)) == ({}, len(models))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (RIGHT["no_signed_wrap"], ["--input=64xi8=100", "--input=64xi8=100"], "no defined result"),
        (COUNTER, ["--repeat=2"], "changes a global"),
        (COUNTER.replace("4xf32", "4000000000xf32"), [], "beyond the limit"),
    ],
    ids=["given poison", "state", "a huge splat"],
)
def test_what_matgate_cannot_judge_is_no_failure(matgate, write, text, options, words):
    done = matgate("run", write("bug.mlir", text), *options)
    assert (done.code, words in done.output, "Traceback" in done.output) == (3, True, False), done.output


def test_state_does_not_leak_into_the_next_call(matgate, write, tmp_path):
    np.save(tmp_path / "ones.npy", np.ones(4, np.float32))
    done = matgate("run", write("bug.mlir", COUNTER), "--input=ones.npy", "--expected=ones.npy", "--repeat=3")
    assert done.code == 0, done.output


def test_subnormal_inputs_may_be_flushed(matgate, write):
    file = write("bug.mlir", on_elements("%y = arith.mulf %x0, %x1 : f32", "f32", "f32", size=2))
    done = matgate("run", file, "--input=2xf32=1e-40 1", "--input=2xf32=1e30")
    assert done.code == 0, done.output
