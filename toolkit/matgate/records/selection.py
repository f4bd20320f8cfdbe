"""Which cases a run or a bundle was asked for."""

from typing import Literal

from msgspec import Struct

Section = Literal["cases", "benchmarks"]
SECTIONS: tuple[Section, ...] = ("cases", "benchmarks")


class Selection(Struct, frozen=True, kw_only=True):
    suites: list[str]  # Suite names, paths or case ids, as the user gave them.
    benchmarks: bool = False  # The cases come from their `benchmarks` section.
    source: str | None = None  # `--suites`
    commit: str | None = None  # Of that source.
    keywords: str | None = None  # `-k`
    ids: tuple[str, ...] = ()  # `--id`, or what `--last-failed` chose.
    file_options: dict[str, str] = {}  # For the files among `suites`.
    shard: tuple[int, int] = (1, 1)
    total: int  # Cases in all shards together.
    digest: str  # Of their ids: equal for the shards of one run.
    planned: int  # Cases in this shard.
