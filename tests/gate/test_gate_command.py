"""`matgate gate` with the installed IREE. Timings are either far apart, or have no say."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest

from matgate.bench.compare import compare_benchmark
from matgate.cases.folder import SuitesFolder
from matgate.errors import NoVerdict
from matgate.families.table import parse_id
from matgate.gate.policy import read_policy
from matgate.records.gate import read_gate
from support.runs import cpu_run

ITSELF = ("--baseline", "installed", "--candidate", "installed")
BUNDLES = ("--baseline-bundle", "old", "--candidate-bundle", "new")
# Only a factor of thousands counts, so that no noise can.
LENIENT = "slowdown: {ignore: 100000%, catch: 900000%, false_pass: 20%}\ncompile_time: {seconds: 100}"
INTERPRETER = "--iree-hal-local-target-device-backends=vmvx"
DEMOTE = (
    "--iree-global-opt-demote-contraction-inputs-type=bf16",
    "--iree-global-opt-demote-contraction-inputs-operations=matmul",
)


def kinds(folder):
    gate = read_gate(folder)
    return gate.verdict, *(item.kind for item in gate.findings if item.effect in ("block", "inconclusive"))


def test_shards_and_runners_pass_only_together(matgate, write, tmp_path):
    suite = """
        cases: {shapes: [4x4x4, 5x5x5], types: f32_f32}
        benchmarks: {shapes: 16x16x16, types: f32_f32}
    """
    policy = ("--policy", write("policy.yaml", LENIENT))
    common = ("gate", write("suite.yaml", suite), *ITSELF, *policy)
    for shard in 1, 2:
        done = matgate(*common, "--shard", f"{shard}/2", "--out", f"parts/{shard}")
        assert (done.code, f"shard {3 - shard}/2 of " in done.stdout) == (3, True), done.output
    assert matgate(*common, "-k", "4x4x4", "--runner", "sm_80", "--compile-only", "--out", "gpu").code == 0

    final = ("gate", *policy, "--out", "final", "--from", "parts", "gpu")
    assert matgate(*final, "--must-run", "cpu", "--must-compile", "sm_80").code == 0
    gate = read_gate(tmp_path / "final")
    assert [(each.runner, each.cases, each.benchmarks) for each in gate.runners] == [
        ("cpu", 2, 1),
        ("sm_80", 1, 0),
    ]
    stored = json.loads((tmp_path / "parts/1/comparison.json").read_text())["benchmarks"]["16x16x16-f32_f32"]
    assert any(old != new for old, new in stored["pairs"]), "both sides are really timed"
    assert gate.benchmarks[0].timing.pairs == len(stored["pairs"])

    assert matgate(*final, "--must-run", "sm_80").code == 3
    assert "gfx942: this runner is required" in matgate(*final).stdout


def test_bundles_block_on_a_real_slowdown(matgate, write, tmp_path):
    suite = write("suite.yaml", "benchmarks: {shapes: 64x64x64, types: f32_f32}")
    assert matgate("build", suite, "--out", "old").code == 0
    assert matgate("build", suite, "--out", "new", f"--flag={INTERPRETER}").code == 0
    done = matgate("gate", *BUNDLES, "--out", "out")
    assert (done.code, kinds(tmp_path / "out")[:2]) == (1, ("block", "slowdown")), done.output

    (tmp_path / "new/benchmarks-manifest.json").unlink()
    shutil.rmtree(tmp_path / "new/benchmarks")
    assert matgate("gate", *BUNDLES, "--out", "out").code == 3
    assert kinds(tmp_path / "out") == ("inconclusive", "missing")
    assert not list((tmp_path / "out").rglob("results.json"))


def test_bundles_block_on_a_real_wrong_answer_unless_it_is_waived(matgate, write, tmp_path):
    cases = ("4x4x4-i8_i32", "16x16x16-f32_f32")
    assert matgate("build", *cases, "--out", "old").code == 0
    assert matgate("build", *cases, "--out", "new", *(f"--flag={flag}" for flag in DEMOTE)).code == 0
    assert matgate("gate", *BUNDLES, "--out", "out").code == 1
    assert kinds(tmp_path / "out") == ("block", "wrong_answer")

    policy = write(
        "policy.yaml", "must_run: cpu\nwaivers: {id: '*-f32_f32', kind: wrong_answer, reason: meant so}"
    )
    done = matgate("gate", "--from", "out", "--policy", policy, "--out", "out")
    assert (done.code, "Waived: meant so" in done.stdout) == (0, True), done.output


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("--baseline", "installed"), 2, "give --baseline and --candidate"),
        (("absent.yaml", *ITSELF), 2, "no suite file"),
        (("-k", "nothing_has_this", *ITSELF), 2, "nothing is selected"),
        (("--from", ".", "-k", "f32"), 2, "-k does not go with it"),
        ((*ITSELF, "--shard", "3/2"), 2, "I/N"),
        ((*ITSELF, "--no-such-option"), 2, "No such option"),
        ((*ITSELF, "--cache", "/dev/null/cache"), 3, "cannot write"),
        (("--from", "absent"), 3, "holds no output"),
        (("4x4x4-f32_f32", *ITSELF, "--device", "no-such-driver"), 3, "cannot open the device"),
    ],
)
def test_a_gate_that_cannot_run_leaves_no_earlier_pass(matgate, write, tmp_path, arguments, code, message):
    write("out/gate.json", '{"format": 1, "verdict": "pass", "reasons": []}')
    done = matgate("gate", *arguments, "--out", "out")
    assert (done.code, message in done.output) == (code, True), done.output
    assert read_gate(tmp_path / "out").verdict == "inconclusive"


def test_a_killed_gate_is_inconclusive(matgate, write, tmp_path):
    write("out/gate.json", '{"format": 1, "verdict": "pass", "reasons": []}')
    command = [sys.executable, "-m", "matgate", "gate", "small", *ITSELF, "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as gate:
        while gate.poll() is None and not (tmp_path / "out/baseline/results.json").exists():
            time.sleep(0.02)
        gate.kill()
    assert gate.returncode == -signal.SIGKILL
    assert read_gate(tmp_path / "out").verdict == "inconclusive"
    assert "did not finish" in matgate("gate", "--from", "out", "--must-run", "cpu").stdout


def test_one_benchmark_is_compared_only_where_both_sides_are_right(cache):
    folder = SuitesFolder()
    case, rule = parse_id("64x64x64-f32_f32"), read_policy(folder).slowdown
    plain, slow, wrong = (cpu_run(cache, flags=flags) for flags in ((), (INTERPRETER,), DEMOTE))
    assert compare_benchmark(case, plain, slow, rule).answer == "slower"
    with pytest.raises(NoVerdict, match="does not pass"):
        compare_benchmark(case, plain, wrong, rule)


def test_a_gate_between_flags_names_them_and_its_rerun_shows_the_blocker(matgate, write, tmp_path):
    rule = "{match: {shapes: 5x5x5}, stage: compare, message: wrong, iree: '>=3', reason: Known.}"
    write("mine/expectations/cpu.yaml", f"rules: [{rule}]")
    done = matgate(
        "gate",
        "5x5x5-f32_f32",
        "2x2x2-i32_i32",
        "--suites=mine",
        f"--candidate-flag={DEMOTE[1]}",
        "--out=out",
    )
    assert done.code == 1, done.output
    for text in (
        done.stdout,
        *((tmp_path / "out" / name).read_text() for name in ("summary.md", "report.html")),
    ):
        assert f"with {DEMOTE[1]} against the baseline" in text
        assert "the baseline passes" in text
        assert "Speed was not checked" in text
        assert "same code" not in text
    [rerun] = re.findall("Rerun: matgate (.*)", done.stdout)
    assert matgate(*shlex.split(rerun)).code == 1

    [waiver] = re.findall("add to the policy: (.*)", done.stdout)
    assert matgate("gate", "--from=out", "--must-run=cpu", "--policy", write("policy.yaml", waiver)).code == 0


def test_a_flag_that_changes_nothing_is_told(matgate, write):
    suite = write(
        "suite.yaml", "cases: {shapes: 4x4x4, types: f32_f32}\nbenchmarks: {shapes: 16x16x16, types: f32_f32}"
    )
    policy = write("policy.yaml", LENIENT)
    done = matgate(
        "gate", suite, "--candidate-flag=--iree-llvmcpu-stack-allocation-limit=32768", "--policy", policy
    )
    assert (done.code, "Both sides compile to the same code" in done.stdout) == (0, True), done.output
    assert "| bounds |" in (done.out / "gate/summary.md").read_text()
