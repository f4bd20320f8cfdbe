"""Outcomes depend on the CPU that the code is for."""

import platform

import pytest

from matgate.host import features_needed_by
from support.builds import lay_out_build

TARGET = "--flag=--iree-llvmcpu-target-"
X86 = f"{TARGET}triple=x86_64-unknown-linux-gnu"
LLVM_CPU = ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu")
MODELS = {
    "Zen 3": [X86, f"{TARGET}cpu=znver3"],
    "Zen 4": [X86, f"{TARGET}cpu=znver4"],
    "Ice Lake": [X86, f"{TARGET}cpu=icelake-server"],
    "Neoverse": [f"{TARGET}triple=aarch64-unknown-linux-gnu", f"{TARGET}cpu=neoverse-n2"],
}


@pytest.mark.parametrize(
    ("listed", "needed"),
    [
        ("+avx2,+avx512f,+avx512bw,+avx2,-avx512bw,-avx512f", ["avx2"]),
        ("+avx2,+avx512f,+avx512bw,-avx512f", ["avx2"]),
        ("-fma,+fma,+gfni,-gfni", ["fma"]),
    ],
)
def test_the_last_sign_of_a_feature_counts(listed, needed):
    module = f'#hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {{cpu_features = "{listed}"}}>'
    assert features_needed_by(module.encode()) == ["x86_64", *needed]


@pytest.mark.parametrize("model", MODELS)
def test_the_shipped_rules_follow_the_target(matgate, model):
    cases = "19x20x44-i4_i32-dynamic-init_acc", "19x20x44-i8_i32-dynamic-init_acc"
    run = matgate("run", *cases, "--compile-only", *MODELS[model])
    has_avx512 = model in ("Zen 4", "Ice Lake")
    assert ("avx512f" in run.results["cpu_features"]) == has_avx512
    assert (run.code, run.cases[cases[0]]["outcome"]) == (0, "compiled" if has_avx512 else "xfail")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs code for AVX2")
def test_a_cpu_whose_avx512_is_masked_is_green(matgate, tmp_path):
    masked = "--iree-llvmcpu-target-cpu=x86-64-v4 --iree-llvmcpu-target-cpu-features=-avx512f"
    as_on_that_machine = f'set -- $(echo "$@" | sed "s/--iree-llvmcpu-target-cpu=host/{masked}/")'
    build = lay_out_build(tmp_path / "build", as_on_that_machine)
    cases = "15x7x37-i8_i32-dynamic", "15x7x37-f32_f32-dynamic-dt_uk", "19x20x44-i4_i32-dynamic-init_acc"
    run = matgate("run", *cases, "--iree", build)
    assert (run.code, [case["outcome"] for case in run.cases.values()]) == (0, ["pass", "pass", "xfail"])


def test_expect_tells_cpus_apart(matgate, write):
    write("own/runners/mine.yaml", f"driver: local-task\nflags: [{', '.join(LLVM_CPU)}]")
    write("own/i4.yaml", "cases: {shapes: 19x20x44, types: [i4_i32, i8_i32], dynamic: dynamic, init: acc}")

    def run_on(model):
        return matgate(
            "run", "i4", "--suites=own", "--runner=mine", "--compile-only", *MODELS[model], "--out", model
        ).code

    assert [run_on("Zen 3"), run_on("Zen 4")] == [1, 0]
    learnt = matgate("expect", "Zen 3", "Zen 4")
    assert (learnt.code, "cpu_features: not avx512f" in learnt.stdout) == (0, True), learnt.output
    assert [run_on(model) for model in ("Zen 3", "Zen 4", "Ice Lake")] == [0, 0, 0]
