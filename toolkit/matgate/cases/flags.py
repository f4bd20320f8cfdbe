"""Compiler flags: how they are written, and how later ones replace earlier ones."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

# What may stand around a path inside a value, as in NAME=k.mlir, a.bc,b.bc or pass{file=spec.mlir}.
_PATH_BOUNDARY = re.compile(r"""[=,:;@\s(){}\[\]<>"']""")
_MOST_BOUNDARIES_IN_A_PATH = 8
_READS_A_FOLDER = ("-from", "-dir", "-search-path")


def parse_flag(text: str) -> str:
    if not re.fullmatch(r"--?[A-Za-z][\w.-]*(=.*)?", text, re.DOTALL):
        raise ValueError(f"flag {text!r} must be --name or --name=value, one flag to an item")
    return text


def flag_name(flag: str) -> str:
    return flag.partition("=")[0].lstrip("-")


def merge_flags(*layers: Iterable[str]) -> tuple[str, ...]:
    return tuple({flag_name(flag): flag for layer in layers for flag in layer}.values())


def paths_named_by(flag: str) -> list[str]:
    """The files, and the folders of files, that the compiler may read because of this flag."""
    name, _, value = flag.partition("=")
    if "dump" in name or "output" in name:
        return []
    cuts = [-1, *(found.start() for found in _PATH_BOUNDARY.finditer(value)), len(value)]
    # A path may hold such characters itself, so runs of several pieces are tried too.
    runs = (
        value[start + 1 : end]
        for index, start in enumerate(cuts)
        for end in cuts[index + 1 : index + 2 + _MOST_BOUNDARIES_IN_A_PATH]
    )
    exists = os.path.exists if name.endswith(_READS_A_FOLDER) else os.path.isfile
    return [text for text in dict.fromkeys([value, *runs]) if exists(text)]


def digest_named_files(flags: Iterable[str]) -> list[str]:
    """Changes when a file that the flags name does, such as a tuning spec."""
    digests = []
    for named in itertools.chain.from_iterable(map(paths_named_by, flags)):
        root = Path(named)
        for path in filter(Path.is_file, [root, *sorted(root.rglob("*"))]):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
            digests.append(f"{path.relative_to(root)} {content}")
    return digests
