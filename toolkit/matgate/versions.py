"""Ranges of IREE versions, as runner and expectation files write them."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import Specifier
from packaging.version import InvalidVersion, Version

_NEWEST = Version("999")


@cache
def parse_version(text: str) -> Version:
    """A source build often has no version number. It counts as newer than every release."""
    try:
        return Version(text)
    except InvalidVersion:
        return _NEWEST


@dataclass(frozen=True)
class VersionRange:
    """Clauses such as `>=3.9, <3.11`. A bare `3.10` means every 3.10.x, and no clause means any version."""

    clauses: tuple[Specifier, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "VersionRange":
        try:
            return cls(tuple(_parse_clause(clause.strip()) for clause in text.split(",")))
        except ValueError:
            raise ValueError(f"{text!r} is no version range. Write 3.10, or '>=3.9, <3.11'") from None

    def __contains__(self, version: str) -> bool:
        return all(_satisfies(version, clause) for clause in self.clauses)

    def __str__(self) -> str:
        return ", ".join(map(str, self.clauses))


def _parse_clause(text: str) -> Specifier:
    if not text[:1].isdigit():
        return Specifier(text)
    return Specifier(f"=={text}.*" if text.count(".") < 2 else f"=={text}")


@cache
def _satisfies(text: str, clause: Specifier) -> bool:
    version = parse_version(text)
    compare_nights = "rc" in clause.version and version.pre is not None
    return clause.contains(version if compare_nights else Version(version.base_version), prereleases=True)
