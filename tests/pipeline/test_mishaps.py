"""Crashes, hangs, signals and full disks. Nothing that went unchecked may exit 0."""

import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from matgate.families.table import parse_id
from matgate.packages.resolve import resolve
from matgate.pipeline import runs
from matgate.records.results import read_results
from support.builds import lay_out_build
from support.runs import cpu_run

PASS, ERROR = ("pass", None), ("error", None)
THREE = "3x3x3-f32_f32", "7x7x7-f32_f32", "5x5x5-f32_f32"
MANY = (
    "--shapes",
    ",".join(f"{m}x600x600" for m in range(500, 540)),
    "--types",
    "f32_f32",
    "--dynamic",
    "dynamic",
)


def when_compiling(pattern, action):
    return f'case "$*" in *compile-to*) ;; *) case "$mlir" in {pattern}) {action};; esac;; esac'


def when_running(pattern, action):
    return f'case "$*" in {pattern}) {action};; esac'


@pytest.fixture
def start(tmp_path):
    """Starts a run, and checks afterwards that none of its processes is left."""
    marker = {"MATGATE_TEST_MARKER": str(tmp_path)}

    def survivors():
        alive = psutil.process_iter(["environ", "status"])
        return [
            each
            for each in alive
            if marker.items() <= (each.info["environ"] or {}).items() and each.info["status"] != "zombie"
        ]

    yield lambda *arguments: subprocess.Popen(
        [sys.executable, "-m", "matgate", "run", *map(str, arguments)],
        cwd=tmp_path,
        env=os.environ | marker,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    wait_until(lambda: not survivors())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def finished_cases(tmp_path):
    journal = tmp_path / "matgate-out/journal.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


@pytest.mark.parametrize(
    ("action", "outcome", "words", "cached"),
    [
        ("kill -SEGV $$", ("fail", "compile"), "crashed with signal SIGSEGV", True),
        ("sleep 600", ("fail", "compile"), "timed out", False),
        ("kill -KILL $$", ERROR, "killed", False),
        ("echo No space left on device >&2; exit 1", ERROR, "No space", False),
        ("kill -XCPU $$", ERROR, "SIGXCPU", False),
        ("sh -c 'kill -KILL $$'; exit $?", ERROR, "killed", False),
        ("exit 0", ERROR, "wrote no module", False),
    ],
)
def test_a_compiler_mishap_costs_one_function(matgate, tmp_path, action, outcome, words, cached):
    cure = tmp_path / "cure"
    build = lay_out_build(tmp_path / "build", when_compiling("*7x7x*", f"[ -e {cure} ] || {{ {action}; }}"))
    arguments = "run", *THREE, "--iree", build, "-j1", "--compile-timeout", 3 if "sleep" in action else 60
    run = matgate(*arguments)
    assert list(run.outcomes.values()) == [PASS, outcome, PASS]
    assert run.code == (3 if outcome == ERROR else 1) and words in run.stdout
    cure.touch()
    assert matgate(*arguments).code == (1 if cached else 0)


@pytest.mark.parametrize(
    ("action", "outcome"),
    [
        ("kill -KILL $$", ERROR),
        ("kill -XCPU $$", ERROR),
        ("echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$", ERROR),
        ("exit 127", ERROR),
        ("kill -SEGV $$", ("fail", "compile")),
    ],
)
def test_what_befalls_the_linker_is_not_cached(matgate, write, tmp_path, action, outcome):
    real = resolve("installed", tmp_path).compiler.executable.with_name("iree-lld")
    ailment = write("ailment", action)
    linker = write("linker", f'#!/bin/sh\n. {ailment}\nexec {real} "$@"')
    linker.chmod(0o755)
    arguments = "run", THREE[0], "--cache", "own", f"--flag=--iree-llvmcpu-embedded-linker-path={linker}"
    assert list(matgate(*arguments).outcomes.values()) == [outcome]
    ailment.write_text("")
    assert matgate(*arguments).code == 0


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-", "2>&- >&- <&-"])
@pytest.mark.parametrize(("target", "code"), [(THREE[0], 0), ("smok", 2)])
def test_a_broken_stderr_changes_no_exit_code(tmp_path, redirection, target, code):
    command = f"{sys.executable} -m matgate run {target} {redirection}"
    assert subprocess.run(command, shell=True, cwd=tmp_path, stdout=subprocess.DEVNULL).returncode == code


def test_a_list_that_cannot_be_printed_is_no_success_and_no_failure(tmp_path):
    assert subprocess.run(f"{sys.executable} -m matgate list >/dev/full 2>&1", shell=True).returncode == 3


def test_a_failure_of_a_batch_alone_is_reported_every_time(matgate, tmp_path):
    build = lay_out_build(
        tmp_path / "build", when_compiling("*3x3x*5x5x*", "echo 'error: clash' >&2; exit 1")
    )
    for _ in range(2):
        run = matgate("run", *THREE, "--iree", build, "-j1")
        assert list(run.outcomes.values()) == [("fail", "compile"), PASS, ("fail", "compile")]
        assert "only in a batch of 2 functions" in run.stdout


def test_a_rebuilt_compiler_is_never_served_from_the_cache(matgate, tmp_path):
    arguments = "run", "3x3x3-f32_f32-form_generic", "--iree", tmp_path / "build"
    lay_out_build(tmp_path / "build")
    assert matgate(*arguments).code == 0
    lay_out_build(tmp_path / "build", 'mlir=$(echo "$mlir" | sed s/addf/subf/)')
    assert list(matgate(*arguments).outcomes.values()) == [("fail", "compare")]
    assert matgate(*arguments, "--resume").code == 1
    lay_out_build(tmp_path / "build")
    assert "differs in its compiler" in matgate(*arguments, "--resume").stderr


@pytest.mark.parametrize(
    ("action", "words"),
    [("kill -SEGV $$", "SIGSEGV"), ("kill -SEGV $PPID", "SIGSEGV"), ("sleep 600", "timed out")],
)
def test_the_run_goes_on_after_a_crash_or_a_hang(matgate, tmp_path, action, words):
    build = lay_out_build(tmp_path / "build", before_running=when_running("*input=7x7x*", action))
    run = matgate("run", *THREE, "--iree", build, "-j1", "--timeout", 3)
    assert list(run.outcomes.values()) == [PASS, ("fail", "run"), PASS]
    assert run.code == 1 and words in run.stdout


def test_a_sick_device_is_not_a_sick_compiler(matgate, tmp_path):
    build = lay_out_build(tmp_path / "build", before_running=when_running("*input=*", "kill -SEGV $$"))
    run = matgate("run", *THREE, "--iree", build)
    assert (run.code, set(run.outcomes.values())) == (3, {ERROR})


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_cases_and_resumes(matgate, start, tmp_path, stop):
    process = start(*MANY, "-j1")
    seen = wait_until(lambda: finished_cases(tmp_path))
    process.send_signal(stop)
    assert process.wait() == (-stop if stop == signal.SIGKILL else 130)
    kept = read_results(tmp_path / "matgate-out")
    assert not kept.complete and seen <= len(kept.cases) < 40

    resumed = matgate("run", "--resume")
    assert (resumed.code, resumed.results["complete"], len(resumed.cases)) == (0, True, 40)
    assert f"running: 0 of {40 - len(kept.cases)}\n" in resumed.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_compiler_is_not_left_behind(start, tmp_path, stop):
    build = lay_out_build(tmp_path / "build", f"touch {tmp_path}/begun; sleep 600")
    process = start(*THREE, "--iree", build)
    wait_until((tmp_path / "begun").exists)
    process.send_signal(stop)
    assert process.wait(30) != 0
    assert not read_results(tmp_path / "matgate-out").complete


def test_a_killed_worker_is_no_fault_of_irees(matgate, start, tmp_path):
    process = start(*MANY, "-j1")
    wait_until(lambda: finished_cases(tmp_path))
    [worker] = (
        child
        for child in psutil.Process(process.pid).children()
        if "matgate.execute.worker_main" in child.cmdline()
    )
    worker.kill()
    assert process.wait() == 3
    assert read_results(tmp_path / "matgate-out").counts == {"pass": 39, "error": 1}
    assert matgate("run", "--resume").code == 0


@pytest.mark.parametrize(
    ("mistake", "code"),
    [("absent.yaml", 2), ("--cache=/dev/null/cache", 3), ("--shard=3/2", 2), ("--nonsense", 2)],
)
def test_an_earlier_report_never_looks_current_and_is_not_lost(matgate, mistake, code):
    assert matgate("run", *THREE).code == 0
    run = matgate("run", mistake)
    assert run.code == code
    assert [path.name for path in run.out.iterdir()] == ["results.previous"]
    assert len(read_results(run.out / "results.previous").cases) == 3


def test_a_truncated_results_file_is_not_resumed(matgate):
    os.truncate(matgate("run", *THREE).out / "results.json", 300)
    run = matgate("run", *THREE, "--resume")
    assert run.code == 3 and "damaged" in run.stderr


@pytest.mark.parametrize("suffix", ["json", "vmfb"])
def test_a_truncated_cache_entry_is_compiled_again(matgate, tmp_path, suffix):
    matgate("run", THREE[0], "--cache", "cäche 1")
    for path in (paths := list(tmp_path.glob(f"cäche 1/compiled/*.{suffix}"))):
        os.truncate(path, path.stat().st_size // 2)
    run = matgate("run", THREE[0], "--cache", "cäche 1")
    assert paths and run.code == 0 and run.cases[THREE[0]]["compile_seconds"] > 0


def test_two_runs_share_a_cache_but_not_an_output_folder(start, tmp_path):
    both = [start(*THREE, "--cache", "shared", "--out", out) for out in ("a", "b")]
    assert [run.wait() for run in both] == [0, 0]
    first = start(*MANY, "-j1")
    wait_until(lambda: finished_cases(tmp_path))
    first.send_signal(signal.SIGSTOP)
    assert start(*THREE).wait() == 3
    first.send_signal(signal.SIGCONT)
    assert first.wait() == 0


@pytest.mark.parametrize("largest_file", [0, 14_000])
def test_a_disk_that_takes_no_more_is_no_verdict(matgate, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    run = matgate("run", *MANY, "--cache", "empty", preexec_fn=limit)
    assert run.code == 3 and "Traceback" not in run.output
    assert matgate("run", *MANY, "--cache", "empty", "--resume").code == 0


def test_a_home_that_cannot_be_written(matgate, write):
    home = write("home", "a file, so that not even root can make folders in it")
    run = matgate("run", THREE[0], env={"HOME": str(home), "XDG_CACHE_HOME": "", "MATGATE_CACHE": ""})
    assert run.code == 0, run.output


def test_a_case_that_cannot_fit_is_refused_before_it_starts(cache, monkeypatch):
    monkeypatch.setattr(runs, "bytes_available", lambda: 1_000_000_000)
    run = cpu_run(cache)
    small, huge = run.check([parse_id(THREE[0]), parse_id("20000x20000x20000-f32_f32")])
    assert (small.outcome, huge.outcome) == ("pass", "error")
    assert "needs 14.9 GB of memory" in huge.message
