"""Writing, moving and removing files.

Every file outside a scratch folder is replaced or removed here, and only if matgate wrote it.
"""

import fcntl
import itertools
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from matgate.errors import InTheWay, NoVerdict, UsageError
from matgate.signatures import is_free, is_ours


def require_free(*paths: Path) -> None:
    """For a command to call before its work, which would otherwise be done for nothing."""
    for path in paths:
        if not is_free(path):
            raise InTheWay(path)


def write(path: Path, content: bytes | str) -> None:
    """The file appears whole or not at all."""
    require_free(path)
    _replace(path, content)


def write_new(contents: Mapping[Path, bytes]) -> None:
    """Writes files that users go on to edit. If any of them exists with other content, it writes none."""
    for path, content in contents.items():
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
            raise UsageError(
                f"{path} is in the way, and would be changed. Remove it, or choose another folder with --out"
            )
    for path, content in contents.items():
        _replace(path, content)


def edit(path: Path, content: str) -> None:
    """For a file of the user's that they asked matgate to change."""
    _replace(path.resolve(), content)


def discard(path: Path) -> None:
    """Leaves alone what matgate did not write."""
    if is_ours(path):
        path.unlink(missing_ok=True)


def discard_below(folder: Path) -> None:
    for path in list(folder.rglob("*")):
        discard(path)


def set_aside(path: Path, suffix: str = ".previous") -> None:
    """Renames a file of matgate's, so that it neither looks current nor is lost."""
    if is_ours(path):
        suffixes = itertools.chain([suffix], (f"{suffix}-{number}" for number in itertools.count(2)))
        path.replace(next(filter(is_free, map(path.with_suffix, suffixes))))


def _replace(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, record: object) -> None:
    write(path, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Keeps a second matgate from writing to the same folder. It leaves no file behind."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise NoVerdict(
                f"another matgate is writing to {folder}. Choose another folder with --out"
            ) from None
        yield
    finally:
        os.close(handle)
