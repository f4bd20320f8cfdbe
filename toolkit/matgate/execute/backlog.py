"""The cases that wait for a worker."""

import threading
from collections import deque
from collections.abc import Iterator

from matgate.records.manifest import BuiltCase


class Backlog:
    """Loading a module costs more than most calls, so workers share one only when no other is left."""

    def __init__(self, entries: list[BuiltCase]) -> None:
        self._by_module: dict[str, deque[BuiltCase]] = {}
        for entry in entries:
            self._by_module.setdefault(entry.module, deque()).append(entry)
        self._unclaimed = deque(self._by_module.values())
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[BuiltCase]:
        """Each thread can have an iterator of its own. No case is given twice."""
        mine: deque[BuiltCase] = deque()
        while True:
            with self._lock:
                mine = mine or self._next_module()
                if not mine:
                    return
                entry = mine.popleft()
            yield entry

    def _next_module(self) -> deque[BuiltCase]:
        if self._unclaimed:
            return self._unclaimed.popleft()
        return max(self._by_module.values(), key=len, default=deque())
