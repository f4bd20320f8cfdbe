"""IREE's runtime for another architecture, to run under an emulator."""

import shutil
from functools import partial
from pathlib import Path

from matgate.caches import store
from matgate.errors import NoVerdict
from matgate.packages import installer, sites
from matgate.packages.sites import Component
from matgate.packages.specs import RELEASE
from matgate.packages.toolchain import Runtime
from matgate.records.iree import IreeInfo
from matgate.streams import tell


def foreign_runtime(iree: IreeInfo, architecture: str, cache: Path) -> Runtime:
    """The same version as the one that is tested: from its folder of wheels, or else from the index."""
    version = iree.runtime or iree.compiler
    folder = Path(iree.runtime_pin or "")
    wheels = (
        sorted(folder.glob(f"iree_base_runtime-{version}-*linux*_{architecture}.whl"))
        if folder.is_absolute()
        else []
    )
    if wheels:
        name = f"local-{version}-{sites.content_of(wheels[:1])[:16]}-{architecture}"
        install = partial(_unpack, wheels[0])
    elif RELEASE.fullmatch(version) and not iree.runtime_build:
        name = f"{version}-{architecture}"
        install = partial(_download, version, architecture)
    else:
        raise NoVerdict(
            f"there is no runtime {version} for {architecture}. Put its wheel into a folder with the one"
            " for this machine, and give that as --runtime"
        )
    site = store.obtain(installer.site_for(cache, name, Component.RUNTIME), install)
    tool = sites.find_tool("iree-run-module", site / sites.RUNTIME_TOOLS)
    return Runtime(
        version=version, commit=None, content=name, bindings=None, run_module=tool, benchmark_module=None
    )


def _download(version: str, architecture: str, site: Path) -> None:
    tell(f"installing {Component.RUNTIME.package} {version} for {architecture}")
    installer.install_foreign(f"{Component.RUNTIME.package}=={version}", architecture, site)


def _unpack(wheel: Path, site: Path) -> None:
    """Only its tools are used, so it may be for any Python."""
    shutil.unpack_archive(wheel, site, "zip")
    for tool in (site / sites.RUNTIME_TOOLS).glob("iree-*"):
        tool.chmod(0o755)
