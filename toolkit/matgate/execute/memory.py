"""Whether a case fits in this machine's memory."""

from pathlib import Path

import psutil

from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.records.manifest import BuiltCase

_OVERHEAD = 500_000_000


def tensor_bytes_of(entry: BuiltCase) -> int:
    """A file's size is known only once it is built."""
    return entry.file.tensor_bytes if entry.file else load_case(entry.axes).tensor_bytes


def bytes_needed(tensor_bytes: int) -> int:
    return 3 * tensor_bytes + _OVERHEAD


def bytes_available() -> int:
    """In a container, psutil sees the whole machine, and the control group's limit is what counts."""
    available: int = psutil.virtual_memory().available
    group = Path("/sys/fs/cgroup/memory.max")
    limit = group.read_text().strip() if group.exists() else "max"
    return min(available, int(limit)) if limit.isdecimal() else available


def why_too_large(case: Case, available: int) -> str | None:
    needed = bytes_needed(case.tensor_bytes)
    if needed <= available:
        return None
    return f"it needs {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB are available"
