"""Cached folders that appear whole or not at all, and stay while any matgate uses them.

Beside a folder NAME lie NAME.matgate-lock, which marks it as ours and which every user holds shared,
and, while it is being made, NAME.draft.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from matgate.errors import InTheWay

_LOCK = ".matgate-lock"
_MANIFEST = ".matgate-files.json"
_Manifest = dict[str, tuple[int, bool]]  # A file's size, and whether it is executable.

# Open until the process ends. These are plain flocks because filelock's are all exclusive.
_held: dict[Path, BinaryIO] = {}


def obtain(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Returns the folder, after making it with `fill` if it is absent or damaged."""
    if is_ready(folder):
        return folder
    from filelock import FileLock

    _hold(folder)
    with FileLock(_beside(folder, ".making")):
        if is_ready(folder):  # Another run made it while this one waited.
            return folder
        draft = _beside(folder, ".draft")
        _delete(folder)
        draft.mkdir()
        try:
            fill(draft)
            files = [path for path in draft.rglob("*") if path.is_file() and not path.is_symlink()]
            manifest = {str(path.relative_to(draft)): _measure(str(path)) for path in files}
            (draft / _MANIFEST).write_bytes(msgspec.json.encode(manifest))
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def is_ready(folder: Path) -> bool:
    """Whether the folder is there and whole. If so, it stays until this process ends."""
    if not os.path.lexists(folder):
        return False
    if not _beside(folder, _LOCK).exists() and not (folder / _MANIFEST).exists():
        raise InTheWay(folder, "--cache")
    _hold(folder)
    try:
        return all(_measure(f"{folder}/{name}") == facts for name, facts in _read_manifest(folder).items())
    except (OSError, ValueError, msgspec.DecodeError):
        return False


def folders_in(shelf: Path) -> Iterator[Path]:
    """Our folders, and those of which a killed run left only a draft."""
    for lock in shelf.glob(f"*{_LOCK}"):
        folder = lock.with_name(lock.name.removesuffix(_LOCK))
        if folder.is_dir() or _beside(folder, ".draft").is_dir():
            yield folder


def last_used(folder: Path) -> float:
    return _beside(folder, _LOCK).stat().st_mtime


def size(folder: Path) -> int:
    try:
        return sum(file_size for file_size, _ in _read_manifest(folder).values())
    except (OSError, ValueError, msgspec.DecodeError):
        files = [*folder.rglob("*"), *_beside(folder, ".draft").rglob("*")]
        return sum(path.lstat().st_size for path in files)


def remove(folder: Path) -> bool:
    """False if a running matgate uses it. The lock file stays, because a run may be waiting on it."""
    with _beside(folder, _LOCK).open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        _delete(folder)
        return True


def _hold(folder: Path) -> None:
    path = _beside(folder, _LOCK)
    if folder not in _held or not path.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = path.open("a+b")
        fcntl.flock(lock, fcntl.LOCK_SH)
        _held[folder] = lock
    path.touch()


def _delete(folder: Path) -> None:
    for path in (folder, _beside(folder, ".draft")):
        if path.exists():
            shutil.rmtree(path)


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(folder.name + suffix)


def _read_manifest(folder: Path) -> _Manifest:
    return msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=_Manifest)


def _measure(path: str) -> tuple[int, bool]:
    status = os.lstat(path)
    return status.st_size, bool(status.st_mode & 0o100)
