"""A suites folder of one's own, laid over the shipped one."""

import os
import subprocess
import sys
from pathlib import Path

KNOWN_FAULT = "16x24x64-f32_f32-dynamic_m-split_k"


def test_suites_and_rules_are_inherited(matgate, write):
    write("mine/smoke.yaml", "include: [smoke]\ncases: {shapes: 3x5x7, types: f32_f32}")
    shipped, mine = (set(matgate("list", "smoke", *more).stdout.split()) for more in ([], ["--suites=mine"]))
    assert mine - shipped == {"3x5x7-f32_f32"}
    assert shipped < mine
    assert matgate("run", KNOWN_FAULT, "--suites=mine").outcomes == {KNOWN_FAULT: ("xfail", "compile")}


def test_a_runner_has_the_groups_and_rules_of_the_one_that_it_extends(matgate, write):
    write("mine/runners/board.yaml", "extends: cpu")
    board = "--suites=mine", "--runner=board"
    assert matgate("list", "paths", *board).stdout == matgate("list", "paths").stdout
    assert matgate("build", KNOWN_FAULT, *board, "--out=bundle").code == 0
    assert matgate("run", "--bundle=bundle").outcomes == {KNOWN_FAULT: ("xfail", "compile")}


def test_a_runner_needs_to_extend_nothing_and_can_lack_types(matgate, write):
    flags = "[--iree-hal-target-device=local, --iree-hal-local-target-device-backends=llvm-cpu]"
    write("mine/runners/bare.yaml", f"driver: local-sync\nflags: {flags}\nlacks: bf16")
    run = matgate("run", "3x3x3-f64_f64", "3x3x3-bf16_f32", "--suites=mine", "--runner=bare")
    assert list(run.outcomes.values()) == [("pass", None), ("skip", None)]


def test_a_runner_can_skip_a_case_and_says_why(matgate, write):
    write("mine/runners/racy.yaml", "extends: cpu\nskips: {3x3x3-f32_f32: it races}")
    write("mine/runners/mended.yaml", "extends: racy\nskips: {}")
    [case] = matgate("run", "3x3x3-f32_f32", "--suites=mine", "--runner=racy").cases.values()
    assert (case["outcome"], case["message"]) == ("skip", "it races")
    assert matgate("run", "3x3x3-f32_f32", "--suites=mine", "--runner=mended").code == 0


def test_expect_copies_only_the_inherited_rule_that_has_to_change(matgate, write, tmp_path):
    write("mine/runners/unsplit.yaml", "extends: cpu\nvariants: {split_k: {}}")
    running = "run", KNOWN_FAULT, "--suites=mine", "--runner=unsplit"
    assert matgate(*running).outcomes == {KNOWN_FAULT: ("xpass", None)}
    assert matgate("expect").code == 0
    assert (tmp_path / "mine/expectations/unsplit.yaml").read_text().count("match:") == 1
    assert matgate(*running).outcomes == {KNOWN_FAULT: ("pass", None)}


def test_nox_has_sessions_for_a_downstream_repositorys_runners(write, tmp_path):
    write("suites/runners/board.yaml", "extends: cpu")
    noxfile = Path(__file__).parents[2] / "noxfile.py"
    listing = [sys.executable, "-m", "nox", "-f", noxfile, "--list"]
    for words, variables in (
        ([], {}),
        (["--", "--suites", "suites"], {}),
        ([], {"MATGATE_SUITES_FROM": "suites"}),
    ):
        environment = os.environ | {"PWD": str(tmp_path)} | variables
        done = subprocess.run(
            [*listing, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ("matmul(board,stable)" in done.stdout) == bool(words or variables), done.stderr
