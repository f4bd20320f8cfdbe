"""How to tell a file that matgate wrote from someone else's of the same name.

It goes by how the file starts, so it holds for a copy, for a truncated file and for earlier releases' files.
"""

import os
import re
from pathlib import Path

# Compiled code, in the cache and in bundles.
COMPILED_NAME = re.compile(r"[0-9a-f]{32}\.matgate\.(json|vmfb|data)")
_HEAD_BYTES = 4096


def _stamped(*keys: str) -> str:
    """JSON that opens with `format` and then these keys."""
    pairs = "".join(rf'\s*"{key}":[^,]*,' for key in keys[:-1])
    return rf'\{{\s*"format": ?\d+,{pairs}\s*"{keys[-1]}":'


_OPENINGS = {
    "results": _stamped("runner", "complete"),
    "benchmarks": _stamped("runner", "complete"),
    "comparison": _stamped("runner", "complete"),
    "gate": _stamped("verdict"),
    "history": _stamped("points"),
    "plan": _stamped("jobs"),
    "manifest": _stamped("generator"),
    "benchmarks-manifest": _stamped("has_benchmarks"),
    "journal": r'\{"id":"[^"]+","outcome":',
    "github-action-benchmark": r'\[\]|\[\s*\{[^}]*"extra": "[^"]* with IREE ',
    "junit": r'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="matgate\.',
    "summary": r"# (✅|⚠️|❌) (Pass|Fail|Block|Inconclusive): (IREE |no results)",
    "report": r"\s*<!doctype html>[\s\S]*<title>(Pass|Fail|Block|Inconclusive): (IREE |no results)",
    "explore": r"# \S+, IREE \S+, --seed ",
}
_BY_SUFFIX = {".mlir": r"// matgate format \d+, for "}


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if COMPILED_NAME.fullmatch(path.name):
        return True
    kind = path.name.partition(".")[0]
    opening = (
        _OPENINGS[kind] if path.name == "explore.yaml" else _BY_SUFFIX.get(path.suffix, _OPENINGS.get(kind))
    )
    if opening is None:
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        head = file.read(_HEAD_BYTES)
    return not head or bool(re.match(opening, head))


def is_free(path: Path) -> bool:
    """Whether writing there would destroy nothing of anyone else's."""
    return not os.path.lexists(path) or is_ours(path)
