"""Verdicts on torch and StableHLO files, which need PyTorch and JAX. `nox -s owners` runs this."""

import json

import numpy as np
import pytest

from files.mutation import run_mutation
from support.builds import miscompiling

ROUNDS_ITS_OPERAND = {
    "stablehlo": """
        !a = tensor<3x5xf32>
        !b = tensor<5x2xf32>
        func.func @main(%a: !a, %b: !b) -> tensor<3x2xf32> {
          %sum = stablehlo.dot %a, %b : (!a, !b) -> tensor<3x2xf32>  // right
          // wrong: %narrow = stablehlo.convert %a : (!a) -> tensor<3x5xbf16>
          // wrong: %kept = stablehlo.optimization_barrier %narrow : tensor<3x5xbf16>
          // wrong: %wide = stablehlo.convert %kept : (tensor<3x5xbf16>) -> !a
          // wrong: %sum = stablehlo.dot %wide, %b : (!a, !b) -> tensor<3x2xf32>
          return %sum : tensor<3x2xf32>
        }
    """,
    "torch": """
        !a = !torch.vtensor<[3,5],f32>
        !b = !torch.vtensor<[5,2],f32>
        !sum = !torch.vtensor<[3,2],f32>
        func.func @main(%a: !a, %b: !b) -> !sum {
          %sum = torch.aten.mm %a, %b : !a, !b -> !sum  // right
          // wrong: %scale = torch.constant.float 1.001
          // wrong: %scaled = torch.aten.mul.Scalar %a, %scale : !a, !torch.float -> !a
          // wrong: %sum = torch.aten.mm %scaled, %b : !a, !b -> !sum
          return %sum : !sum
        }
    """,
}
WRITES_ITS_CACHE = """
    !value = !torch.vtensor<[4,6],f32>
    !cache = !torch.tensor<[4,6],f32>
    func.func @main(%cache: !cache, %x: !value) -> !value {
      %before = torch.copy.to_vtensor %cache : !value
      %after = torch.aten.mul.Tensor %before, %x : !value, !value -> !value  // right
      // wrong: %after = torch.aten.maximum %before, %x : !value, !value -> !value
      torch.overwrite.tensor.contents %after overwrites %cache : !value, !cache
      %r = torch.aten.neg %x : !value -> !value
      return %r : !value
    }
"""


@pytest.fixture
def faulty(tmp_path):
    return ["--iree", miscompiling(tmp_path / "build"), "--runtime", "installed"]


def test_a_frontend_cannot_widen_its_own_tolerance(matgate, write, faulty):
    files = [write(f"{dialect}.mlir", text) for dialect, text in ROUNDS_ITS_OPERAND.items()]
    assert list(matgate("run", *files).outcomes.values()) == [("pass", None)] * 2
    assert list(matgate("run", *files, *faulty).outcomes.values()) == [("fail", "compare")] * 2


def test_nor_can_it_with_expected_values(matgate, write, faulty, tmp_path):
    generator = np.random.default_rng(0)
    a, b = (generator.normal(size=shape).astype(np.float32) for shape in [(3, 5), (5, 2)])
    for name, values in {"a": a, "b": b, "sum": a @ b}.items():
        np.save(tmp_path / f"{name}.npy", values)
    file = write("bug.mlir", ROUNDS_ITS_OPERAND["stablehlo"])
    given = [file, "--input=a.npy", "--input=b.npy", "--expected=sum.npy"]
    done = matgate("gate", *given, "--baseline=installed", f"--candidate={faulty[1]}", "--out", "gate")
    findings = json.loads((tmp_path / "gate/gate.json").read_text())["findings"]
    assert [each["kind"] for each in findings if each["effect"] == "block"] == ["wrong_answer"], done.output


def test_an_argument_that_is_written_is_compared(matgate, write, faulty):
    file = write("cache.mlir", WRITES_ITS_CACHE)
    assert matgate("run", file).code == 0
    wrong = matgate("run", file, *faulty)
    assert (wrong.code, "argument1 after the call" in wrong.stdout) == (1, True), wrong.output


def test_faults_in_a_softmax_are_caught_in_each_dialect(tmp_path):
    with np.errstate(all="ignore"):
        assert run_mutation(tmp_path, "softmax-", jobs=1)
