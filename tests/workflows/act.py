"""Executes this checkout's workflows with act: on this machine, without Docker and without GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from workflows import stand_in

ROOT = Path(__file__).parents[2]
LABELS = ("ubuntu-24.04", "board")


def git(folder, *arguments) -> str:
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class WorkflowRun:
    green: bool
    artifacts: Path
    log: list[dict]

    @property
    def text(self) -> str:
        return "\n".join(f"[{line.get('job', '').strip()}] {line['msg'].rstrip()}" for line in self.log)

    @property
    def artifact_names(self) -> set[str]:
        return {path.name for path in self.artifacts.iterdir()}

    @property
    def red_jobs(self) -> set[str]:
        return {line["jobID"] for line in self.log if line.get("jobResult") == "failure"}

    def json(self, path: str):
        return json.loads((self.artifacts / path).read_text())


class Repository:
    """A copy of the working tree with some more files, and the `origin` that jobs clone."""

    def __init__(self, folder: Path, files: dict[str, str]):
        self.folder, self.tree, self.origin = folder, folder / "tree", folder / "origin.git"
        self._runs = 0
        for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
            if (ROOT / name).is_file():
                (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.tree / name)
        for name, text in files.items():
            (self.tree / name).write_text(text)
        git(self.tree, "init", "--quiet", "--initial-branch=main")
        git(self.tree, "add", ".")
        git(self.tree, "commit", "--quiet", "--message=Scenario")
        git(folder, "clone", "--quiet", "--bare", self.tree, self.origin)

    def dispatch(self, workflow: str, *, inputs=None, variables=None, environment=None) -> WorkflowRun:
        self._runs += 1
        artifacts, event = self.folder / f"artifacts-{self._runs}", self.folder / "event.json"
        artifacts.mkdir()
        event.write_text(json.dumps({"inputs": inputs or {}, "repository": {"default_branch": "main"}}))
        environment = {
            "STAND_IN_ORIGIN": self.origin,
            "STAND_IN_ARTIFACTS": artifacts,
            # Addresses that open no socket, unless a scenario has a server of its own.
            "MATGATE_NIGHTLY_URL": "none://nightly",
            "MATGATE_GITHUB_API": "none://github",
        } | (environment or {})
        command = [
            *(
                "act",
                "workflow_dispatch",
                f"--workflows=.github/workflows/{workflow}",
                f"--eventpath={event}",
            ),
            *("--json", "--no-skip-checkout", "--action-offline-mode", "--container-daemon-socket=-"),
            *("--no-cache-server", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
            *("--concurrent-jobs=1", f"--action-cache-path={self.folder / 'act'}"),
            "--secret=GITHUB_TOKEN=no-real-token",  # Or act would look for the user's.
            *(f"--platform={label}=-self-hosted" for label in LABELS),
            *(f"--local-repository={uses}={folder}" for uses, folder in self._stand_ins().items()),
            *(f"--var={name}={value}" for name, value in (variables or {}).items()),
            *(f"--env={name}={value}" for name, value in environment.items()),
        ]
        # Jobs inherit this, and the outer nox session's environment is not theirs.
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "UV_PYTHON")
        }
        inherited["ACT_DISABLE_VERSION_CHECK"] = "1"
        done = subprocess.run(
            command, cwd=self.tree, env=inherited, capture_output=True, text=True, timeout=1800
        )
        lines = (done.stdout + done.stderr).splitlines()
        log = [json.loads(line) if line.startswith("{") else {"msg": line} for line in lines]
        run = WorkflowRun(done.returncode == 0, artifacts, log)
        (self.folder / f"log-{self._runs}.txt").write_text(run.text)
        print(run.text)
        return run

    def _stand_ins(self) -> dict[str, Path]:
        """One for every action that a workflow uses, so that act has nothing to download."""
        text = "".join(path.read_text() for path in (self.tree / ".github").rglob("*.yml"))
        folders = {}
        for uses in set(re.findall(r"uses: (\w\S+)", text)):
            action = uses.removeprefix("actions/").partition("@")[0]
            step = {
                "run": f'"{sys.executable}" "{stand_in.__file__}" {action}',
                "shell": "bash",
                "working-directory": "${{ github.workspace }}",
                "env": {"STAND_IN_INPUTS": "${{ toJSON(inputs) }}"},
            }
            definition = {
                "name": action,
                "description": "A stand-in.",
                "inputs": {name: {"description": name, "default": ""} for name in stand_in.INPUTS[action]},
                "runs": {"using": "composite", "steps": [step]},
            }
            folders[uses] = self.folder / "stand-ins" / action
            folders[uses].mkdir(parents=True, exist_ok=True)
            (folders[uses] / "action.yml").write_text(yaml.safe_dump(definition))
        return folders
