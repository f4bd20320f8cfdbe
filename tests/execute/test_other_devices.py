"""Mesa's software Vulkan device, and Arm under qemu."""

import os
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from matgate.bench.sessions import Sessions
from matgate.execute.messages import OpenRequest
from matgate.packages.resolve import resolve
from matgate.records.benchmarks import read_benchmarks
from matgate.records.gate import read_gate
from support.builds import lay_out_build

ARM = "19x20x44-i8_i32-arm_dotprod"


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("MATGATE_REQUIRE_DEVICES") else pytest.skip)(
            f"{what} is not installed"
        )


@pytest.fixture
def mesa(monkeypatch):
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    require(drivers, "mesa-vulkan-drivers")
    monkeypatch.setenv("VK_ICD_FILENAMES", ":".join(map(str, drivers)))


def test_smoke_passes_on_vulkan(matgate, mesa):
    run = matgate("run", "smoke", "--runner=vulkan")
    assert (run.code, {outcome for outcome, _ in run.outcomes.values()}) == (0, {"pass", "skip"}), run.output


def test_a_gpu_is_timed_and_gated_from_bundles(matgate, write, mesa, tmp_path):
    suite = write("suite.yaml", "benchmarks: {shapes: [16x16x16, 32x32x32], types: f32_f32}")
    assert matgate("build", suite, "--runner=vulkan", "--out=bundle").code == 0
    assert matgate("bench", "--bundle=bundle", "--samples=2", "--out=times").code == 0
    assert [len(each.samples) for each in read_benchmarks(tmp_path / "times").measured] == [2, 2]

    policy = write("policy.yaml", "slowdown: {ignore: 100000%, catch: 900000%, false_pass: 20%}")
    sides = "--baseline-bundle=bundle", "--candidate-bundle=bundle"
    assert matgate("gate", *sides, "--policy", policy, "--out=gate").code == 0
    assert [row.timing.answer for row in read_gate(tmp_path / "gate").benchmarks] == ["same", "same"]


def test_workers_that_wait_to_time_use_no_core(mesa, tmp_path):
    request = OpenRequest(resolve("installed", tmp_path).runtime, "vulkan", ())
    earlier = set(psutil.Process().children())
    with ExitStack() as resources:
        Sessions(request, cores=2, resources=resources).renew()
        time.sleep(0.2)  # A signal takes effect a little after it is sent.
        children = set(psutil.Process().children()) - earlier
        workers = [child for child in children if "matgate.execute.worker_main" in child.cmdline()]
        assert [worker.status() for worker in workers] == [psutil.STATUS_STOPPED] * 2


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="Arm needs no emulator here")
def test_arm_code_runs_under_an_emulator_and_is_never_timed(matgate):
    require(shutil.which("qemu-aarch64") and Path("/usr/aarch64-linux-gnu").is_dir(), "qemu-user")
    assert "Try --launcher qemu-aarch64" in matgate("run", ARM).cases[ARM]["message"]
    run = matgate("run", ARM, "3x3x3-i32_i32", "--launcher=qemu-aarch64")
    assert list(run.outcomes.values()) == [("pass", None)] * 2, run.output
    assert "aarch64 under qemu-aarch64" in run.results["device"]
    timed = matgate("bench", ARM, "--launcher=qemu-aarch64")
    assert (timed.code, "never timed" in timed.stdout) == (3, True)
    assert matgate("run", ARM, "--launcher=no-such-emulator").code == 3


def test_in_a_bundle_a_function_that_does_not_load_costs_only_its_cases(matgate, tmp_path):
    needing = "func.func private @absent.f()\nfunc.func @g() { func.call @absent.f() : () -> ()\nreturn }"
    spoiling = f'case "$mlir" in *7x7xi32*) mlir="$mlir\n{needing}";; esac'
    build = lay_out_build(tmp_path / "build", before_compiling=spoiling)
    assert (
        matgate(
            "build", "--shapes=5x5x5,6x6x6,7x7x7", "--types=i32_i32", "--iree", build, "--out=bundle"
        ).code
        == 0
    )
    assert list(matgate("run", "--bundle=bundle").outcomes.values()) == [
        ("pass", None),
        ("pass", None),
        ("fail", "run"),
    ]
