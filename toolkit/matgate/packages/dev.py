"""Dev packages: the wheels that IREE's own CI builds for each commit and keeps as an artifact."""

import shutil
import tempfile
import zipfile
import zlib
from functools import cache as once
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from matgate.errors import NoVerdict
from matgate.packages import installer, sites, wheels
from matgate.packages.messages import PackageMissing
from matgate.packages.sites import Component, Components
from matgate.packages.toolchain import Found
from matgate.streams import tell

if TYPE_CHECKING:
    from matgate.packages.github import Artifact, WorkflowRun


def find(which: str, parts: Components, cache: Path) -> Found:
    """`which` is a commit, perhaps abbreviated, or empty for the newest on main that has wheels."""

    @once
    def located() -> "tuple[WorkflowRun, Artifact]":
        from matgate.packages import dev_runs  # Brings in requests, which a cached commit does not need.

        return dev_runs.of_commit(which) if which else dev_runs.newest()

    cached = which and installer.cached_name(cache, f"dev-{which}*", parts)
    commit = cached.removeprefix("dev-") if cached else located()[0].head_sha

    with tempfile.TemporaryDirectory(prefix="matgate-dev-") as scratch:
        archive = Path(scratch, "artifact.zip")

        def install(part: Component, site: Path) -> None:
            if not archive.exists():  # One archive has both wheels.
                from matgate.packages import github

                tell(f"downloading the dev packages of {commit}")
                github.download(located()[1], archive)
            installer.install_wheel(_extract(archive, part, f"the artifact of {commit}"), site)

        homes = installer.obtain(cache, f"dev-{commit}", parts, install)
    return sites.found_in(homes, pin=f"dev:{commit}", development=True)


def _extract(archive: Path, part: Component, what: str) -> Path:
    try:
        with zipfile.ZipFile(archive) as contents:
            members = {}
            for member in contents.namelist():
                path = PurePosixPath(member.replace("\\", "/"))
                if path.is_absolute() or ".." in path.parts:
                    raise NoVerdict(f"{what} has an entry that points outside its folder: {member!r}")
                members[path.name] = member
            offered = wheels.iree_wheels(members)
            if not any(wheel.part is part for wheel in offered):
                raise PackageMissing(f"{what} has no {part.package} wheel")
            wheel = archive.with_name(wheels.choose_wheel(offered, part, what).name)
            with contents.open(members[wheel.name]) as source, wheel.open("wb") as target:
                shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise NoVerdict(f"{what} is damaged: {error}") from error
    return wheel
