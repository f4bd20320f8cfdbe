"""`matgate plan` and `matgate job`, as a workflow calls them."""

import json
import os

import pytest

from workflows.act import git

MACHINES = '{"cpu": "big-cpu", "gfx942": ["Linux", "gfx942"]}'


@pytest.fixture(autouse=True)
def outside_actions(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    monkeypatch.setenv("MATGATE_IREE", "installed")


@pytest.fixture
def plan(matgate, write, tmp_path):
    """Gives each job's commands by its name. The matrices are under `compiling` and `device`."""
    write("two.yaml", "cases: [{shapes: [4x4x4, 5x5x5], types: f32_f32}]")

    def make(*arguments, **variables):
        done = matgate("plan", *arguments, env=variables)
        assert done.code == 0, done.output
        outputs = (line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
        jobs = json.loads((done.out / "plan.json").read_text())["jobs"]
        return {job["name"]: [" ".join(each["arguments"]) for each in job["commands"]] for job in jobs} | {
            phase: {job["job"]: job["labels"] for job in json.loads(matrix)} for phase, matrix in outputs
        }

    return make


def test_a_gpu_only_runs_bundles_and_an_unmapped_runner_is_only_compiled(plan):
    jobs = plan(
        MATGATE_PLAN_SUITES="two.yaml",
        MATGATE_PLAN_RUNNERS="cpu gfx942 sm_80",
        MATGATE_PLAN_RUNS_ON=MACHINES,
        MATGATE_PLAN_SHARDS="",
    )
    assert jobs["compiling"] == {"cpu": "big-cpu", "gfx942-build": "ubuntu-24.04", "sm_80": "ubuntu-24.04"}
    assert jobs["device"] == {"gfx942": ["Linux", "gfx942"]}
    assert jobs["gfx942"][0].startswith("run --bundle matgate-out/job-bundles/gfx942-build/bundle")
    assert ["--compile-only" in jobs[name][0] for name in ("cpu", "sm_80")] == [False, True]


def test_shards_follow_the_cost_and_are_never_empty(plan, write):
    assert list(plan("two.yaml", "--runner=cpu", "--shards=5")["compiling"]) == ["cpu-1of2", "cpu-2of2"]
    write("huge.yaml", "cases: [{shapes: [16000x16000x16000, 16001x16000x16000, 4x4x4], types: f32_f32}]")
    assert len(plan("huge.yaml", "--runner=cpu")["compiling"]) == 2


def test_the_report_misses_a_job_that_was_not_done(plan, matgate, tmp_path):
    arguments = "two.yaml", "--runner=cpu", "--shards=2"
    plan(*arguments)
    assert [matgate("job", name).code for name in ("cpu-1of2", "report", "cpu-2of2", "report")] == [
        0,
        3,
        0,
        0,
    ]
    assert (tmp_path / "outputs").read_text().endswith("verdict=inconclusive\nverdict=pass\n")
    (tmp_path / "outputs").unlink()
    plan(*arguments)
    assert matgate("job", "report").code == 3


def test_a_gate_requires_what_was_planned_and_what_the_policy_names(plan, write):
    write("own/two.yaml", "cases: [{shapes: 4x4x4, types: f32_f32}]")
    write("own/config/gate.yaml", "must_run: [sm_80]")
    runners = "--runner=cpu", "--runner=gfx1100"
    decide, _ = plan("two", *runners, "--baseline=3.8.0", "--suites=own")["report"]
    assert "--must-run=cpu --must-run=sm_80 --must-compile=gfx1100 --suites own" in decide


def test_a_branch_of_suites_is_pinned_to_its_commit(plan, write, matgate):
    remote = write("remote/suites/mine.yaml", "cases: [{shapes: 4x4x4, types: f32_f32}]").parents[1]
    for arguments in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Suites"]:
        git(remote, *arguments)
    pinned = f"--suites {remote.as_uri()}@{git(remote, 'rev-parse', 'HEAD').strip()}"
    assert pinned in plan("mine", "--runner=cpu", f"--suites={remote.as_uri()}@main")["cpu"][0]
    assert pinned in matgate("checkout", f"{remote.as_uri()}@main").stdout


@pytest.mark.parametrize(
    ("name", "event", "trusted"),
    [
        ("schedule", {}, True),
        ("pull_request", {"pull_request": {"head": {"repo": {"full_name": "us/iree"}}}}, True),
        ("pull_request_target", {"pull_request": {"head": {"repo": {"full_name": "them/iree"}}}}, False),
        ("pull_request", {"pull_request": {"head": {"repo": None}}}, False),
        ("workflow_run", {"workflow_run": {"head_repository": {"full_name": "them/iree"}}}, False),
        ("issue_comment", {}, False),
    ],
)
def test_a_fork_gets_hosted_machines_only(plan, write, name, event, trusted):
    jobs = plan(
        *("two.yaml", "--runner=cpu", "--runner=gfx942", f"--runs-on={MACHINES}"),
        GITHUB_EVENT_NAME=name,
        GITHUB_EVENT_PATH=str(write("event.json", json.dumps(event))),
        GITHUB_REPOSITORY="us/iree",
    )
    labels = [*jobs["compiling"].values(), *jobs["device"].values()]
    assert (labels != ["ubuntu-24.04"] * 2) == trusted


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ('--runs-on={"gfx924": "x"}', "Did you mean 'gfx942'"),
        ('--runs-on={"cpu": []}', "runs-on must be JSON"),
        ("--name=nightly:1", "names artifacts"),
        ("smok", "Did you mean 'smoke'"),
    ],
)
def test_a_mistake_is_named_before_any_job_is_queued(matgate, tmp_path, argument, message):
    done = matgate("plan", argument)
    assert (done.code, (tmp_path / "outputs").exists()) == (2, False)
    assert message in done.stderr


def test_a_gates_job_is_red_only_if_running_it_again_could_help(plan, matgate, write):
    write("own/two.yaml", "cases: [{shapes: [4x4x4, 5x5x5], types: f32_f32}]")
    write("own/runners/lost.yaml", "extends: cpu\ndriver: local-nothing")
    runners = "--runner=cpu", "--runner=lost", '--runs-on={"cpu": "a", "lost": "b"}'
    plan("two", *runners, "--shards=2", "--baseline=installed", "--suites=own")
    assert matgate("job", "cpu-1of2").code == 0
    lost = matgate("job", "lost-1of2")
    assert (lost.code, "needs to be run again: cannot open the device" in lost.stderr) == (3, True)
