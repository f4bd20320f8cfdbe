"""`--suites DIR|GIT_URL[@REF]`: a suites folder, and the commit that it is at."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from matgate import processes
from matgate.caches import store
from matgate.caches.folder import CHECKOUTS
from matgate.errors import NoVerdict, UsageError
from matgate.packages.messages import without_credentials
from matgate.packages.sites import fingerprint_of

# scheme://user@host/path or user@host:path. Only an @ after the host starts the ref.
_REMOTE = re.compile(r"(?P<url>(\w[\w+]*://[^/]*/|[^/:]+:(?!//))[^@]*)(@(?P<ref>.*))?")
_REF = re.compile(r"[^-+\s:*^~][^\s:*^~]*")
_TIMEOUT_SECONDS = 600
# A git hook sets these, and they would point our commands at the user's repository.
_REPOSITORY_VARIABLES = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
}
# Fail where git or ssh would wait for a password that nobody can type.
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}


@dataclass(frozen=True)
class SuitesSource:
    folder: Path
    source: str  # As the user gave it, without credentials.
    commit: str | None
    pin: str | None = None  # For a git URL: the source that gives this very commit again.


def checkout_suites(source: str, cache: Path) -> SuitesSource:
    folder = Path(source).expanduser().absolute()
    if source and folder.is_dir() and not _is_bare_repository(folder):
        has_suites_itself = any(folder.glob("*.yaml")) or (folder / "runners").is_dir()
        suites = folder if has_suites_itself else _suites_in(folder)
        return SuitesSource(suites, source, _head_of(suites))

    url, ref = _split(source)
    shelf, repository = cache.absolute() / CHECKOUTS, fingerprint_of(without_credentials(url))[:12]

    def tree_of(commit: str) -> Path:
        return shelf / f"{commit}-{repository}"

    commit = ref
    # Only a full commit means the same for ever. A branch, and even a tag, is asked for afresh.
    if not (re.fullmatch(r"[0-9a-f]{40}", ref) and store.is_ready(tree_of(ref))):
        with tempfile.TemporaryDirectory(prefix="matgate-git-") as scratch:
            clone = Path(scratch)
            commit = _fetch(clone, url, ref)
            store.obtain(tree_of(commit), lambda tree: _write_tree(clone, commit, tree))
    pin = f"{without_credentials(url)}@{commit}"
    return SuitesSource(_suites_in(tree_of(commit)), without_credentials(source), commit, pin)


def _split(source: str) -> tuple[str, str]:
    local = source.removeprefix("file://")
    # A folder's name may have an @ in it, and so may a ref: the longest folder that exists wins.
    for end in (len(local), *(at.start() for at in reversed(list(re.finditer("@", local))))):
        folder = Path(local[:end]).expanduser().absolute()
        if end and folder.is_dir():
            return folder.as_uri(), _checked_ref(local[end + 1 :] if end < len(local) else "HEAD")
    match = _REMOTE.fullmatch(source)
    if not match:
        raise UsageError(f"--suites {without_credentials(source)!r} is neither a folder nor a git URL")
    try:
        _ = urlsplit(match["url"]).port
    except ValueError:
        # Not quoted: this is what a password with a slash in it looks like.
        raise UsageError("--suites is a malformed URL. Write a / in a password as %2F") from None
    return match["url"], _checked_ref("HEAD" if match["ref"] is None else match["ref"])


def _checked_ref(ref: str) -> str:
    if not _REF.fullmatch(ref):
        raise UsageError(f"--suites: {ref!r} is no name of a branch, a tag or a commit")
    return ref


def _fetch(clone: Path, url: str, ref: str) -> str:
    _require(_git(clone, "init", "--bare"), "git cannot make a repository")
    fetched = "FETCH_HEAD"
    if _git(clone, "fetch", "--depth=1", "--no-tags", "--", url, ref).returncode:
        # An abbreviated commit cannot be asked for, and some servers refuse any commit or a shallow fetch.
        everything = _git(clone, "fetch", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
        _require(everything, f"cannot fetch {without_credentials(url)}")
        fetched = ref
        if ref == "HEAD":
            fetched = "FETCH_HEAD" if _git(clone, "fetch", "--", url, ref).returncode == 0 else ""
    commit = _git(clone, "rev-parse", "--verify", "--quiet", f"{fetched}^{{commit}}")
    if commit.returncode:
        raise UsageError(f"{without_credentials(url)} has no branch, tag or commit {ref!r}")
    return commit.stdout.strip()


def _write_tree(clone: Path, commit: str, tree: Path) -> None:
    _require(
        _git(clone, f"--work-tree={tree}", "read-tree", "-u", "--reset", commit), f"cannot check out {commit}"
    )


def _suites_in(root: Path) -> Path:
    return root / "suites" if (root / "suites").is_dir() else root


def _is_bare_repository(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def _head_of(folder: Path) -> str | None:
    """With `-dirty` where the folder's YAML files are not those of the commit."""
    if not any((parent / ".git").exists() for parent in (folder.resolve(), *folder.resolve().parents)):
        return None
    try:
        head = _git(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.strip()
    except NoVerdict:  # A plain folder needs no git.
        return None
    if not head:
        return None
    listing = ("status", "--porcelain", "--ignored", "--untracked-files=all")
    changes = _git(folder, "--no-optional-locks", *listing, "--", "*.yaml", "*.yml")
    return f"{head}-dirty" if changes.returncode or changes.stdout else head


def _git(folder: Path, *arguments: str) -> processes.Finished:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    if _is_bare_repository(folder):
        inherited["GIT_DIR"] = str(folder)  # With safe.bareRepository=explicit, git does not look for it.
    try:
        return processes.run(
            ["git", *arguments], cwd=folder, env=_NO_PROMPTS | inherited, timeout=_TIMEOUT_SECONDS
        )
    except FileNotFoundError as error:
        raise NoVerdict("--suites with a git URL needs git, which is not installed") from error


def _require(finished: processes.Finished, failure: str) -> None:
    if finished.returncode:
        reason = "git took too long" if finished.timed_out else without_credentials(finished.stderr).strip()
        raise NoVerdict(f"{failure}: {reason}")
