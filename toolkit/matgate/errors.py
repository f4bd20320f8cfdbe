"""Exit codes, and the errors that end a command with one."""

import difflib
from collections.abc import Collection, Iterable
from enum import IntEnum
from pathlib import Path


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_VERDICT = 3
    INTERRUPTED = 130


def decide(*, checked: bool, failed: bool, whole: bool) -> ExitCode:
    """The one way to a verdict of success: something was checked, nothing failed, and nothing is missing."""
    if failed:
        return ExitCode.FAILED
    return ExitCode.OK if checked and whole else ExitCode.NO_VERDICT


class MatgateError(Exception):
    """Shown to the user without a traceback, so the message must name the cause."""

    exit_code: ExitCode


class UsageError(MatgateError):
    """Wrong arguments, a bad file, or nothing selected."""

    exit_code = ExitCode.USAGE


class InvalidFile(UsageError):
    """A file that was given as a case is none, or its options do not suit it."""


class InTheWay(UsageError):
    def __init__(self, path: Path, option: str = "--out") -> None:
        super().__init__(
            f"{path} is in the way, and matgate did not write it."
            f" Move it, or choose another folder with {option}"
        )


class NoVerdict(MatgateError):
    """The device, the package or some results are missing."""

    exit_code = ExitCode.NO_VERDICT


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A message that offers the nearest valid name."""
    by_lowercase = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.4)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Known: {', '.join(by_lowercase.values()) or 'none'}"


def choose(kind: str, options: Collection[str], text: str) -> str:
    """One of the options, in any case of letters. Raises ValueError."""
    if text.lower() not in options:
        raise ValueError(unknown_name(kind, text, options))
    return text.lower()
