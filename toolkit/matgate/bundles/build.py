"""From cases to a bundle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from matgate.bundles.batching import compile_batch, make_batches
from matgate.bundles.cache import CompileCache
from matgate.bundles.compiler import Attempt, compile_jobs
from matgate.bundles.manifest import (
    MANIFEST_FILE,
    MODULES_FOLDER,
    Bundle,
    Entry,
    Manifest,
    digest,
    module_path,
)
from matgate.bundles.plan import Job, Plan, plan_canary
from matgate.cases.case import Case
from matgate.cases.flags import digest_named_files, flag_name
from matgate.cases.folder import SHAPES_FILE, SuitesFolder
from matgate.cases.runner import Runner
from matgate.cases.selection import select_all
from matgate.errors import UsageError
from matgate.files import discard, require_free, write, write_json
from matgate.host import features_needed_by, masked_features, target_features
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
    carried: dict[str, bytes] | None = None,
) -> Bundle:
    """Functions that are `likely_to_fail` are compiled alone, which spares their batches."""
    compiler = toolchain.compiler
    assert compiler
    require_free(folder / MANIFEST_FILE)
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
            write(module_path(folder, name), attempt.module)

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
        fingerprint=fingerprint(compiler, runner, settings.flags),
        flags=settings.flags,
        selection=selection or select_all(cases),
        canary=entry(canary),
        cpu_features=target_features(attempts[canary.job].module or b""),
        named_files=files_named_by(cases),
        carried=carried or {},
        needs={name: features_needed_by(module) for module, name in names.items() if module},
        entries=[entry(plan) for plan in plans],
    )
    # Until this moment an earlier bundle in the folder is whole, and from it on the new one is.
    write_json(folder / MANIFEST_FILE, manifest)
    wanted_files = {module_path(folder, name) for name in names.values()}
    for path in set(folder.glob(f"{MODULES_FOLDER}/*")) - wanted_files:
        discard(path)
    return Bundle(folder.absolute(), manifest)


def fit_to_cpu(runner: Runner, compiler: Compiler, settings: Settings) -> Runner:
    """IREE plans for features that a virtual machine masks, and then fails on the plainest matmuls.

    There, the CPU is named by the features that it really has.
    """
    if not runner.driver.startswith("local"):
        return runner
    job = plan_canary(runner, compiler.version, ()).job
    [(_, attempt)] = _attempts([job], {job}, runner, compiler, replace(settings, fresh=False), SILENT)
    module = attempt.module or b""
    if not masked_features(module):
        return runner
    _, *features = target_features(module)
    listed = ",".join(f"+{name}" for name in features)
    stand_in = "--iree-llvmcpu-target-cpu=generic", f"--iree-llvmcpu-target-cpu-features={listed}"
    return replace(runner, cpu_stand_in=stand_in)


def fingerprint(compiler: Compiler, runner: Runner, flags: tuple[str, ...]) -> str:
    """Changes with the runner's file, and with the files that its flags or the user's name."""
    layers = [runner.flags, *(variant.flags for variant in runner.variants.values())]
    own = [flag for layer in layers for flag in layer.at(compiler.version)]
    named_files = digest_named_files(dict.fromkeys([*own, *flags]))
    return digest(f"{replace(runner, cpu_stand_in=())!r} {named_files}".encode())


def files_named_by(cases: list[Case]) -> list[str]:
    return digest_named_files(dict.fromkeys(flag for case in cases for flag in case.flags))


def expectations_to_carry(suites: SuitesFolder, label: str) -> dict[str, bytes]:
    """With the shape sets that they may name."""
    paths = [suites.expectations_path(label), suites.root / SHAPES_FILE]
    return {str(path.relative_to(suites.root)): path.read_bytes() for path in paths if path.exists()}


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
