"""Whether this machine can test IREE, and what to do where it cannot."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from matgate.bundles.recipe import CANARY
from matgate.cases.runner import Runner
from matgate.errors import MatgateError, NoVerdict
from matgate.execute.messages import Opened, OpenRequest
from matgate.execute.worker import Worker
from matgate.packages.toolchain import Runtime, Toolchain
from matgate.pipeline.compiling import CompilingRun
from matgate.processes import Children
from matgate.settings import Settings

_LITTLE_SPACE = 10**9  # One IREE takes about half of this.
_NO_DEVICE = "Without the device, use --compile-only, or `matgate build` here and `run --bundle` where it is"
_DRIVER_ADVICE = {
    "cuda": "It needs an NVIDIA GPU and its driver: see whether nvidia-smi lists it. ",
    "hip": "It needs an AMD GPU, ROCm and access to /dev/kfd: see whether rocminfo lists it. ",
}


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    found: str
    advice: str = ""  # Only where something is wrong.
    needed: bool = True  # Whether that stands in the way of what the user asked about.


def examine(
    resolve: Callable[[], Toolchain], runners: list[Runner], needed: list[str], settings: Settings
) -> Iterator[Diagnosis]:
    free = shutil.disk_usage(settings.cache).free
    advice = "Run `matgate cache prune --all`, or set MATGATE_CACHE" if free < _LITTLE_SPACE else ""
    yield Diagnosis("cache", f"{settings.cache}, with {free / 10**9:.1f} GB free", advice, needed=False)
    try:
        toolchain = resolve()
    except NoVerdict as error:
        yield Diagnosis(
            "IREE", str(error), "Install iree-base-compiler and iree-base-runtime, or choose with --iree"
        )
        return
    assert toolchain.compiler
    yield Diagnosis("compiler", f"{toolchain.info.compiler}, {toolchain.compiler.executable}")
    if toolchain.runtime:
        yield from _examine_runtime(toolchain.runtime)
    for runner in runners:
        for check in _examine_runner(CompilingRun(toolchain, settings, runner=runner)):
            yield replace(check, needed=runner.label in needed)


def _examine_runtime(runtime: Runtime) -> Iterator[Diagnosis]:
    yield Diagnosis("runtime", f"{runtime.version}, {runtime.bindings or runtime.run_module}")
    for name, path, use in (
        ("Python bindings", runtime.bindings, "`check: inputs`, and to run cases quickly"),
        ("iree-run-module", runtime.run_module, "`matgate repro`"),
        ("iree-benchmark-module", runtime.benchmark_module, "`matgate bench` and `matgate gate`"),
    ):
        if not path:
            yield Diagnosis("runtime", f"it has no {name}", f"Build that for {use}", needed=False)


def _examine_runner(run: CompilingRun) -> Iterator[Diagnosis]:
    runner, settings = run.runner, run.settings
    label = runner.label
    if problem := _try_matmul(run.with_settings(compile_only=True, fresh=True)):
        advice = "Use an IREE that was built with this target, or correct the flags in the runner's file"
        yield Diagnosis(label, f"a tiny matmul does not compile: {problem}", advice)
        return
    if not run.toolchain.runtime:
        yield Diagnosis(label, "a tiny matmul compiles")
        return
    with Children() as children:
        worker = Worker(
            children, OpenRequest(run.toolchain.runtime, settings.device or runner.driver, settings.run_flags)
        )
        opened = worker.ready()
        worker.stop()
    if not isinstance(opened, Opened):
        advice = _DRIVER_ADVICE.get(runner.driver, "") + _NO_DEVICE
        yield Diagnosis(label, f"it compiles, but no device opens: {_first_line(opened.message)}", advice)
        return
    devices = {settings.device: settings.device} if settings.device else opened.devices
    problems = {uri: _try_matmul(run.with_settings(device=uri)) for uri in devices or [runner.driver]}
    for uri, problem in problems.items():
        device = f"{uri} ({devices[uri]})" if devices.get(uri, uri) != uri else uri
        if problem:
            advice = (
                "See whether this device is of the runner's kind. Choose another with --runner or --device"
            )
            yield Diagnosis(label, f"a tiny matmul fails on {device}: {problem}", advice)
        else:
            yield Diagnosis(label, f"a tiny matmul is right on {device}")


def _try_matmul(run: CompilingRun) -> str | None:
    try:
        (result,) = run.check([CANARY])
    except MatgateError as error:
        return _first_line(str(error))
    wanted = "compiled" if run.settings.compile_only else "pass"
    return None if result.observed == wanted else _first_line(result.message) or result.observed


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0][:300]
