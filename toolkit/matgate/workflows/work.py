"""Dividing the suites into pieces of work: one for each runner and shard."""

import math
from dataclasses import dataclass

from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import load_cases
from matgate.cases.sharding import by_function, estimate_seconds
from matgate.records.selection import Section

# Estimated seconds of one core. Less, and setting up a job would cost more than splitting saves.
_SHARD_SECONDS = 600


@dataclass(frozen=True)
class Work:
    name: str
    runner: str
    section: Section
    suites: list[str]
    shard: str = "1/1"


def divide(
    suites: list[str], folder: SuitesFolder, label: str, section: Section, shards: int | None
) -> list[Work]:
    """Never an empty shard. Without `shards`, as many as the cost calls for."""
    runner = folder.runner(label)
    found = {suite: load_cases([suite], folder, runner, section) for suite in suites}
    functions = by_function(list({case for cases in found.values() for case in cases}))
    wanted = shards or math.ceil(sum(map(estimate_seconds, functions)) / _SHARD_SECONDS)
    count = min(wanted, len(functions))
    name = label if section == "cases" else f"{label}-{section}"
    useful = [suite for suite, cases in found.items() if cases]
    return [
        Work(f"{name}-{index}of{count}" if count > 1 else name, label, section, useful, f"{index}/{count}")
        for index in range(1, count + 1)
    ]
