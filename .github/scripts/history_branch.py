"""Keeps the nightly's history in a branch of `origin`, where it outlives artifacts and caches.

    history_branch.py pull DIR    the branch's files, into DIR
    history_branch.py push DIR    DIR/*/history.json and DIR/*/summary.md, onto the branch

Neither touches the checkout's own branch, index or files.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

BRANCH = "refs/heads/matgate-history"
KEPT = ("*/history.json", "*/summary.md")
IDENTITY = ("-c", "user.name=matgate", "-c", "user.email=matgate@localhost")


def git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def fetch_tip() -> str | None:
    """None only where the branch does not exist yet. A remote that cannot be asked is an error."""
    if not git("ls-remote", "origin", BRANCH):
        return None
    git("fetch", "--quiet", "--no-tags", "origin", BRANCH)
    return git("rev-parse", "FETCH_HEAD")


def pull(folder: Path, tip: str | None) -> None:
    # Also on the first night, so that there is something to upload.
    (folder / "commit.txt").write_text(f"{tip or 'none'}\n")
    if tip:
        git(f"--work-tree={folder}", "read-tree", "-u", "--reset", tip)


def push(folder: Path, tip: str | None) -> None:
    files = [path for pattern in KEPT for path in folder.glob(pattern)]
    if not files:
        raise SystemExit(f"there are no reports in {folder}")
    if tip:
        git("read-tree", tip)  # A channel without a report tonight keeps what it had.
    for path in files:
        blob, name = git("hash-object", "-w", str(path)), path.relative_to(folder).as_posix()
        git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
    parent = ["-p", tip] if tip else []
    commit = git(*IDENTITY, "commit-tree", git("write-tree"), *parent, "-m", "Record a nightly run")
    git("push", "--quiet", "origin", f"{commit}:{BRANCH}")


if __name__ == "__main__":
    actions = {"pull": pull, "push": push}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GIT_INDEX_FILE"] = str(Path(scratch, "index"))
        actions[options.action](options.folder.absolute(), fetch_tip())
