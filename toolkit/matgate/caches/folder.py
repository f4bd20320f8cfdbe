"""Where the caches live, and keeping them within their size limit."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache as once
from pathlib import Path

from matgate.caches import store
from matgate.errors import NoVerdict, UsageError
from matgate.files import discard
from matgate.signatures import COMPILED_NAME
from matgate.streams import tell

PACKAGES = "packages"
CHECKOUTS = "checkouts"
COMPILED_CODE = "compiled"
DEFAULT_LIMIT = "10GB"

_SIZE = re.compile(r"(?P<number>\d+(\.\d+)?) ?((?P<prefix>[kmgt])(?P<binary>i)?)?b?", re.IGNORECASE)


@dataclass(frozen=True)
class CachedItem:
    kind: str  # PACKAGES, CHECKOUTS or COMPILED_CODE.
    path: Path
    size: int
    last_used: float


def cache_folder(requested: Path | None) -> Path:
    """The `--cache` option, else MATGATE_CACHE, else the user's cache folder."""
    size_limit()  # A mistake in it should stop a command now, and not after its work.
    if named := requested or os.environ.get("MATGATE_CACHE"):
        folder = Path(named).expanduser().absolute()
        if problem := _why_unwritable(folder):
            raise NoVerdict(f"cannot write to the cache folder {folder}: {problem}. Choose another: --cache")
        return folder

    import platformdirs

    folder = platformdirs.user_cache_path("matgate")
    return _stand_in_for(folder) if _why_unwritable(folder) else folder


def compiled_path(cache: Path, digest: str, suffix: str) -> Path:
    """The folder may hold other things, so the name says whose file it is."""
    return cache / COMPILED_CODE / f"{digest}.matgate.{suffix}"


def size_limit() -> int:
    return parse_size(os.environ.get("MATGATE_CACHE_LIMIT") or DEFAULT_LIMIT, "MATGATE_CACHE_LIMIT")


def parse_size(text: str, setting: str) -> int:
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise UsageError(f"{setting} is {text!r}, which is no size. Write 500MB, or 10GB")
    power = " kmgt".index((match["prefix"] or " ").lower())
    return int(float(match["number"]) * (1024 if match["binary"] else 1000) ** power)


def entries(cache: Path) -> list[CachedItem]:
    """Everything of matgate's in the cache, least recently used first."""
    return sorted([*_folders(cache), *_compiled_files(cache)], key=lambda entry: entry.last_used)


def prune(cache: Path, limit: int) -> list[CachedItem]:
    """Removes entries until the rest fit in `limit` bytes, but none that is in use. Returns those removed."""
    present = entries(cache)
    excess = total_size(present) - limit
    removed = []
    for entry in present:
        if excess <= 0 < limit:
            break
        if _remove(entry):
            removed.append(entry)
            excess -= entry.size
    return removed


def enforce_limit(cache: Path) -> None:
    """For the end of a command, whose verdict must not depend on housekeeping."""
    try:
        prune(cache, size_limit())
    except OSError as error:
        tell(f"could not prune the cache: {error}")


def total_size(entries: Iterable[CachedItem]) -> int:
    return sum(entry.size for entry in entries)


def _why_unwritable(folder: Path) -> str | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror
    return None


@once
def _stand_in_for(unwritable: Path) -> Path:
    # A fresh folder: matgate runs what it finds there, and anyone could prepare one with a fixed name.
    folder = Path(tempfile.mkdtemp(prefix="matgate-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    tell(f"cannot write to {unwritable}, so this run has a temporary cache. Set MATGATE_CACHE to keep one")
    return folder


def _folders(cache: Path) -> Iterator[CachedItem]:
    for kind in (PACKAGES, CHECKOUTS):
        for folder in store.folders_in(cache / kind):
            with suppress(FileNotFoundError):  # Another run is making or removing it.
                yield CachedItem(kind, folder, store.size(folder), store.last_used(folder))


def _compiled_files(cache: Path) -> Iterator[CachedItem]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(cache / COMPILED_CODE) as files:
        for file in files:
            if COMPILED_NAME.fullmatch(file.name) and file.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    yield CachedItem(COMPILED_CODE, Path(file.path), status.st_size, status.st_mtime)


def _remove(entry: CachedItem) -> bool:
    if entry.kind != COMPILED_CODE:
        return store.remove(entry.path)
    discard(entry.path)
    return True
