"""From `--iree` and `--runtime` to a toolchain."""

from pathlib import Path

from msgspec.structs import replace

from matgate.errors import NoVerdict
from matgate.packages import builds, installed, sites
from matgate.packages.sites import Component, Components
from matgate.packages.specs import Spec, parse_spec
from matgate.packages.toolchain import Found, Runtime, Toolchain
from matgate.records.iree import UNKNOWN, IreeInfo
from matgate.requests import IreeRequest
from matgate.settings import Settings

_CHOOSE = "Choose a runtime with --runtime"


def resolve(
    spec: str, cache: Path, *, runtime_spec: str | None = None, compiler: bool = True, runtime: bool = True
) -> Toolchain:
    """Finds the parts that are asked for, and installs those that are not yet in the cache."""
    # Both are parsed first, so that a typing mistake does not wait for a download.
    main = parse_spec(spec)
    separate = None if runtime_spec is None else parse_spec(runtime_spec)
    wanted = {Component.COMPILER: compiler, Component.RUNTIME: runtime and not separate}
    found = _find(main, tuple(part for part in Component if wanted[part]), cache)
    info = IreeInfo(
        spec=spec,
        compiler=found.compiler.version if found.compiler else UNKNOWN,
        commit=found.compiler.commit if found.compiler else None,
        compiler_build=found.compiler.content if found.compiler and not found.is_published else None,
        development=found.development,
        runtime_spec=runtime_spec,
    )
    # Without `runtime` this installs nothing, but still pins "nightly" to tonight's for the bundle.
    paired = _find(separate, (Component.RUNTIME,) if runtime else (), cache) if separate else found
    return Toolchain(info=_with_runtime(info, paired), compiler=found.compiler, runtime=paired.runtime)


def resolve_request(iree: IreeRequest, settings: Settings, runtime: bool = True) -> Toolchain:
    """Without a runtime where nothing is run."""
    wants_runtime = runtime and not settings.compile_only
    return resolve(iree.spec, settings.cache, runtime_spec=iree.runtime_spec, runtime=wants_runtime)


def resolve_bundle_runtime(built_with: IreeInfo, cache: Path, runtime_spec: str | None) -> Toolchain:
    """The runtime for a bundle: the user's choice, or else the very one that the bundle names."""
    if runtime_spec is None:
        found, info = _named_runtime(built_with, cache), built_with
    else:
        found = _find(parse_spec(runtime_spec), (Component.RUNTIME,), cache)
        info = replace(built_with, runtime_spec=runtime_spec)
    return Toolchain(info=_with_runtime(info, found), compiler=None, runtime=found.runtime)


def _find(spec: Spec, parts: Components, cache: Path) -> Found:
    # Each channel is imported when it is used, which keeps `installed` quick.
    match spec.channel:
        case "installed":
            return installed.find(parts)
        case "release":
            from matgate.packages import releases

            return releases.find(spec.which, parts, cache)
        case "nightly":
            from matgate.packages import nightly

            return nightly.find(spec.which, parts, cache)
        case "dev":
            from matgate.packages import dev

            return dev.find(spec.which, parts, cache)
        case "folder" if builds.is_build(Path(spec.which)):
            return builds.find(Path(spec.which), parts)
        case _:
            from matgate.packages import wheels

            return wheels.find(Path(spec.which), parts, cache)


def _with_runtime(info: IreeInfo, found: Found) -> IreeInfo:
    info = replace(info, runtime_pin=found.pin)
    if not found.runtime:
        return info
    build = None if found.is_published else found.runtime.content
    return replace(
        info, runtime=found.runtime.version, runtime_commit=found.runtime.commit, runtime_build=build
    )


def _named_runtime(info: IreeInfo, cache: Path) -> Found:
    pin = info.runtime_pin
    is_folder = pin is not None and Path(pin).is_absolute()
    if not (is_folder and Path(str(pin)).is_dir()) and (found := _installed_if_named(info)):
        return found
    if pin is None:
        raise NoVerdict(f"the bundle was built with an IREE that is not published, nor installed. {_CHOOSE}")
    if is_folder and not Path(pin).is_dir():
        raise NoVerdict(f"the bundle's runtime was in {pin}, and that folder is not here. {_CHOOSE}")

    found = _find(parse_spec(pin), (Component.RUNTIME,), cache)
    if found.runtime and _has_changed(info, found.runtime):
        raise NoVerdict(
            f"{pin} now gives the runtime {found.runtime.version} (commit {found.runtime.commit}), "
            f"which is not the one that the bundle was built for. {_CHOOSE}"
        )
    return found


def _installed_if_named(info: IreeInfo) -> Found | None:
    try:
        found = installed.find((Component.RUNTIME,))
    except NoVerdict:
        return None
    assert found.runtime
    if info.runtime:
        named = (info.runtime, info.runtime_commit)
    elif info.runtime_spec:
        return found if info.runtime_spec == "installed" or found.pin == info.runtime_pin else None
    else:
        named = (info.compiler, info.commit)
    return found if named[0] != UNKNOWN and named == (found.runtime.version, found.runtime.commit) else None


def _has_changed(info: IreeInfo, runtime: Runtime) -> bool:
    """A folder can be rebuilt after the bundle was. Builds without a version cannot be told apart."""
    now = (runtime.version, runtime.commit)
    if UNKNOWN in (runtime.version, info.runtime or info.compiler):
        return False
    if info.runtime:
        return now != (info.runtime, info.runtime_commit)
    return not info.runtime_spec and not sites.belong_together((info.compiler, info.commit), now)
