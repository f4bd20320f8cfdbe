"""What the shared options ask for, and getting it. Light to import, for the sake of `--help`."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from matgate.errors import UsageError

if TYPE_CHECKING:
    from matgate.cases.case import Case
    from matgate.cases.folder import SuitesFolder
    from matgate.cases.runner import Runner
    from matgate.cases.suite import Section
    from matgate.packages.toolchain import Toolchain
    from matgate.settings import Settings
    from matgate.verdicts.results import Selection


@dataclass(frozen=True)
class IreeRequest:
    spec: str = "installed"
    runtime_spec: str | None = None

    def resolve(self, settings: Settings, runtime: bool = True) -> Toolchain:
        from matgate.packages.resolve import resolve

        wanted = runtime and not settings.compile_only
        return resolve(self.spec, settings.cache, runtime_spec=self.runtime_spec, runtime=wanted)


@dataclass(frozen=True)
class Selected:
    folder: SuitesFolder
    runner: Runner
    cases: list[Case]
    record: Selection


@dataclass(frozen=True)
class SelectionRequest:
    targets: tuple[str, ...] = ()
    runner: str = "cpu"
    source: str | None = None
    keywords: str | None = None
    ids: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    axes: dict[str, list[str]] = field(default_factory=dict)

    def select(
        self,
        cache: Path | None,
        section: Section = "cases",
        default: str = "smoke",
        allow_empty: bool = False,
    ) -> Selected:
        from msgspec.structs import replace

        from matgate.cases.folder import open_suites
        from matgate.cases.selection import cases_from_axes, load_cases

        folder = open_suites(self.source, cache)
        runner = folder.runner(self.runner)
        if self.axes and self.targets:
            raise UsageError("give suites or axes, not both. To choose among a suite's cases, use -k")
        if self.axes:
            cases = cases_from_axes(self.axes, folder, runner)
            targets = [case.id for case in cases]
        else:
            targets = list(self.targets or [default])
            cases = load_cases(targets, folder, runner, section)
        cases, record = self.narrow(
            cases, f"{' '.join(targets[:5])} has no {section} for {runner.label}", allow_empty
        )
        return Selected(
            folder, runner, cases, replace(record, suites=targets, source=folder.source, commit=folder.commit)
        )

    def narrow(
        self, cases: list[Case], if_none: str, allow_empty: bool = False
    ) -> tuple[list[Case], Selection]:
        """Applies `--id`, `-k` and `--shard`."""
        from msgspec.structs import replace

        from matgate.cases.selection import filter_cases, select_all
        from matgate.cases.sharding import take_shard

        matching = filter_cases(cases, self.keywords, self.ids)
        taken = take_shard(matching, *self.shard)
        if not taken and not allow_empty:
            problem = (
                f"shard {self.shard[0]}/{self.shard[1]} is empty"
                if matching
                else f"no id matches -k {self.keywords!r}"
            )
            raise UsageError(f"nothing is selected: {problem if cases else if_none}")
        return taken, replace(
            select_all(matching), keywords=self.keywords, shard=self.shard, planned=len(taken)
        )
