"""Rules for the workflow files that their linters do not check, and the noxfile's list of sessions."""

import json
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
