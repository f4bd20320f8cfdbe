"""Talking to a GitHub Actions job: workflow commands, outputs and the step summary."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LONGEST_MESSAGE = 4096


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def annotation(level: str, title: str, message: str) -> str:
    title = _escape(clip(title, 200)).replace(":", "%3A").replace(",", "%2C")
    # GitHub counts UTF-16 units, and a character can take two.
    return f"::{level} title={title}::{_escape(clip(message, _LONGEST_MESSAGE // 2))}"


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def set_output(name: str, line: str) -> None:
    assert "\n" not in line
    _append("GITHUB_OUTPUT", f"{name}={line}\n")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Whatever is printed meanwhile stays text, even a compiler message that reads `::error::`."""
    token = secrets.token_hex(16)
    if in_actions():
        print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        if in_actions():
            print(f"::{token}::", flush=True)


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
