"""Exit codes, and the errors that end a command with one."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_VERDICT = 3
    INTERRUPTED = 130


class MatgateError(Exception):
    """Shown to the user without a traceback, so the message must name the cause."""

    exit_code: ExitCode


class UsageError(MatgateError):
    """Wrong arguments, a bad file, or nothing selected."""

    exit_code = ExitCode.USAGE


class NoVerdict(MatgateError):
    """The device, the package or some results are missing."""

    exit_code = ExitCode.NO_VERDICT


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A message that offers the nearest valid name."""
    by_lowercase = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.4)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Known: {', '.join(by_lowercase.values()) or 'none'}"
