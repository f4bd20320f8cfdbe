import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the session, shared by pytest-xdist's processes."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "matgate-cache"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATGATE_CACHE", str(folder))
        patch.delenv("MATGATE_IREE", raising=False)
        patch.delenv("MATGATE_SUITES_FROM", raising=False)
        yield folder


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_text())

    @property
    def cases(self):
        return {case["id"]: case for case in self.results["cases"]}

    @property
    def outcomes(self):
        return {name: (case["outcome"], case["stage"]) for name, case in self.cases.items()}


@pytest.fixture
def matgate(tmp_path):
    """Runs the real command in the test's own folder."""

    def run(*arguments, env=None, **options):
        command = [sys.executable, "-m", "matgate", *map(str, arguments)]
        environment = os.environ | (env or {})
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )
        return Finished(done.returncode, done.stdout, done.stderr, tmp_path / "matgate-out")

    return run


@pytest.fixture
def write(tmp_path):
    """Writes a file in the test's own folder."""

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write_file
