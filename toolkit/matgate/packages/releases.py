"""Stable releases, from the user's package index."""

from functools import partial
from pathlib import Path

from packaging.version import Version

from matgate.packages import installer, sites
from matgate.packages.messages import PackageMissing
from matgate.packages.sites import Component, Components
from matgate.packages.specs import OLDEST_RELEASE
from matgate.packages.toolchain import Found
from matgate.streams import tell


def find(which: str, parts: Components, cache: Path) -> Found:
    """`which` is X.Y.Z, or X.Y for its newest patch, or empty for the newest release."""
    version = which
    if which.count(".") < 2:
        wanted = f"=={which}.*" if which else f">={OLDEST_RELEASE}"
        version = installer.newest_version(Component.COMPILER.package + wanted)
    found = sites.found_in(installer.obtain(cache, version, parts, partial(_install, version)), pin=version)
    if found.runtime and not found.runtime.bindings:
        tell(f"IREE {version} has no bindings for this Python, so cases run through iree-run-module")
    return found


def list_releases(oldest: str = str(OLDEST_RELEASE), newest: str | None = None) -> list[str]:
    """The compiler's releases that can be installed here, oldest first, both ends included."""
    # uv cannot list versions. Stepping down through its answers keeps to the user's index settings.
    versions: list[str] = []
    below = f",<={newest}" if newest else ""
    while True:
        try:
            version = installer.newest_version(f"{Component.COMPILER.package}>={oldest}{below}")
        except PackageMissing:
            return versions
        if version in versions:  # uv's settings override every requirement with this version.
            return versions
        versions.insert(0, version)
        below = f",<{version}"


def _install(version: str, part: Component, site: Path) -> None:
    tell(f"installing {part.package} {version}")
    try:
        installer.install_release(f"{part.package}=={version}", part, site)
    except PackageMissing:
        # A patch release may be of one part alone, as 3.7.1 was. It goes with the other's patch before it.
        release = Version(version)
        other = Component.RUNTIME if part is Component.COMPILER else Component.COMPILER
        if release.micro == 0 or not _exists(f"{other.package}=={version}"):
            raise
        installer.install_release(f"{part.package}>={release.major}.{release.minor},<{version}", part, site)


def _exists(requirement: str) -> bool:
    try:
        installer.newest_version(requirement)
    except PackageMissing:
        return False
    return True
