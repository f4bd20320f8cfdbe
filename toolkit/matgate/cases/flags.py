"""Compiler flags: how they are written, and how later ones replace earlier ones."""

import re
from collections.abc import Iterable


def parse_flag(text: str) -> str:
    if not re.fullmatch(r"--?[A-Za-z][\w.-]*(=.*)?", text, re.DOTALL):
        raise ValueError(f"flag {text!r} must be --name or --name=value, one flag to an item")
    return text


def flag_name(flag: str) -> str:
    return flag.partition("=")[0].lstrip("-")


def merge_flags(*layers: Iterable[str]) -> tuple[str, ...]:
    return tuple({flag_name(flag): flag for layer in layers for flag in layer}.values())
