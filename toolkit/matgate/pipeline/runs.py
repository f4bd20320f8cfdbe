"""The pipeline: cases to a bundle, the bundle to observations, observations to results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from matgate.cases.flags import digest_named_files
from matgate.execute.memory import bytes_available, why_too_large
from matgate.execute.pool import Pool, result_of
from matgate.expectations.judging import Expectations
from matgate.families.case import Case
from matgate.host import cpu_identity, describe_host
from matgate.packages.toolchain import Toolchain
from matgate.pipeline.recorder import Recorder
from matgate.records.manifest import GENERATOR_VERSION, BuiltCase, Bundle, Hardware, digest
from matgate.records.observation import errored
from matgate.records.results import CaseResult, Options, Results
from matgate.records.selection import Selection
from matgate.settings import SILENT, Progress, Settings


@dataclass
class Target:
    """What the cases were compiled for and ran on. It is known by the time that the first one has run."""

    device: str | None = None
    cpu_features: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a run needs to know of its compiled code."""

    runner: str
    driver: str
    hardware: Hardware
    flags: tuple[str, ...]
    launcher: tuple[str, ...]


@dataclass(frozen=True)
class Run(ABC):
    """One toolchain on one runner. Its two kinds differ only in where the compiled code comes from."""

    toolchain: Toolchain
    settings: Settings
    expectations: Expectations = field(default_factory=lambda: Expectations([], ""), kw_only=True)

    @property
    @abstractmethod
    def origin(self) -> Origin: ...

    @abstractmethod
    def _describe_code(self, cases: list[Case]) -> tuple[str, object]:
        """The fingerprint that shards must share, and what else changes when the code would."""

    @abstractmethod
    def _observations(
        self, cases: list[Case], pool: Pool | None, progress: Progress, target: Target
    ) -> Iterator[CaseResult]:
        """The pool's workers are started, and nobody has waited for them yet."""

    def check(self, cases: list[Case], progress: Progress = SILENT) -> list[CaseResult]:
        """In the order of `cases`."""
        with self.observe(cases, progress) as (_, results):
            by_id = {result.id: result for result in results}
        return [by_id[case.id] for case in cases]

    @contextmanager
    def observe(
        self, cases: list[Case], progress: Progress = SILENT
    ) -> Iterator[tuple[Target, Iterator[CaseResult]]]:
        """The target, and judged results as they come."""
        with ExitStack() as stack:
            pool = None
            if not self.settings.compile_only:
                origin = self.origin
                settings = replace(self.settings, launcher=self.settings.launcher or origin.launcher)
                pool = Pool(self.toolchain, origin.driver, origin.hardware, settings, len(cases))
                stack.enter_context(pool)
            target = Target()
            observed = stack.enter_context(closing(self._fitting(cases, pool, progress, target)))
            yield target, (self.expectations.judge(result, target.cpu_features) for result in observed)

    def opening(
        self, cases: list[Case], selection: Selection, *, expectations: bool = False, strict: bool = False
    ) -> Results:
        """The results before any case has finished."""
        settings, runtime = self.settings, self.toolchain.runtime
        fingerprint, code = self._describe_code(cases)
        running = [runtime and runtime.content, digest_named_files(settings.run_flags), cpu_identity()]
        return Results(
            runner=self.origin.runner,
            complete=False,
            iree=self.toolchain.info,
            host=describe_host(),
            device=None,
            selection=selection,
            options=Options(
                flags=self.origin.flags,
                run_flags=settings.run_flags,
                device=settings.device,
                launcher=settings.launcher,
                repeat=settings.repeat,
                compile_only=settings.compile_only,
                expectations=expectations,
                strict=strict,
            ),
            fingerprint=fingerprint,
            setup=digest(repr([GENERATOR_VERSION, code, running]).encode()),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=0.0,
            cases=[],
        )

    def record(
        self,
        cases: list[Case],
        out: Path,
        opening: Results,
        progress: Progress = SILENT,
        exit_first: bool = False,
        explained: Callable[[CaseResult], CaseResult] = lambda result: result,
    ) -> Results:
        """Checks the cases that `opening` does not hold yet, and writes the reports however that ends."""
        done = {result.id for result in opening.cases}
        remaining = [case for case in cases if case.id not in done]
        recorder = Recorder(out, opening, [case.id for case in cases])
        try:
            with self.observe(remaining, progress) as (target, results):
                described = Target()
                for result in results:
                    if target != described:
                        described = replace(target)
                        recorder.describe_target(target.device, target.cpu_features or [])
                    recorder.add(explained(result))
                    if opening.is_unexpected(result):
                        progress.found(f"{result.outcome}: {result.id}")
                        if exit_first:
                            break
        finally:
            recorded = recorder.close()
        return recorded

    def _fitting(
        self, cases: list[Case], pool: Pool | None, progress: Progress, target: Target
    ) -> Generator[CaseResult, None, None]:
        """A case that is too large for the memory is refused before anything is compiled for it."""
        available = bytes_available()
        wanted = []
        for case in cases:
            if pool and (problem := why_too_large(case, available)):
                yield result_of(BuiltCase(id=case.id, axes=case.stored, compiling=errored(problem)))
            else:
                wanted.append(case)
        yield from self._observations(wanted, pool, progress, target)


@dataclass(frozen=True)
class BundleRun(Run):
    """It compiles nothing."""

    bundle: Bundle = field(kw_only=True)

    @property
    def origin(self) -> Origin:
        manifest = self.bundle.manifest
        return Origin(
            runner=manifest.runner,
            driver=manifest.driver,
            hardware=manifest.hardware,
            flags=manifest.flags,
            launcher=manifest.launcher,
        )

    def _describe_code(self, cases: list[Case]) -> tuple[str, object]:
        manifest = self.bundle.manifest
        return manifest.fingerprint, [manifest.needs, manifest.named_files]

    def _observations(
        self, cases: list[Case], pool: Pool | None, progress: Progress, target: Target
    ) -> Iterator[CaseResult]:
        if pool:
            pool.crew.wait_for_devices()
        by_id = {entry.id: entry for entry in self.bundle.manifest.entries}
        progress.begin("running", len(cases))
        return run_bundle(self.bundle, [by_id[case.id] for case in cases], pool, progress, target)


def run_bundle(
    bundle: Bundle, entries: list[BuiltCase], pool: Pool | None, progress: Progress, target: Target
) -> Iterator[CaseResult]:
    target.cpu_features = bundle.manifest.cpu_features
    for result in pool.run(bundle, entries) if pool else map(result_of, entries):
        progress.advance()
        target.device = pool.crew.device_name if pool else None
        yield result
