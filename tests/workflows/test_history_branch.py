"""The branch that keeps the nightly's history."""

import subprocess
import sys

import pytest

from workflows.act import ROOT, git


@pytest.fixture
def clone(tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "origin.git")
    git(tmp_path, "clone", "--quiet", "origin.git", "clone")
    return tmp_path / "clone"


def history(clone, action, folder):
    script = ROOT / ".github/scripts/history_branch.py"
    return subprocess.run([sys.executable, script, action, folder], cwd=clone).returncode


def test_a_channel_without_a_report_keeps_its_history(clone, write, tmp_path):
    for night, channels in ("first", ["dev", "stable"]), ("second", ["dev"]):
        for channel in channels:
            write(f"{night}/{channel}/history.json", night)
            write(f"{night}/{channel}/report.html", "too large to keep")
        assert history(clone, "push", tmp_path / night) == 0
    assert history(clone, "pull", tmp_path / "pulled") == 0
    pulled = {path.parent.name: path.read_text() for path in tmp_path.glob("pulled/*/*")}
    assert pulled == {"dev": "second", "stable": "first"}
    assert git(clone, "status", "--short") == ""


def test_a_remote_that_is_gone_is_not_taken_for_the_first_night(clone, tmp_path):
    assert history(clone, "pull", tmp_path / "pulled") == 0
    (tmp_path / "origin.git").rename(tmp_path / "gone")
    assert history(clone, "pull", tmp_path / "pulled") != 0
