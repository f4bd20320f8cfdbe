"""Writing files whole or not at all, and reading the JSON files that matgate stamps."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from matgate.errors import NoVerdict

Record = TypeVar("Record")


class _Stamp(msgspec.Struct):
    format: int


def write_atomically(path: Path, content: bytes | str) -> None:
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
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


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


def read_stamped(path: Path, kind: type[Record], supported_format: int) -> Record:
    try:
        content = path.read_bytes()
        found = msgspec.json.decode(content, type=_Stamp).format
        if found != supported_format:
            raise NoVerdict(f"{path} has format {found}, and this matgate reads format {supported_format}")
        return msgspec.json.decode(content, type=kind)
    except OSError as error:
        raise NoVerdict(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NoVerdict(f"{path} is damaged, or is another kind of file: {error}") from error
