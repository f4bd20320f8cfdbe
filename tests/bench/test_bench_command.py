"""`matgate bench` with the installed IREE. No test here depends on how long anything takes."""

import json
import shutil

import pytest

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.packages.resolve import resolve
from matgate.records.benchmarks import read_benchmarks
from support.builds import lay_out_build
from support.faults import INTERPRETS

# A real loss of precision.
DEMOTE = (
    "--iree-global-opt-demote-contraction-inputs-type=bf16, "
    "--iree-global-opt-demote-contraction-inputs-operations=matmul"
)


def test_right_answers_are_timed_and_wrong_ones_are_not(matgate, write):
    suite = f"""
        benchmarks:
          - {{shapes: 32x48x64, types: f32_f32}}
          - {{shapes: 16x16x16, types: f32_f32, flags: [{DEMOTE}]}}
    """
    done = matgate("bench", write("suite.yaml", suite), "--samples", 2, "--out", "matgate-out")
    assert done.code == 1, done.output
    assert "Rerun: matgate bench" in done.stdout
    right, wrong = read_benchmarks(done.out).measured
    assert (wrong.outcome, wrong.samples) == ("fail", ())
    assert right.flops * right.seconds == pytest.approx(2 * 32 * 48 * 64)
    assert right.blas_ratio > 0
    assert (right.compiled.dispatches, right.compiled.seconds > 0, right.compiled.module_bytes > 0) == (
        1,
        True,
        True,
    )

    rows = json.loads((done.out / "benchmarks.json").read_text())["benchmarks"]
    endings = ["", "", "_mean", "_median", "_stddev", "_cv"]
    assert [(row["name"], row["time_unit"]) for row in rows] == [(right.id + end, "ns") for end in endings]
    assert [row["real_time"] for row in rows[:2]] == [sample.seconds * 1e9 for sample in right.samples]
    assert rows[3]["real_time"] == pytest.approx(right.seconds * 1e9)
    (entry,) = json.loads((done.out / "github-action-benchmark.json").read_text())
    assert (entry["name"], entry["value"], entry["unit"]) == (
        "cpu/32x48x64-f32_f32",
        right.seconds * 1e3,
        "ms",
    )

    assert matgate("bench", "absent.yaml", "--out", "matgate-out").code == 2
    assert not list(done.out.glob("*.json"))


def test_a_runner_that_repeats_dispatches_verifies_another_build(matgate, write, tmp_path):
    write("own/runners/repeating.yaml", "extends: cpu\nbenchmark_repeat: 100")
    write("own/one.yaml", "benchmarks: {shapes: 16x16x16, types: f32_f32, init: acc}")
    assert matgate("build", "one", "--suites", "own", "--runner", "repeating", "--out", "bundle").code == 0
    done = matgate("bench", "--bundle", "bundle", "--suites", "own", "--samples", 2, "--out", "matgate-out")
    assert done.code == 0, done.output
    (benchmark,) = read_benchmarks(done.out).timed
    assert benchmark.samples[0].iterations % 100 == 0
    verified, timed = (
        json.loads((tmp_path / "bundle" / name / "manifest.json").read_text())["entries"][0]["module"]
        for name in ("benchmarks", "benchmarks/repeated")
    )
    assert verified != timed

    (tmp_path / "bundle/benchmarks/repeated/modules" / f"{timed}.matgate.vmfb").write_bytes(b"cut")
    damaged = matgate("bench", "--bundle", "bundle", "--suites", "own")
    assert (damaged.code, "damaged" in damaged.stderr) == (3, True)


def test_shipped_benchmarks_keep_their_names():
    folder = SuitesFolder()
    names = {case.id for case in load_cases(["benchmarks"], folder, folder.runner("gfx942"), "benchmarks")}
    assert names >= {
        "3456x1024x2048-f16_f16",
        "128x256x8192-f32_f32-split_k",
        "123x2561x2561-f32_f32-init_acc",
        "1x4096x4096-bf16_f32-layout_nt",
    }


def test_a_benchmark_is_timed_in_pairs_with_another_package(matgate, tmp_path):
    slow = lay_out_build(
        tmp_path / "build",
        before_compiling=f'set -- "$1" "$2" "$3" --iree-hal-target-device=local {INTERPRETS}',
    )
    shutil.copy(resolve("installed", tmp_path).runtime.benchmark_module, slow / "tools")
    done = matgate(
        "bench", "64x64x64-f32_f32", "--iree", slow, "--against=installed", "--samples=2", "--out=out"
    )
    assert done.code == 0, done.output
    assert read_benchmarks(tmp_path / "out").timed[0].ratio > 2
    reported = matgate("report", "out")
    assert (reported.code, "times as long as with IREE" in reported.stdout) == (0, True)
