"""The pipeline: cases to a bundle, the bundle to observations, observations to results."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec import structs

from matgate.bundles.build import build_bundle, files_named_by, fingerprint, fit_to_cpu
from matgate.bundles.cache import forget_module
from matgate.bundles.manifest import GENERATOR_VERSION, Bundle, Entry, digest
from matgate.cases.case import Case
from matgate.cases.flags import digest_named_files
from matgate.cases.runner import Runner
from matgate.cases.selection import select_all
from matgate.execute.memory import bytes_available, why_too_large
from matgate.execute.pool import Pool, observation
from matgate.host import cpu_identity, describe_host
from matgate.packages.toolchain import Toolchain
from matgate.settings import SILENT, Progress, Settings
from matgate.verdicts.expectations import Expectations
from matgate.verdicts.recorder import Recorder
from matgate.verdicts.results import CaseResult, Options, Results, Selection


def _failed_to_load(result: CaseResult) -> bool:
    return result.stage == "run" and bool(re.search(r"(?i)creating (vm|run) context", result.message))


@dataclass
class Target:
    """What the cases were compiled for and ran on. It is known by the time that the first one has run."""

    device: str | None = None
    cpu_features: list[str] | None = None


@dataclass(frozen=True)
class Run:
    """One toolchain on one runner. With a `bundle` as its source it compiles nothing."""

    source: Runner | Bundle
    toolchain: Toolchain
    settings: Settings
    expectations: Expectations = field(default_factory=lambda: Expectations([], ""))

    @cached_property
    def runner(self) -> Runner:
        """Only of a run that compiles."""
        assert isinstance(self.source, Runner) and self.toolchain.compiler
        return fit_to_cpu(self.source, self.toolchain.compiler, self.settings)

    def check(self, cases: list[Case], progress: Progress = SILENT) -> list[CaseResult]:
        """In the order of `cases`."""
        with self.observe(cases, progress) as (_, results):
            by_id = {result.id: result for result in results}
        return [by_id[case.id] for case in cases]

    @contextmanager
    def observe(
        self, cases: list[Case], progress: Progress = SILENT
    ) -> Iterator[tuple[Target, Iterator[CaseResult]]]:
        """The target, and judged results as they come. A missing device is found before any compiling."""
        driver = self.source.manifest.driver if isinstance(self.source, Bundle) else self.source.driver
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="matgate-")))
            pool = None
            if not self.settings.compile_only:
                assert self.toolchain.runtime
                pool = stack.enter_context(Pool(self.toolchain.runtime, driver, self.settings, len(cases)))
            target = Target()
            observed = self._observations(cases, pool, folder, progress, target)
            yield target, (self.expectations.judge(result, target.cpu_features) for result in observed)

    def opening(
        self, cases: list[Case], selection: Selection, *, expectations: bool = False, strict: bool = False
    ) -> Results:
        """The results before any case has finished."""
        settings, source, compiler = self.settings, self.source, self.toolchain.compiler
        if isinstance(source, Bundle):
            manifest = source.manifest
            label, flags, shared = manifest.runner, manifest.flags, manifest.fingerprint
            built: list[object] = [manifest.needs, manifest.named_files]
        else:
            assert compiler
            label, flags, shared = source.label, settings.flags, fingerprint(compiler, source, settings.flags)
            built = [compiler.fingerprint, files_named_by(cases)]
        runtime = self.toolchain.runtime
        running = [runtime and runtime.content, digest_named_files(settings.run_flags), cpu_identity()]
        return Results(
            runner=label,
            complete=False,
            iree=self.toolchain.info,
            host=describe_host(),
            device=None,
            selection=selection,
            options=Options(
                flags=flags,
                run_flags=settings.run_flags,
                device=settings.device,
                repeat=settings.repeat,
                compile_only=settings.compile_only,
                expectations=expectations,
                strict=strict,
            ),
            fingerprint=shared,
            setup=digest(repr([GENERATOR_VERSION, built, running]).encode()),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=0.0,
            cases=[],
        )

    def record(
        self,
        cases: list[Case],
        out: Path,
        opening: Results | None = None,
        progress: Progress = SILENT,
        exit_first: bool = False,
    ) -> Results:
        """Checks the cases that `opening` does not hold yet, and writes the reports however that ends."""
        opening = opening or self.opening(cases, select_all(cases))
        done = {result.id for result in opening.cases}
        recorder = Recorder(out, opening, [case.id for case in cases])
        try:
            with self.observe([case for case in cases if case.id not in done], progress) as (target, results):
                described = Target()
                for result in results:
                    if target != described:
                        described = replace(target)
                        recorder.describe_target(target.device, target.cpu_features or [])
                    recorder.add(result)
                    if exit_first and opening.is_unexpected(result):
                        break
        finally:
            recorded = recorder.close()
        return recorded

    def _observations(
        self, cases: list[Case], pool: Pool | None, folder: Path, progress: Progress, target: Target
    ) -> Iterator[CaseResult]:
        available = bytes_available()
        refused = {case: problem for case in cases if pool and (problem := why_too_large(case, available))}
        for case, problem in refused.items():
            yield observation(Entry(case=case, observed="error", message=problem))
        wanted = [case for case in cases if case not in refused]

        bundle = self.source
        if not isinstance(bundle, Bundle):
            hint = self.expectations.may_fail_to_compile
            bundle = build_bundle(
                wanted,
                self.runner,
                self.toolchain,
                self.settings,
                folder,
                progress=progress,
                likely_to_fail=hint,
            )
        by_case = {entry.case: entry for entry in bundle.manifest.entries}
        entries = [by_case[case] for case in wanted]
        target.cpu_features = bundle.manifest.cpu_features
        if not pool:
            yield from map(observation, entries)
            return
        progress.begin("running", len(entries))
        can_split = bundle is not self.source and not self.settings.alone
        unloaded = defaultdict(list)
        for result in pool.run(bundle, entries):
            progress.advance()
            target.device = pool.device_name
            if can_split and _failed_to_load(result):
                unloaded[by_case[result.axes].module].append(result)
            else:
                yield result
        for module, results in unloaded.items():
            forget_module(self.settings.cache, module)
            yield from self._apart(results, pool, folder / "apart")

    def _apart(self, results: list[CaseResult], pool: Pool, folder: Path) -> list[CaseResult]:
        """One function can keep its whole module from loading, and must cost only its own cases."""
        alone = replace(self, settings=replace(self.settings, alone=True))
        again = list(alone._observations([result.axes for result in results], pool, folder, SILENT, Target()))
        if any(_failed_to_load(result) or result.observed == "error" for result in again):
            return again
        return [structs.replace(result, message=f"only in a batch: {result.message}") for result in results]
