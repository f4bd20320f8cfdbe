"""Fixing what `nightly` or a branch means, so that all jobs test the same however long they queue."""

from dataclasses import dataclass
from pathlib import Path

from matgate.packages.checkout import checkout_suites
from matgate.packages.resolve import resolve
from matgate.packages.specs import parse_spec


@dataclass(frozen=True)
class Pinned:
    spec: str
    channel: str


def pin_package(spec: str, cache: Path) -> Pinned:
    """Installs nothing."""
    channel = parse_spec(spec).channel
    if channel in ("installed", "folder"):
        return Pinned(spec, channel)
    return Pinned(resolve(spec, cache, compiler=False, runtime=False).info.runtime_pin or spec, channel)


def pin_suites(source: str | None, cache: Path) -> str | None:
    return source and (checkout_suites(source, cache).pin or source)
