"""Choosing IREE's wheels by their file names, and a folder of wheels as a package."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from packaging.tags import Tag, sys_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from matgate.caches import store
from matgate.errors import NoVerdict, UsageError
from matgate.packages import installer, sites
from matgate.packages.sites import Component, Components
from matgate.packages.toolchain import Found


@dataclass(frozen=True)
class Wheel:
    name: str
    part: Component
    version: Version
    fits: bool  # This Python can load it.


def iree_wheels(names: Iterable[str]) -> list[Wheel]:
    """Leaves out every file that is not a wheel of the compiler or of the runtime."""
    parts = {part.package: part for part in Component}
    wheels = []
    for name in names:
        try:
            package, version, _, tags = parse_wheel_filename(name)
        except (InvalidWheelFilename, InvalidVersion):
            continue
        if package in parts:
            wheels.append(Wheel(name, parts[package], version, fits=not tags.isdisjoint(_supported_tags())))
    return wheels


def choose_wheel(wheels: list[Wheel], part: Component, where: str) -> Wheel:
    offered = sorted((wheel for wheel in wheels if wheel.part is part), key=lambda wheel: wheel.name)
    fitting = [wheel for wheel in offered if wheel.fits]
    if not offered:
        hint = ". Add one, or choose another runtime with --runtime" if part is Component.RUNTIME else ""
        raise NoVerdict(f"{where} has no {part.package} wheel{hint}")
    if not fitting:
        names = ", ".join(wheel.name for wheel in offered)
        raise NoVerdict(f"{where} has no {part.package} wheel for {installer.PYTHON}, only {names}")
    if len({wheel.version for wheel in fitting}) > 1:
        raise UsageError(f"{where} has several versions: {', '.join(wheel.name for wheel in fitting)}")
    return fitting[0]


def find(folder: Path, parts: Components, cache: Path) -> Found:
    wheels = iree_wheels(path.name for path in folder.glob("*.whl"))
    if not wheels:
        raise UsageError(f"{folder} is no IREE build folder, and holds none of IREE's wheels")
    chosen = [choose_wheel(wheels, part, str(folder)) for part in parts]
    homes = {wheel.part: _install(folder, wheel, cache) for wheel in chosen}
    releases = [sites.release_in(site, part) for part, site in homes.items()]
    if len(releases) == 2 and not sites.belong_together(*releases):
        raise NoVerdict(
            f"{chosen[0].name} and {chosen[1].name} do not belong together. "
            f"To pair them on purpose, add --runtime {folder}"
        )
    return sites.found_in(homes, pin=str(folder))


def _install(folder: Path, wheel: Wheel, cache: Path) -> Path:
    import zipfile

    path = folder / wheel.name
    try:
        # A rebuilt wheel keeps its name. The checksums in its table of contents tell it apart.
        with zipfile.ZipFile(path) as archive:
            contents = [(member.filename, member.CRC, member.file_size) for member in archive.infolist()]
    except zipfile.BadZipFile as error:
        raise NoVerdict(f"{path} is damaged: {error}") from error
    name = f"local-{wheel.version}-{sites.fingerprint_of(contents)[:16]}"
    return store.obtain(installer.site_for(cache, name, wheel.part), partial(installer.install_wheel, path))


@cache
def _supported_tags() -> frozenset[Tag]:
    return frozenset(sys_tags())
