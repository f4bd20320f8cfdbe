"""From cases to a bundle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from matgate.bundles.batching import compile_batch, make_batches
from matgate.bundles.cache import CompileCache
from matgate.bundles.compiler import Attempt, compile_jobs
from matgate.bundles.manifest import (
    MANIFEST_FILE,
    MODULES_FOLDER,
    SUITES_FOLDER,
    Bundle,
    Entry,
    Manifest,
    digest,
)
from matgate.bundles.plan import Job, Plan, plan_canary
from matgate.cases.case import Case
from matgate.cases.flags import flag_name
from matgate.cases.folder import SHAPES_FILE, SuitesFolder
from matgate.cases.runner import Runner
from matgate.cases.selection import select_all
from matgate.errors import UsageError
from matgate.files import write_atomically, write_json
from matgate.host import features_needed_by
from matgate.packages.toolchain import Compiler, Toolchain
from matgate.processes import Children
from matgate.settings import SILENT, Progress, Settings
from matgate.verdicts.results import Selection


def build_bundle(
    cases: list[Case],
    runner: Runner,
    toolchain: Toolchain,
    settings: Settings,
    folder: Path,
    *,
    selection: Selection | None = None,
    progress: Progress = SILENT,
    likely_to_fail: Callable[[Case], bool] = lambda case: False,
) -> Bundle:
    """Functions that are `likely_to_fail` are compiled alone, which spares their batches."""
    compiler = toolchain.compiler
    assert compiler
    clear_bundle(folder)
    canary = plan_canary(runner, compiler.version, settings.flags)
    plans = [Plan(case, runner, compiler.version, settings.flags) for case in cases]
    wanted = [plan for plan in (canary, *plans) if not plan.skip_reason]
    # Functions of the same types share dispatches and microkernels, and tend to fail together.
    jobs = list(dict.fromkeys(plan.job for plan in sorted(wanted, key=lambda plan: plan.case.types)))
    alone = {plan.job for plan in wanted if settings.alone or plan is canary or likely_to_fail(plan.case)}

    names: dict[bytes | None, str] = {None: ""}
    attempts = {}
    for job, attempt in _attempts(jobs, alone, runner, compiler, settings, progress):
        attempts[job] = attempt
        if attempt.module and attempt.module not in names:
            names[attempt.module] = name = digest(attempt.module)
            write_atomically(folder / MODULES_FOLDER / f"{name}.vmfb", attempt.module)

    def entry(plan: Plan) -> Entry:
        if plan.skip_reason:
            return Entry(case=plan.case, observed="skip", message=plan.skip_reason)
        attempt = attempts[plan.job]
        return Entry(
            case=plan.case,
            observed=attempt.observed,
            stage=attempt.stage,
            message=attempt.message,
            compile_seconds=round(attempt.seconds, 4),
            function=plan.job.function.name,
            module=names[attempt.module],
            constants=digest(b"".join(plan.constants.values())) if plan.constants else "",
            allowance=plan.allowance,
            cpu_features=plan.variant.cpu_features,
        )

    manifest = Manifest(
        runner=runner.label,
        driver=runner.driver,
        iree=toolchain.info,
        fingerprint=fingerprint(compiler, runner),
        flags=settings.flags,
        selection=selection or select_all(cases),
        canary=entry(canary),
        needs={name: features_needed_by(module) for module, name in names.items() if module},
        entries=[entry(plan) for plan in plans],
    )
    write_json(folder / MANIFEST_FILE, manifest)  # Last, so that a bundle that has one is whole.
    return Bundle(folder.absolute(), manifest)


def fingerprint(compiler: Compiler, runner: Runner) -> str:
    """Changes when the compiler is rebuilt, or the runner's file is edited."""
    return digest(f"{compiler.fingerprint} {runner!r}".encode())


def carry_expectations(suites: SuitesFolder, label: str, folder: Path) -> None:
    """With the shape sets that they may name."""
    carried = SuitesFolder(folder / SUITES_FOLDER)
    for source in suites.expectations_path(label), suites.root / SHAPES_FILE:
        target = carried.root / source.relative_to(suites.root)
        target.unlink(missing_ok=True)
        if source.exists():
            write_atomically(target, source.read_bytes())


def clear_bundle(folder: Path) -> None:
    """Removes an earlier bundle's files, and nothing else."""
    (folder / MANIFEST_FILE).unlink(missing_ok=True)
    for module in folder.glob(f"{MODULES_FOLDER}/{'[0-9a-f]' * 32}.vmfb"):
        module.unlink()


def _attempts(
    jobs: list[Job],
    alone: set[Job],
    runner: Runner,
    compiler: Compiler,
    settings: Settings,
    progress: Progress,
) -> Iterator[tuple[Job, Attempt]]:
    cache = CompileCache(settings.cache, compiler.fingerprint, settings.alone)
    missing = []
    for job in jobs:
        if attempt := None if settings.fresh else cache.get(job):
            yield job, attempt
        else:
            missing.append(job)
    if not missing:
        return
    batches = make_batches(missing, settings.cores, alone)
    progress.begin("compiling", len(missing))
    # The children go first on leaving, which ends the threads that wait for them.
    with ThreadPoolExecutor(settings.cores) as pool, Children() as children:

        def compile_together(batch: list[Job]) -> Attempt:
            timeout = settings.compile_limit(runner) * (1 + (len(batch) - 1) / 24)
            attempt = compile_jobs(children, compiler, batch, timeout, threads=len(batches) < settings.cores)
            if attempt.flag_rejected and any(flag_name(flag) in attempt.message for flag in settings.flags):
                raise UsageError(attempt.message)
            return attempt

        for future in as_completed(pool.submit(compile_batch, batch, compile_together) for batch in batches):
            attempts = future.result()
            cache.put(attempts)
            progress.advance(len(attempts))
            yield from attempts.items()
