"""Reading the JSON files that matgate stamps with the version of their format."""

from pathlib import Path
from typing import TypeVar

import msgspec

from matgate.errors import NoVerdict

Record = TypeVar("Record")


class _Stamp(msgspec.Struct):
    format: int


def read_stamped(path: Path, kind: type[Record], supported_format: int, remedy: str = "") -> Record:
    try:
        content = path.read_bytes()
        found = msgspec.json.decode(content, type=_Stamp).format
        if found != supported_format:
            problem = f"{path} has format {found}, and this matgate reads format {supported_format}"
            raise NoVerdict(f"{problem}. {remedy}" if remedy else problem)
        return msgspec.json.decode(content, type=kind)
    except OSError as error:
        raise NoVerdict(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NoVerdict(f"{path} is damaged, or is another kind of file: {error}") from error
