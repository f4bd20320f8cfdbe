"""pytest and CMake as ways to run matgate."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from packages import samples
from support.builds import lay_out_build
from support.programs import MATMUL

DOCS = Path(__file__).parents[1] / "docs/integrations.md"
SUITE = """
    cases:
      - {shapes: [3x4x5, 6x7x8], types: i32_i32, dynamic: dynamic, init: acc, check: [result, inputs]}
      - {shapes: 3x3x3, types: i4_i32}
      - {shapes: 1x1x65, types: f32_f32, data: small, variants: vmvx_uk}
"""
RULES = """
    rules:
      - {match: {shapes: 3x4x5}, stage: inputs, message: acc, iree: '>=3', reason: Known.}
"""


def run(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def run_pytest(tmp_path):
    def start(*arguments):
        return run(
            sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments, cwd=tmp_path
        )

    return start


@pytest.mark.parametrize("more", [(), ("-n", 2)])
def test_pytest_shows_each_outcome(run_pytest, write, more):
    write("mine/suite.yaml", SUITE)
    write("mine/expectations/cpu.yaml", RULES)
    done = run_pytest("mine", "--matgate-suites=mine", *more)
    assert "2 failed, 1 passed, 1 skipped, 2 xfailed" in done.stdout, done.stdout
    assert "XPASS(strict)" in done.stdout
    assert "Rerun: matgate run 1x1x65" in done.stdout


def test_pytest_compiles_what_is_selected_in_one_batch(run_pytest, write, tmp_path):
    lay_out_build(
        tmp_path / "build", before_compiling=f'echo "$mlir" | grep -c func.func >> {tmp_path}/sizes'
    )
    write("pytest.ini", "[pytest]\nmatgate_files = *.matmuls.yaml")
    write("a.matmuls.yaml", "cases: {shapes: [3x3x3, 4x4x4], types: i32_i32}")
    write("b.matmuls.yaml", "cases: {shapes: 5x5x5, types: i32_i32}")
    done = run_pytest("-k", "not 4x4x4", "--matgate-iree=build", "--matgate-compile-only")
    assert "2 skipped, 1 deselected" in done.stdout, done.stdout
    assert sorted((tmp_path / "sizes").read_text().split()) == ["1", "2"]  # The canary is alone.


def test_pytest_takes_a_named_file_for_a_case_and_leaves_others_alone(run_pytest, write):
    write("mine/bug.mlir", MATMUL)
    assert "1 passed" in run_pytest("mine/bug.mlir").stdout
    assert "no tests ran" in run_pytest("mine").stdout


def test_pytest_takes_a_missing_device_for_an_error(run_pytest, write):
    done = run_pytest(write("suite.yaml", SUITE), "--matgate-device=nonsense")
    assert "6 errors" in done.stdout, done.stdout


@pytest.mark.parametrize("more", [(), ("-n", 2)])
def test_pytest_is_not_green_where_nothing_was_checked(run_pytest, write, more):
    write("test_other.py", "def test_other(): assert True")
    done = run_pytest(write("suite.yaml", SUITE), "test_other.py", "-k", "i4 or other", *more)
    assert (done.returncode, "every case was skipped" in done.stdout) == (1, True), done.stdout


def test_pytest_leaves_other_projects_alone(run_pytest, write):
    write("tests/other.yaml", "cases: [{input: 1}]")
    write("tests/broken.yaml", "include: [")
    write("tests/deeper/suite.yaml", SUITE)
    write("tests/test_it.py", "import sys\ndef test_it(): assert 'matgate.cases' not in sys.modules")
    assert re.search("^1 passed in", run_pytest("tests").stdout, re.MULTILINE)


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CMake")
def test_ctest_runs_matgate_on_its_own_build(write, tmp_path):
    snippet = write("matgate.cmake", re.search(r"```cmake\n(.*?)```", DOCS.read_text(), re.DOTALL)[1])
    write("iree/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(IREE NONE)")
    build = samples.build_folder(tmp_path / "a build")
    settings = {
        "CMAKE_PROJECT_IREE_INCLUDE": snippet,
        "CMAKE_PROGRAM_PATH": Path(sys.executable).parent,
        "MATGATE_SUITES": write("suite.yaml", "cases: {shapes: 2x2x2, types: i32_i32}"),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    configured = run("cmake", "-S", "iree", "-B", build, *definitions, cwd=tmp_path)
    assert configured.returncode == 0, configured.stderr
    done = run("ctest", "-L", "matgate", "--no-tests=error", "--output-on-failure", cwd=build)
    assert done.returncode == 0, done.stdout
    assert str(build) in (build / "matgate-out/cpu/results.json").read_text()

    samples.script(build / "tools/iree-compile", "exit 1")
    assert run("ctest", "-L", "matgate", cwd=build).returncode != 0
