"""The IREE that this Python would import: wheels, or a build tree on PYTHONPATH."""

import importlib.util
from pathlib import Path

from matgate.errors import NoVerdict
from matgate.packages import builds, sites
from matgate.packages.sites import Component, Components
from matgate.packages.specs import DEV_VERSION, NIGHTLY_VERSION, RELEASE
from matgate.packages.toolchain import Compiler, Found


def find(parts: Components) -> Found:
    homes = {part: _site(part) for part in parts}
    compiler = _compiler(homes[Component.COMPILER]) if Component.COMPILER in homes else None
    runtime = sites.site_runtime(homes[Component.RUNTIME]) if Component.RUNTIME in homes else None
    if runtime and not runtime.bindings:
        site = homes[Component.RUNTIME]
        raise NoVerdict(f"the IREE runtime in {site} has no native module for this Python")
    pins = {part: _pin(site, part) for part, site in homes.items()}
    from_source = [part for part, site in homes.items() if not sites.dist_info(site, part)]

    if compiler and runtime:
        pair = (compiler.version, compiler.commit), (runtime.version, runtime.commit)
        if from_source and not (compiler.commit and runtime.commit):
            together = len(from_source) == 2 and len({_build_folder(site) for site in homes.values()}) == 1
        else:
            together = sites.belong_together(*pair)
        if not together:
            raise NoVerdict(
                f"the installed compiler ({compiler.version}, in {homes[Component.COMPILER]}) and runtime "
                f"({runtime.version}, in {homes[Component.RUNTIME]}) do not belong together. Install "
                "a matching pair, choose one with --iree, or pair these on purpose with --runtime installed"
            )
    versions = [part.version for part in (compiler, runtime) if part]
    return Found(
        compiler=compiler,
        runtime=runtime,
        pin=pins.get(Component.RUNTIME, pins.get(Component.COMPILER)),
        development=bool(from_source) or sites.is_development(*versions),
    )


def _site(part: Component) -> Path:
    # `iree` is a namespace package, and the first folder that has a part wins. Links are not followed:
    # in a build tree they lead to the sources, where nothing is built.
    namespace = importlib.util.find_spec("iree")
    for folder in (namespace and namespace.submodule_search_locations) or ():
        if Path(folder, part, "__init__.py").is_file():
            return Path(folder).absolute().parent
    raise NoVerdict(f"{part.package} is not installed. Install it, or choose a package with --iree")


def _compiler(site: Path) -> Compiler:
    if sites.dist_info(site, Component.COMPILER):
        return sites.wheel_compiler(site)
    executable = sites.find_tool("iree-compile", site / sites.COMPILER_TOOLS, _build_folder(site) / "tools")
    if not executable:
        raise NoVerdict(f"the compiler in {site} has no iree-compile. Build it, or take it off PYTHONPATH")
    return builds.built_compiler(executable)


def _build_folder(site: Path) -> Path:
    return site.parents[2] if site.match(f"*/{builds.BINDINGS}") else site


def _pin(site: Path, part: Component) -> str | None:
    if not sites.dist_info(site, part):
        build = _build_folder(site)
        return str(build) if builds.is_build(build) else None
    version, _ = sites.release_in(site, part)
    published = any(form.fullmatch(version) for form in (RELEASE, NIGHTLY_VERSION, DEV_VERSION))
    return version if published else None
