"""No file that matgate did not write is destroyed, and no stale verdict looks current."""

import ast
import json
from pathlib import Path

import pytest

import matgate as package

CASE = "3x3x3-i32_i32"
COMMANDS = {
    "run": (["run", CASE], ["results.json", "junit.xml", "journal.jsonl"]),
    "bench": (["bench", CASE], ["results.json", "benchmarks.json", "github-action-benchmark.json"]),
    "build": (["build", CASE], ["manifest.json", "benchmarks-manifest.json"]),
    "report": (["report", "absent"], ["summary.md", "report.html", "history.json"]),
    "gate": (
        ["gate", CASE, "--baseline=installed", "--candidate=installed"],
        ["gate.json", "comparison.json", "baseline/junit.xml", "candidate/benchmarks/results.json"],
    ),
    "generate": (["generate", CASE], [f"{CASE}.mlir"]),
    "explore": (["explore"], ["explore.yaml"]),
    "plan": (["plan", "--iree=installed"], ["plan.json"]),
}
MINE = '{"format": 1, "owner": "me"}'


@pytest.mark.parametrize(
    ("arguments", "name"), [(arguments, name) for arguments, names in COMMANDS.values() for name in names]
)
def test_a_users_file_in_the_way_stops_the_command(matgate, write, arguments, name):
    mine = write(f"out/{name}", MINE)
    done = matgate(*arguments, "--out", "out")
    assert (done.code, f"{name} is in the way" in done.stderr, mine.read_text()) == (2, True, MINE)


@pytest.mark.parametrize("command", ["run", "build", "gate", "generate", "plan"])
def test_a_command_replaces_its_own_files_and_no_others(matgate, write, command):
    names = ["results.previous", "gate.previous", f"modules/{'a' * 32}.vmfb", "job-results/cpu/results.json"]
    mine = [write(f"out/{name}", MINE) for name in names]
    assert [matgate(*COMMANDS[command][0], "--out", "out").code for _ in range(2)] == [0, 0]
    assert {path.read_text() for path in mine} == {MINE}


def test_a_users_file_does_not_keep_a_stale_verdict_current(matgate, write):
    out = matgate("run", CASE).out
    write("matgate-out/junit.xml", MINE)
    assert matgate("run", CASE).code == 2
    assert {path.name for path in out.iterdir()} == {"junit.xml", "results.previous"}


@pytest.mark.parametrize("mistake", [["smok"], ["4x4x4-i32_i32", "--flag=--no-such-flag"]])
def test_a_build_that_fails_leaves_the_bundle_as_it_was(matgate, mistake):
    assert matgate("build", CASE, "--out", "bundle").code == 0
    assert matgate("build", *mistake, "--out", "bundle").code == 2
    assert matgate("run", "--bundle", "bundle").outcomes == {CASE: ("pass", None)}


def test_a_bundle_of_an_earlier_format_is_refused_and_can_be_rebuilt(matgate, write):
    write("bundle/manifest.json", json.dumps({"format": 1, "generator": 1}))
    refused = matgate("run", "--bundle", "bundle")
    assert (refused.code, "Build the bundle again" in refused.stderr) == (3, True)
    assert matgate("build", CASE, "--out", "bundle").code == 0


def test_files_are_removed_in_one_place():
    root = Path(package.__file__).parent
    removing = set()
    for path in root.rglob("*.py"):
        attributes = {
            node.attr for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Attribute)
        }
        if attributes & {"unlink", "rmtree", "rename", "rmdir"}:
            removing.add(path.name)
    # The others remove only whole folders that they made themselves, in the cache.
    assert removing == {"files.py", "store.py", "installer.py", "folder.py"}
