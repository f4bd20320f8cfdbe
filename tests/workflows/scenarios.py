"""The workflows, executed from start to end. They take minutes, so only `nox -s act` collects them."""

import json
import platform
from importlib.metadata import version

import pytest

from packages import samples, servers
from workflows.act import Repository, git

NIGHT = f"{version('iree-base-compiler')}rc20270101"
WRONG = "32x32x24-f32_f32-epilogue_tril-dt"
CALLER = """
on: workflow_dispatch
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - run: cp -r "$WHEELS" wheels
      - uses: actions/upload-artifact@v7
        with: {name: wheels, path: wheels}
  matmul:
    needs: build
    uses: ./.github/workflows/matmul.yml
    with:
      wheels-artifact: wheels
      suites: tiny timed
      runners: board
      runs-on: '{"board": ["board"]}'
  after:
    needs: matmul
    runs-on: ubuntu-24.04
    steps:
      - run: echo "the caller got ${{ needs.matmul.outputs.verdict }}"
"""
FILES = {
    "suites/tiny.yaml": "cases: [{shapes: [8x8x8, 15x7x37], types: [f32_f32, i8_i32]}]",
    "suites/timed.yaml": "benchmarks: [{shapes: 64x64x64, types: f32_f32}]",
    # IREE 3.9 and 3.10 get the dt case wrong.
    "suites/masked.yaml": """
        cases: [{shapes: 32x32x24, types: f32_f32, epilogue: tril, variants: [default, dt]}]""",
    # Is built on one machine and run on another, as a GPU is, and needs no GPU.
    "suites/runners/board.yaml": f"""
        extends: cpu
        flags: --iree-llvmcpu-target-triple={platform.machine()}-linux-gnu""",
    ".github/workflows/caller.yml": CALLER,
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("workflows"), FILES)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The installed IREE, as a nightly."""
    folder = tmp_path_factory.mktemp("wheels")
    for part in ("compiler", "runtime"):
        (folder / samples.wheel_name(part, NIGHT)).write_bytes(samples.wheel(part, NIGHT, real=True))
    return folder


@pytest.fixture(scope="module")
def nightly(repository, wheels):
    page = servers.NightlyPage()
    for wheel in wheels.iterdir():
        page.publish(wheel.name, wheel.read_bytes())

    def run(runners, **environment):
        return repository.dispatch(
            "nightly.yml",
            inputs={"channels": '["nightly"]'},
            variables={"MATGATE_SUITES": "tiny", "MATGATE_RUNNERS": runners, "MATGATE_SHARDS": 2},
            environment={"MATGATE_NIGHTLY_URL": page.url + page.PATH, "no_proxy": "127.0.0.1", **environment},
        )

    yield run
    page.stop()


@pytest.fixture(scope="module")
def first_night(nightly):
    return nightly("cpu gfx942")


def test_a_green_nightly_in_two_shards(first_night, repository):
    jobs = [f"{runner}-{index}of2" for runner in ("cpu", "gfx942") for index in (1, 2)]
    assert first_night.green
    assert first_night.artifact_names == {"history", "nightly-plan", "nightly-report"} | {
        f"nightly-results-{job}" for job in jobs
    }
    for job in jobs:
        assert (first_night.artifacts / f"nightly-results-{job}/{job}/junit.xml").exists()
        assert first_night.json(f"nightly-results-{job}/{job}/results.json")["iree"]["spec"] == NIGHT
    summary = (first_night.artifacts / "nightly-report/nightly/summary.md").read_text()
    assert f"Pass: IREE {NIGHT}" in summary
    assert "| gfx942 | only compiled |" in summary
    assert (first_night.artifacts / "nightly-report/nightly/report.html").exists()
    pushed = json.loads(git(repository.origin, "show", "matgate-history:nightly/history.json"))
    assert pushed["points"][0]["counts"] == {"cpu": {"pass": 4}, "gfx942": {"compiled": 4}}


def test_a_lost_shard_on_the_next_night(first_night, nightly):
    run = nightly("cpu", STAND_IN_LOSES="nightly-results-cpu-2of2")
    assert not run.green
    assert "report" in run.red_jobs
    assert "compiling" not in run.red_jobs
    summary = (run.artifacts / "nightly-report/nightly/summary.md").read_text()
    assert "Inconclusive" in summary
    assert "shard 2/2 of tiny is missing" in summary
    assert f"Compared with IREE {NIGHT}" in summary
    # Unlike GitHub, act starts no job after a called workflow has failed, so this is not pushed.
    nights = run.json("nightly-report/nightly/history.json")["points"]
    assert [night["whole"] for night in nights] == [True, False]


def test_a_blocked_gate(repository):
    inputs = {"baseline": "3.8.0", "candidate": "3.10.0", "suites": "masked timed"}
    machines = '{"cpu": "ubuntu-24.04", "board": "board"}'
    run = repository.dispatch(
        "gate.yml", inputs=inputs, variables={"MATGATE_RUNNERS": "cpu board", "MATGATE_RUNS_ON": machines}
    )
    assert not run.green
    assert not run.red_jobs & {"plan", "compiling", "device"}
    gate = run.json("gate-report/gate/gate.json")
    assert gate["verdict"] == "block"
    wrong = {(each["runner"], each["id"]) for each in gate["findings"] if each["kind"] == "wrong_answer"}
    assert wrong == {("cpu", WRONG), ("board", WRONG)}
    assert "verdict=block" in run.text
    assert WRONG in (run.artifacts / "gate-report/gate/summary.md").read_text()
    for side in ("baseline", "candidate"):
        assert (run.artifacts / "gate-results-cpu/cpu" / side / "junit.xml").exists()


def test_a_callers_wheels_run_on_a_machine_without_a_compiler(repository, wheels):
    run = repository.dispatch("caller.yml", environment={"WHEELS": wheels})
    assert run.green
    assert "the caller got pass" in run.text
    assert [case["outcome"] for case in run.json("matmul-results-board/board/results.json")["cases"]] == [
        "pass"
    ] * 4
    assert run.json("matmul-results-board-benchmarks/board-benchmarks/benchmarks.json")["benchmarks"]
    on_device = "".join(line["msg"] for line in run.log if line.get("jobID") == "device")
    assert "--bundle" in on_device
    assert "iree-base-compiler" not in on_device
    assert "compiling:" not in on_device
