"""Installs one wheel into one cached folder, with uv."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from matgate import processes
from matgate.caches import store
from matgate.caches.folder import PACKAGES
from matgate.errors import NoVerdict
from matgate.packages import sites
from matgate.packages.messages import PackageMissing, without_credentials
from matgate.packages.sites import Component, Components

PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor} on {sysconfig.get_platform()}"
_LAST_PYTHON_OF_OLD_RELEASES = (3, 13)  # Since IREE 3.11, one wheel suits every later Python.
# uv also finds "no solution" when it could not ask the index or read a wheel. That is no missing package.
_OUT_OF_REACH = re.compile(
    r"network was disabled|could not be queried|\b40[13] |in the cache|invalid|lookups"
)


def site_for(cache: Path, name: str, part: Component) -> Path:
    """Where a wheel is installed. Several Pythons and kinds of machine may share a cache."""
    return cache.absolute() / PACKAGES / f"{name}+{part}-{sysconfig.get_config_var('SOABI')}"


def cached_name(cache: Path, pattern: str, parts: Components) -> str | None:
    """The one name given to `site_for` that matches a glob pattern, if all the parts are ready under it."""
    names = {path.name.rpartition("+")[0] for path in (cache / PACKAGES).glob(f"{pattern}+*")}
    if len(names) != 1:
        return None
    name = names.pop()
    return name if all(store.is_ready(site_for(cache, name, part)) for part in parts) else None


def obtain(
    cache: Path, name: str, parts: Components, install: Callable[[Component, Path], None]
) -> dict[Component, Path]:
    """The site of each part. `install` fills those that are not in the cache."""
    return {part: store.obtain(site_for(cache, name, part), partial(install, part)) for part in parts}


def install_release(requirement: str, part: Component, site: Path) -> None:
    from packaging.requirements import Requirement

    # Copies, because damage to a hard link would reach uv's cache and every environment made from it.
    _uv("install", "--target", site, "--link-mode=copy", requirement)
    if not _is_whole(site, part):
        shutil.rmtree(site)
        _uv("install", "--target", site, "--no-cache", requirement)
    # An override in the user's uv settings beats the requirement.
    version, _ = sites.release_in(site, part)
    if version not in Requirement(requirement).specifier:
        raise NoVerdict(f"asked uv for {requirement} and got {version}. Do uv's settings override it?")


def install_foreign(requirement: str, architecture: str, site: Path) -> None:
    platform = f"--python-platform={architecture}-manylinux_2_28"
    _uv("install", "--target", site, "--link-mode=copy", platform, requirement)


def install_wheel(wheel: Path, site: Path) -> None:
    # Without uv's cache, which would keep every nightly beyond the reach of matgate's size limit.
    _uv("install", "--target", site, "--no-cache", "--no-config", "--no-index", wheel)


def newest_version(requirement: str) -> str:
    """Asks the index, and downloads no wheel."""
    answer = _uv("compile", "-", "--no-header", "--no-annotate", stdin=requirement)
    match = re.search(r"^iree-base-\w+==(\S+)", answer, re.MULTILINE)
    if not match:
        raise NoVerdict(f"uv named no version for {requirement}")
    return match[1]


def _is_whole(site: Path, part: Component) -> bool:
    metadata = sites.dist_info(site, part)
    return metadata is not None and all(
        (site / name).is_file() and (site / name).stat().st_size == int(size)
        for name, _, size in sites.recorded_files(metadata)
    )


def _uv(action: str, *arguments: str | Path, stdin: str = "") -> str:
    """Runs `uv pip`. If a release has no wheel for this Python, it takes an older one's, for its tools."""
    try:
        return _run_uv(action, *arguments, stdin=stdin)
    except PackageMissing:
        if sys.version_info[:2] > _LAST_PYTHON_OF_OLD_RELEASES:
            older = "--python-version={}.{}".format(*_LAST_PYTHON_OF_OLD_RELEASES)
            with suppress(PackageMissing):
                return _run_uv(action, older, *arguments, stdin=stdin)
        raise


def _run_uv(action: str, *arguments: str | Path, stdin: str) -> str:
    from uv import find_uv_bin

    from matgate.packages.index_settings import uv_environment

    command: list[str | Path] = [find_uv_bin(), "pip", action, *arguments, "--python", sys.executable]
    command += ["--no-deps", "--only-binary=:all:", "--prerelease=disallow", "--color=never"]
    environment = uv_environment()
    finished = processes.run(command, stdin=stdin, env=environment)
    if finished.returncode and "initialize cache" in finished.stderr:  # A read-only home.
        finished = processes.run([*command, "--no-cache"], stdin=stdin, env=environment)
    if finished.returncode == 0:
        return finished.stdout

    wanted = stdin or arguments[-1]
    complaint = without_credentials(re.sub(r"\AUsing .*\n", "", finished.stderr)).strip()
    flowed = " ".join(complaint.split())
    if "No solution found" in flowed and not _OUT_OF_REACH.search(flowed):
        raise PackageMissing(f"the package index has no {wanted} for {PYTHON}. uv says:\n{complaint}")
    raise NoVerdict(f"cannot get {wanted}. uv says:\n{complaint}")
