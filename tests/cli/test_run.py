"""`matgate run` and its kin, as users call them, with the real compiler and runtime."""

import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xmlschema

from support.builds import lay_out_build
from support.junit import junit

PASS, COMPILED = ("pass", None), ("compiled", None)
TO_BF16 = [
    "--flag=--iree-global-opt-demote-contraction-inputs-type=bf16",
    "--flag=--iree-global-opt-demote-contraction-inputs-operations=matmul",
]
FOREIGN = "arm_dotprod" if os.uname().machine == "x86_64" else "avx2"


def test_smoke_passes_and_then_compiles_nothing(matgate):
    first, second = matgate("run"), matgate("run")
    assert (first.code, second.code) == (0, 0), first.output
    results = second.results
    assert (results["format"], results["runner"], results["complete"]) == (1, "cpu", True)
    assert results["iree"]["compiler"] == results["iree"]["runtime"] == "3.14.0"
    assert list(second.cases) == matgate("list").stdout.split()
    assert set(second.outcomes.values()) == {PASS}
    assert not any(case["compile_seconds"] for case in results["cases"])
    assert junit(second).get("tests") == str(len(results["cases"]))


def test_a_build_folder_without_bindings_runs_smoke(matgate, tmp_path):
    run = matgate(
        "run",
        "smoke",
        "4x4x0-cf32_cf32-dynamic",
        "4x4x4-f32_f32-check_inputs",
        "--iree",
        lay_out_build(tmp_path / "büild dir"),
    )
    assert run.code == 0, run.output
    assert [name for name, outcome in run.outcomes.items() if outcome != PASS] == [
        "4x4x4-f32_f32-check_inputs"
    ]


def test_every_axis_runs(matgate):
    run = matgate(
        "run",
        "batch_matmul-5x6x7-f16_f32-batch_2-layout_nt-dynamic_mixed",
        "matvec-5x1x7-ui8_i8_i32-layout_tn-init_bias",
        "vecmat-1x6x7-cf32_cf32-dynamic",
        "dot-1x1x7-f64_f64-epilogue_bias-data_real",
        "scaled_matmul-5x6x64-f4E2M1FN_f32-layout_nt-weights_constant",
        "5x6x7-i6_i32-dynamic",
        "5x6x7-ui6_i32",
        "5x6x8-i4_i32-layout_nnt-dynamic_m-epilogue_tril-check_inputs",
        "8x8x7-bf16_f32-epilogue_narrow-data_special",
        "5x6x7-ui8_i32-init_constant-epilogue_relu",
        "0x6x7-f32_f32-dynamic",
        "5x6x7-i4_i32",
        "--repeat=3",
    )
    assert run.code == 0, run.output
    assert list(run.outcomes.values()) == [PASS] * 11 + [("skip", None)]


def test_lost_precision_fails_and_the_printed_command_repeats_it(matgate):
    run = matgate("run", "--shapes", "17x33x65", "--types", "f32_f32,i8_i32", *TO_BF16, "--window", 3)
    assert run.code == 1
    assert run.outcomes == {"17x33x65-f32_f32": ("fail", "compare"), "17x33x65-i8_i32": PASS}
    assert "of 561 elements" in junit(run).find("*/failure").get("message")
    rerun = shlex.split(run.stdout.split("Rerun: ")[1].splitlines()[0])
    assert matgate(*rerun[1:]).outcomes == {"17x33x65-f32_f32": ("fail", "compare")}


def test_last_failed_and_exit_first(matgate):
    axes = "--shapes", "4x4x4,5x5x5,6x6x6", "--types", "f32_f32,i8_i32", "--dynamic", "dynamic", *TO_BF16
    assert len(matgate("run", *axes).cases) == 6
    again = matgate("run", "--last-failed")
    assert (again.code, list(again.outcomes.values())) == (1, [("fail", "compare")] * 3)
    stopped = matgate("run", *axes, "-x")
    assert (stopped.code, stopped.results["complete"]) == (1, False)
    assert list(stopped.outcomes.values()).count(("fail", "compare")) == 1


def test_a_function_that_keeps_its_module_from_loading_costs_only_its_own_cases(matgate):
    # IREE packs the constant while loading, with a microkernel that has no f16.
    culprit, innocent = "16x64x64-f16_f16-weights_constant-vmvx_uk", "4x4x4-i8_i32-vmvx_uk"
    run = matgate("run", culprit, innocent, "-j1", "--no-expectations")
    assert run.outcomes == {culprit: ("fail", "run"), innocent: PASS}
    assert "creating vm context" in run.cases[culprit]["message"]
    assert matgate("run", innocent).code == 0


def test_a_function_that_does_not_compile_costs_only_its_own_cases(matgate, write):
    suite = """
        cases:
          - shapes: [16x24x64, 8x8x64]
            types: f32_f32
            dynamic: [static, m]
            flags: [--iree-dispatch-creation-split-matmul-reduction=4]
    """
    run = matgate("run", write("split.yaml", suite), "--no-expectations", "-j1")
    assert run.code == 1
    assert list(run.outcomes.values()) == [PASS, ("fail", "compile")] * 2
    rerun = shlex.split(run.stdout.split("Rerun: ")[1].splitlines()[0])
    assert list(matgate(*rerun[1:]).outcomes.values()) == [("fail", "compile")]


@pytest.mark.parametrize(
    ("runner", "failing"), [("gfx942", ["f16_f16", "bf16_bf16"]), ("sm_80", ["bf16_bf16"])]
)
def test_narrow_accumulators_on_gpus(matgate, runner, failing):
    types = ["f32_f32", "f16_f32", "f16_f16", "bf16_bf16"]
    axes = "--shapes", "64x64x128", "--types", ",".join(types), "--runner", runner, "--compile-only"
    run = matgate("run", *axes, "--no-expectations")
    assert list(run.outcomes.values()) == [
        ("fail", "compile") if name in failing else COMPILED for name in types
    ]
    assert (run.code, matgate("run", *axes).code) == (1, 0)


@pytest.mark.parametrize("version", ["3.8.0", "3.10.0"])
def test_known_faults_of_earlier_releases(matgate, version):
    run = matgate("run", "regressions", "-k", "32x32x24 or 12x20x9", "--iree", version, "--no-expectations")
    masked = ("fail", "compare") if version == "3.10.0" else PASS
    # These releases have no bindings for later Pythons, and only those can read an argument back.
    overwritten = ("fail", "inputs") if sys.version_info < (3, 14) else ("skip", None)
    assert list(run.outcomes.values()) == [PASS, masked, PASS, overwritten]
    assert run.results["iree"]["runtime"] == version


@pytest.mark.parametrize("runner", ["gfx950", "gfx1201"])
def test_a_runner_is_one_file(matgate, runner):
    run = matgate(
        "run",
        "64x64x128-f16_f32-with_v_" + {"gfx950": "mfma", "gfx1201": "wmma"}[runner],
        "--runner",
        runner,
        "--compile-only",
    )
    assert (run.code, list(run.outcomes.values())) == (0, [COMPILED])


def test_evidence_comes_from_code_and_not_from_the_targets_description(matgate):
    run = matgate(
        "run",
        "16x16x16-f32_f32-dt_uk-with_iree_uk_mmt4d",
        "16x16x16-f32_f32-dt_nouk-with_iree_uk_mmt4d",
        "16x16x16-f32_f32-dt_uk-without_iree_uk_mmt4d",
        "16x16x16-f32_f32-with_cpu_features",
    )
    assert list(run.outcomes.values()) == [PASS] + [("fail", "evidence")] * 3
    gpu = matgate("run", "3x3x3-i32_i32-with_MFMA", "--runner", "gfx942", "--compile-only")
    assert list(gpu.outcomes.values()) == [("fail", "evidence")]


def test_a_rule_about_evidence_hides_no_wrong_values(matgate, write):
    rule = "{match: {m: 4}, stage: evidence, message: lacks, iree: '>=3', reason: Another path.}"
    write("own/expectations/cpu.yaml", f"rules: [{rule}]")
    arguments = "run", "4x4x4-f32_f32-with_nonsense", "--suites", "own"
    right = matgate(*arguments)
    assert (right.code, list(right.outcomes.values())) == (0, [("xfail", "evidence")])
    wrong = matgate(*arguments, *TO_BF16)
    assert (wrong.code, list(wrong.outcomes.values())) == (1, [("fail", "compare")])


@pytest.mark.parametrize("flag", ["source=NAME={}/NAME.mlir", "sources-from={}"])
def test_an_edited_kernel_is_not_served_from_the_cache(matgate, tmp_path, flag):
    case, folder = "3x3x3-i32_i32-form_generic", tmp_path / "my kernels"
    matgate("run", case, f"--flag=--iree-hal-dump-executable-sources-to={folder}")
    [dumped] = [path for path in folder.iterdir() if "tensor<3x3xi32>" in path.read_text()]
    name = dumped.stem.removeprefix("module_")
    kernel = dumped.rename(folder / f"{name}.mlir")
    substitute = "--flag=--iree-hal-substitute-executable-" + flag.replace("NAME", name).format(folder)
    assert matgate("run", case, substitute).code == 0
    kernel.write_text(kernel.read_text().replace("arith.addi", "arith.subi"))
    assert matgate("run", case, substitute).outcomes == {case: ("fail", "compare")}


def test_code_for_another_cpu_is_compiled_if_declared_and_refused_if_not(matgate):
    declared = matgate("run", f"4x4x4-i8_i32-{FOREIGN}", "4x4x4-i8_i32")
    assert (declared.code, list(declared.outcomes.values())) == (0, [COMPILED, PASS])
    assert matgate("run", f"4x4x4-i8_i32-{FOREIGN}").code == 3
    triple = "aarch64" if FOREIGN == "arm_dotprod" else "x86_64"
    flags = (
        f"--flag=--iree-llvmcpu-target-triple={triple}-linux-gnu",
        "--flag=--iree-llvmcpu-target-cpu=generic",
    )
    undeclared = matgate("run", "4x4x4-i8_i32", *flags)
    assert undeclared.code == 3
    assert f"cannot run code that was compiled for {triple}" in undeclared.stdout


def test_a_missing_device_is_no_verdict_before_any_compiling(matgate):
    run = matgate("run", "full", "--runner", "gfx942", "--device", "hip://99", timeout=60)
    assert (run.code, run.results["complete"], run.results["cases"]) == (3, False, [])
    assert "cannot open the device hip://99" in run.stderr and "compiling" not in run.stderr
    assert junit(run).get("errors") == "1"


def test_a_device_that_cannot_run_the_code_is_no_verdict(matgate):
    run = matgate("run", "4x4x4-f32_f32", "5x5x5-f32_f32", "--runner", "sm_80", "--device", "local-task")
    assert (run.code, run.outcomes) == (3, {})
    assert "cannot run the code for sm_80" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        (["smok"], 2, "Did you mean 'smoke'"),
        (["absent.yaml"], 2, "no suite file"),
        (["-k", "nothing"], 2, "nothing is selected"),
        (["--runner", "sm80"], 2, "Did you mean 'sm_80'"),
        (["--shard", "3/2"], 2, "I/N"),
        (["4x4x4-f32_f32-layout_nx"], 2, "unknown layout"),
        (["4x4x4-f32_f32", "--flag=--no-such-flag"], 2, "--no-such-flag"),
        (["4x4x4-f32_f32", "--run-flag=--no-such-flag"], 3, "no-such-flag"),
        (["3x3x3-i4_i32"], 3, "every case was skipped"),
        ([f"4x4x4-i8_i32-{FOREIGN}", "21x19x0-f32_f32"], 3, "no case could run"),
        (["3x3x3-i4_i32", "21x19x0-f32_f32"], 3, "no result was checked"),
        (["3x3x3-i4_i32", "21x19x0-f32_f32", "--compile-only"], 3, "no case compiled"),
    ],
)
def test_checking_nothing_is_never_success(matgate, arguments, code, hint):
    run = matgate("run", *arguments)
    assert run.code == code
    assert hint in run.output and "Traceback" not in run.output


def test_mlir_that_iree_does_not_accept_is_our_error(matgate, write):
    write(
        "own/config/schedules.yaml",
        "schedules: {broken: {attribute: '#iree_codegen.compilation_info<oops>'}}",
    )
    runner = (
        "{driver: local-task, flags: --iree-hal-target-backends=vmvx, variants: {pinned: {schedule: broken}}}"
    )
    write("own/runners/mine.yaml", runner)
    run = matgate("run", "4x4x4-i32_i32", "4x4x4-i32_i32-pinned", "--suites", "own", "--runner", "mine")
    assert (run.code, list(run.outcomes.values())) == (3, [PASS, ("error", None)])
    assert "MLIR that matgate wrote" in run.stdout


def test_a_bundle_runs_where_there_is_no_compiler(matgate, tmp_path):
    assert matgate("build", "4x4x4-f32_f32-weights_constant", "5x5x5-i8_i32", "--out", "bündle 1").code == 0
    packages, site = tmp_path / "packages", Path(xmlschema.__file__).parents[1]
    (packages / "iree").mkdir(parents=True)
    for path in (*site.iterdir(), *(site / "iree").iterdir()):
        if path.name != "iree" and "compiler" not in path.name:
            (packages / path.relative_to(site)).symlink_to(path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    [bare_site] = tmp_path.glob("bare/lib/*/site-packages")
    (bare_site / "packages.pth").write_text(f"import site; site.addsitedir({str(packages)!r})")
    command = [tmp_path / "bare/bin/python", "-m", "matgate", "run"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 3
    done = subprocess.run([*command, "--bundle", "bündle 1"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "2 pass" in done.stdout, done.stderr


def test_a_bundle_carries_the_expectations_of_its_own_suites_folder(matgate, write, tmp_path):
    rule = "{match: {m: 4}, stage: compare, message: wrong, iree: '>=3', reason: Demoted.}"
    write("own/expectations/cpu.yaml", f"rules: [{rule}]")
    assert matgate("build", "4x4x4-f32_f32", "--suites", "own", *TO_BF16, "--out", "bundle").code == 0
    shutil.rmtree(tmp_path / "own")
    assert matgate("run", "--bundle", "bundle").outcomes == {"4x4x4-f32_f32": ("xfail", "compare")}


@pytest.mark.parametrize("damage", ["module", "manifest", "generator", "constants"])
def test_a_damaged_bundle_is_no_verdict(matgate, tmp_path, damage):
    matgate("build", "4x4x4-f32_f32-weights_constant", "--out", "bundle")
    path = tmp_path / "bundle/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["generator"] += damage == "generator"
    manifest["entries"][0]["constants"] += "0" * (damage == "constants")
    path.write_text(json.dumps(manifest)[: 200 if damage == "manifest" else None])
    if damage == "module":
        os.truncate(tmp_path / f"bundle/modules/{manifest['entries'][0]['module']}.matgate.vmfb", 1000)
    run = matgate("run", "--bundle", "bundle")
    assert run.code == 3 and "Traceback" not in run.output


def test_generated_mlir_compiles_with_its_own_command(matgate, tmp_path):
    assert matgate("generate", "4x4x4-f16_f32-layout_nt", "--out", "mlir").code == 0
    command = (tmp_path / "mlir/4x4x4-f16_f32-layout_nt.mlir").read_text().splitlines()[1].removeprefix("// ")
    program, *arguments = shlex.split(command)
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=tmp_path / "mlir", check=True)
    assert (tmp_path / "mlir/4x4x4-f16_f32-layout_nt.vmfb").stat().st_size


def test_a_terminal_gets_a_bar_and_a_log_gets_lines(matgate, tmp_path):
    assert "running: 0 of 1\n" in matgate("run", "4x4x4-f32_f32").stderr
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "matgate", "run", "4x4x4-f32_f32"]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal, env=environment, check=True
    )
    assert b"100%" in os.read(screen, 100_000)
