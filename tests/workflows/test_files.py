"""Rules for the workflow files that their linters do not check, and the noxfile's list of sessions."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from workflows.act import ROOT


def list_sessions(folder, *arguments):
    command = [sys.executable, "-m", "nox", "--list", "--json", *arguments]
    listed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return [session["session"] for session in json.loads(listed) if session["session"] != "install"]


@pytest.mark.parametrize("path", sorted(ROOT.glob(".github/workflows/*.yml")), ids=lambda path: path.name)
def test_jobs_have_time_limits_and_no_script_has_an_expression(path):
    for job in yaml.safe_load(path.read_text())["jobs"].values():
        assert "uses" in job or "timeout-minutes" in job
        assert not any("${{" in step.get("run", "") for step in job.get("steps", []))


def test_a_new_runner_file_has_sessions(tmp_path, write):
    for name in ("noxfile.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for runner in ("cpu", "new_gpu"):
        write(f"suites/runners/{runner}.yaml", "")
    assert list_sessions(tmp_path) == ["matmul(cpu,stable)"]
    assert list_sessions(tmp_path, "-t", "nightly") == ["matmul(cpu,nightly)", "matmul(new_gpu,nightly)"]


def test_a_private_copy_can_check_itself_out():
    jobs = yaml.safe_load((ROOT / ".github/workflows/matmul.yml").read_text())["jobs"]
    assert all("secrets.MATGATE_TOKEN" in job["steps"][0]["with"]["token"] for job in jobs.values())
    gate = yaml.safe_load((ROOT / ".github/workflows/gate.yml").read_text())
    assert "MATGATE_TOKEN" in gate["jobs"]["gate"]["secrets"]


def test_the_nightly_starts_after_the_latest_wheels():
    triggers = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())[
        True
    ]  # YAML reads `on` so.
    assert int(triggers["schedule"][0]["cron"].split()[1]) >= 15


@pytest.mark.parametrize(
    ("channels", "names"),
    [
        ("", ["nightly", "dev", "stable"]),
        (
            '["nightly:20270101", "3.15.0.dev0+abc", "3.14.0"]',
            ["nightly-20270101", "3.15.0.dev0-abc", "3.14.0"],
        ),
        ("[3.10]", None),
    ],
)
def test_any_package_gets_a_name_that_an_artifact_can_have(channels, names):
    command = [sys.executable, ROOT / ".github/scripts/channels.py"]
    done = subprocess.run(command, env=os.environ | {"CHANNELS": channels}, capture_output=True, text=True)
    matrix = json.loads(done.stdout.removeprefix("channels=")) if done.returncode == 0 else None
    assert (matrix and [row["name"] for row in matrix]) == names
