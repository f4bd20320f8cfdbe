"""A user's own file as a case, with the real compiler."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from matgate.packages.resolve import resolve
from matgate.packages.toolchain import PARSE_ONLY
from support.builds import lay_out_build
from support.faults import BREAKS_DYNAMIC_M, ROUNDS_F32
from support.programs import DYNAMIC, MATMUL, STABLEHLO, SUMMING_UP, TOSA, TWO_LAYERS

WRONG = f"--flag={ROUNDS_F32}"
SIZES = ["--input", "7x9", "--input", "9x3xf32", "--input", "0.5"]


def only(run):
    [case] = run.cases.values()
    return case


@pytest.mark.parametrize(("text", "options"), [(MATMUL, []), (DYNAMIC, SIZES), (TWO_LAYERS, [])])
def test_a_file_passes_and_fails_once_iree_loses_precision(matgate, write, text, options):
    file = write("bug.mlir", text)
    right = matgate("run", file, *options)
    assert (right.code, only(right)["outcome"]) == (0, "pass"), right.output
    wrong = matgate("run", file, *options, WRONG)
    assert (wrong.code, only(wrong)["stage"]) == (1, "compare")


def test_an_id_follows_the_content_and_the_inputs(matgate, write):
    def id_of(text, *options):
        return matgate("list", write("bug.mlir", text), *options).stdout.split()[0]

    ids = [id_of(MATMUL), id_of(MATMUL.replace("5", "6")), id_of(MATMUL, "--input=3x5", "--input=5x2xf32=1")]
    assert len(set(ids)) == 3
    assert id_of(MATMUL) == ids[0]


def test_bytecode_is_read(matgate, write, cache, tmp_path):
    compiler = resolve("installed", cache).compiler.executable
    printing = [*PARSE_ONLY, "--emit-mlir-bytecode", "-o", tmp_path / "bug.mlirbc"]
    subprocess.run([compiler, write("text.mlir", MATMUL), *printing], check=True)
    assert matgate("run", "bug.mlirbc").code == 0


def test_equal_terms_may_round_the_same_way_each_time(matgate, write):
    file = write("long.mlir", MATMUL.replace("5", "4096"))
    done = matgate("run", file, "--input=3x4096xf32=1", "--input=4096x2xf32=0.4")
    assert done.code == 0, done.output


def test_a_missing_extra_is_named_with_its_command(matgate, write, tmp_path):
    write("hidden/sitecustomize.py", "import sys; sys.modules['jax'] = None")
    done = matgate("run", write("bug.mlir", STABLEHLO), env={"PYTHONPATH": str(tmp_path / "hidden")})
    assert (done.code, "pip install '.[stablehlo]'" in done.stdout) == (3, True), done.output


def test_expected_values_are_the_reference(matgate, write, tmp_path):
    a, b = np.arange(15, dtype=np.float32).reshape(3, 5), np.ones((5, 2), np.float32)
    for name, values in {"a": a, "b": b, "right": a @ b, "wrong": a @ b + np.eye(3, 2)}.items():
        np.save(tmp_path / f"{name}.npy", values)
    given = [write("bug.mlir", STABLEHLO), "--input", "a.npy", "--input", "@b.npy", "--expected"]
    assert matgate("run", *given, "right.npy").code == 0
    assert "2 of 6 elements" in matgate("run", *given, "wrong.npy").stdout


def test_an_unknown_op_is_named_and_can_be_given_its_result(matgate, write, tmp_path):
    file = write("bug.mlir", SUMMING_UP)
    unsure = matgate("run", file)
    assert (unsure.code, "iree_linalg_ext.scan at line 4" in unsure.stdout) == (3, True)
    assert "--input, and" not in matgate("run", file, "--input=4xi32=3 1 4 2").stdout
    np.save(tmp_path / "sums.npy", np.int32([3, 4, 8, 10]))
    assert matgate("run", file, "--input=4xi32=3 1 4 2", "--expected=sums.npy").code == 0
    assert matgate("run", file, "--input=4xi32=3 1 4 5", "--expected=sums.npy").code == 1


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("func.func @f( {", [], "no valid MLIR"),
        ("", [], "no public function"),
        (MATMUL + SUMMING_UP, [], "--function: product, running"),
        (MATMUL, ["--function=produce"], "Did you mean 'product'"),
        (MATMUL, ["--input=3x5"], "takes 2 arguments"),
        (MATMUL, ["--input=3x5xi32", "--input=5x2"], "has the type i32"),
        (MATMUL, ["--input=absent.npy", "--input=5x2"], "no file absent.npy"),
        (DYNAMIC, ["--input=7x9", "--input=8x3", "--input=1"], "do not suit it, at line 9"),
        (DYNAMIC, ["--input=100000x100000", "--input=8x3", "--input=1"], "beyond the limit"),
    ],
)
def test_a_mistake_is_wrong_usage(matgate, write, text, options, words):
    done = matgate("run", write("bug.mlir", text), *options)
    assert (done.code, words in done.stderr) == (2, True), done.output


def test_a_bundle_carries_all_that_a_suites_files_need(matgate, write, tmp_path):
    write("mine/bug.mlir", DYNAMIC)
    np.save(tmp_path / "mine/b.npy", np.linspace(-1, 1, 27).reshape(9, 3))
    line = "{file: bug.mlir, inputs: [7x9, b.npy, 2], variants: [default, dt]}"
    suite = write("mine/suite.yaml", f"cases: [{line}]\nbenchmarks: [{line}]")
    assert matgate("build", suite, "--out", "bundle").code == 0
    shutil.rmtree(tmp_path / "mine")
    run = matgate("run", "--bundle", "bundle")
    assert list(run.outcomes.values()) == [("pass", None)] * 2
    assert matgate("bench", "--bundle", "bundle", "--samples=2", "-k", "dt").code == 0
    [measured] = json.loads((run.out / "bench/benchmarks.json").read_text())["measured"]
    assert measured["operations"] == 2 * 7 * 9 * 3


def test_a_gate_reports_a_files_fault_once(matgate, write, tmp_path):
    done = matgate("gate", write("bug.mlir", MATMUL), f"--candidate-flag={ROUNDS_F32}", "--out", "gate")
    findings = json.loads((tmp_path / "gate/gate.json").read_text())["findings"]
    assert done.code == 1
    assert [each["kind"] for each in findings if each["effect"] == "block"] == ["wrong_answer"]


def test_shrinking_leaves_only_the_fault(matgate, write):
    done = matgate("repro", write("bug.mlir", TWO_LAYERS), WRONG, "--shrink", "--out", "small")
    assert done.code == 0, done.output
    text = (done.out.parent / "small/case.mlir").read_text()
    assert (text.count("linalg.matmul"), "tanh" in text, "tensor<1x1xf32>" in text) == (1, False, True)


def test_a_failure_to_compile_needs_no_reference_and_no_sizes(matgate, write):
    text = DYNAMIC.replace("%a: tensor<?x?", "%a: tensor<?x8").replace("%b: tensor<?x?", "%b: tensor<8x?")
    text = text.replace("%a, %c0 : tensor<?x?", "%a, %c0 : tensor<?x8").replace(
        "%c1 : tensor<?x?", "%c1 : tensor<8x?"
    )
    text = text.replace("tensor<?x?xf32>, tensor<?x?xf32>) outs", "tensor<?x8xf32>, tensor<8x?xf32>) outs")
    done = matgate(
        "repro", write("bug.mlir", text), f"--flag={BREAKS_DYNAMIC_M}", "--shrink", "--out", "small"
    )
    assert (done.code, "FAIL at compile" in done.stdout) == (0, True), done.output
    assert "mulf" not in (done.out.parent / "small/case.mlir").read_text()


def test_bisect_trusts_the_good_packages_frontend(matgate, write, tmp_path):
    bad = lay_out_build(tmp_path / "build", before_compiling=f'set -- "$@" {ROUNDS_F32}')
    done = matgate("bisect", write("bug.mlir", TOSA), "--good=installed", f"--bad={bad}", "--to=release")
    assert (done.code, "(--good): pass" in done.stdout, "fails at compare" in done.stdout) == (0, True, True)
