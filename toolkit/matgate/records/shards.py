"""Whether the shards of one selection are all there, and belong together."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec.structs import replace

from matgate.records.results import Results

Gap = tuple[Literal["missing", "mismatch"], str]

# Shards may be spread over machines and devices, and none of this may differ.
_SHARED: dict[str, Callable[[Results], object]] = {
    "selections": lambda shard: (shard.selection.digest, shard.selection.shard[1]),
    "compilers": lambda shard: shard.iree.compiler_name,
    "runtimes": lambda shard: shard.iree.runtime_name,
    "options": lambda shard: replace(shard.options, device=None),
    "runner files, or files named in flags": lambda shard: shard.fingerprint,
    "suites": lambda shard: shard.selection.commit,
}


def shard_gaps(shards: list[Results]) -> Iterator[Gap]:
    selection = shards[0].selection
    count, suites = selection.shard[1], " ".join(selection.suites[:5])
    for name, fact in _SHARED.items():
        if len(set(map(fact, shards))) > 1:
            yield "mismatch", f"the shards of {suites} come from different {name}"

    present = Counter(shard.selection.shard[0] for shard in shards)
    for index in range(1, count + 1):
        if not present[index]:
            yield "missing", f"shard {index}/{count} of {suites} is missing"
        elif present[index] > 1:
            yield "mismatch", f"shard {index}/{count} of {suites} is doubled"

    if len(present) == len(shards) == count:
        finished = len({case.id for shard in shards for case in shard.cases})
        if finished != selection.total or not all(shard.complete for shard in shards):
            yield "missing", f"the run is incomplete: {finished} of {selection.total} cases finished"
