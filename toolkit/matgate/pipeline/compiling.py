"""A run that compiles its own cases: a build into a temporary bundle, and then a run of that."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from matgate.bundles.build import Builder, files_named_by
from matgate.bundles.cache import forget_module
from matgate.cases.runner import Runner
from matgate.execute.pool import Pool
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.pipeline.runs import Origin, Run, Target, run_bundle
from matgate.records.results import CaseResult
from matgate.settings import SILENT, Progress

_MANY_CASES = 500
_FIRST_WAVE = 4


@dataclass(frozen=True)
class CompilingRun(Run):
    runner: Runner = field(kw_only=True)

    @property
    def origin(self) -> Origin:
        runner = self.runner
        return Origin(
            runner=runner.label,
            driver=runner.driver,
            hardware=runner.hardware,
            flags=self.settings.flags,
            launcher=runner.launcher,
        )

    @cached_property
    def builder(self) -> Builder:
        return self._unfitted_builder.fitted_to_cpu()

    def with_settings(self, **changes: Any) -> "CompilingRun":
        return replace(self, settings=replace(self.settings, **changes))

    @property
    def _unfitted_builder(self) -> Builder:
        assert self.toolchain.compiler
        return Builder(self.runner, self.toolchain.compiler, self.toolchain.info, self.settings)

    def _describe_code(self, cases: list[Case]) -> tuple[str, object]:
        builder = self._unfitted_builder
        return builder.fingerprint, [builder.compiler.fingerprint, files_named_by(cases)]

    def _observations(
        self, cases: list[Case], pool: Pool | None, progress: Progress, target: Target
    ) -> Iterator[CaseResult]:
        builder = self.builder  # This compiles the canary, while the workers start.
        if pool:
            pool.crew.wait_for_devices()  # A missing device is found before any case is compiled.
        progress.begin("compiling and running" if pool else "compiling", len(cases))
        unloaded = defaultdict(list)
        with tempfile.TemporaryDirectory(prefix="matgate-") as name:
            hint = self.expectations.may_fail_to_compile
            # Even writing the MLIR of a large suite takes seconds, so a few cases go ahead.
            waves = [cases[:_FIRST_WAVE], cases[_FIRST_WAVE:]] if len(cases) > _MANY_CASES else [cases]
            for wave in waves:
                with closing(builder.build_in_parts(wave, Path(name, "together"), SILENT, hint)) as parts:
                    for part in parts:
                        modules = {entry.id: entry.module for entry in part.manifest.entries}
                        for result in run_bundle(part, part.manifest.entries, pool, progress, target):
                            if result.failed_to_load and not self.settings.alone:
                                unloaded[modules[result.id]].append(result)
                            else:
                                yield result
            for module, results in unloaded.items():
                forget_module(self.settings.cache, module)
                yield from self._apart(results, pool, Path(name, "apart"))

    def _apart(self, results: list[CaseResult], pool: Pool | None, folder: Path) -> list[CaseResult]:
        """One function can keep its whole module from loading, and must cost only its own cases."""
        cases = [load_case(result.axes) for result in results]
        bundle = self.with_settings(alone=True).builder.build(cases, folder)
        again = list(run_bundle(bundle, bundle.manifest.entries, pool, SILENT, Target()))
        if any(result.failed_to_load or result.observed == "error" for result in again):
            return again
        return [structs.replace(result, message=f"only in a batch: {result.message}") for result in results]
