"""Stands in for the marketplace actions under act, with their documented behaviour and no network.

Artifacts are folders in STAND_IN_ARTIFACTS, and the repository is STAND_IN_ORIGIN.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# The inputs that the workflows give to each.
INPUTS = {
    "checkout": ["repository", "ref", "path", "persist-credentials"],
    "setup-python": ["python-version"],
    "cache": ["path", "key"],
    "upload-artifact": ["name", "path", "if-no-files-found", "overwrite"],
    "download-artifact": ["name", "pattern", "path", "merge-multiple"],
}


def checkout(inputs):
    subprocess.run(
        ["git", "clone", "--quiet", os.environ["STAND_IN_ORIGIN"], inputs["path"] or "."], check=True
    )


def setup_python(inputs):
    home = Path(os.environ["RUNNER_TEMP"], "python")
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    Path(os.environ["GITHUB_PATH"]).write_text(f"{home / 'bin'}\n")


def cache(inputs):
    print(f"Cache not found for input keys: {inputs['key']}")


def upload_artifact(inputs):
    source, artifact = Path(inputs["path"]), Path(os.environ["STAND_IN_ARTIFACTS"], inputs["name"])
    if set(inputs["name"]) & set('":<>|*?\r\n\\/'):
        sys.exit(f"invalid artifact name {inputs['name']!r}")
    if not any(path.is_file() for path in source.rglob("*")):
        sys.exit(f"no files were found in {source}")
    if inputs["name"] != os.environ.get("STAND_IN_LOSES"):
        # Hidden files and execute bits do not survive, and two uploads of one name are a mistake.
        shutil.copytree(source, artifact, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)


def download_artifact(inputs):
    matches = list(Path(os.environ["STAND_IN_ARTIFACTS"]).glob(inputs["name"] or inputs["pattern"]))
    if inputs["name"] and not matches:
        sys.exit(f"artifact not found: {inputs['name']}")
    for artifact in matches:
        merged = len(matches) == 1 or inputs["merge-multiple"] == "true"
        shutil.copytree(artifact, Path(inputs["path"], "" if merged else artifact.name), dirs_exist_ok=True)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](json.loads(os.environ["STAND_IN_INPUTS"]))
