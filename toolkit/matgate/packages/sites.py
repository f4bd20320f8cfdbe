"""Reads IREE out of a site: a folder on an import path, with `iree/` in it. Nothing is imported."""

import csv
import hashlib
import re
import zlib
from collections.abc import Iterable, Mapping
from enum import StrEnum
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from matgate.errors import NoVerdict
from matgate.packages.specs import DEV_VERSION, RELEASE
from matgate.packages.toolchain import Compiler, Found, Runtime
from matgate.records.iree import UNKNOWN
from matgate.versions import parse_version

COMPILER_TOOLS = "iree/compiler/_mlir_libs"
RUNTIME_TOOLS = "iree/_runtime_libs"


class Component(StrEnum):
    COMPILER = "compiler"
    RUNTIME = "runtime"

    @property
    def package(self) -> str:
        return f"iree-base-{self}"


Components = tuple[Component, ...]
Release = tuple[str, str | None]  # A version and a commit.


def dist_info(site: Path, part: Component) -> Path | None:
    """The wheel's metadata folder. A source build has none."""
    records = list(site.glob(f"iree_base_{part}-*.dist-info/RECORD"))
    if len(records) > 1:
        raise NoVerdict(f"{site} holds several versions of {part.package} on top of each other. Reinstall it")
    return records[0].parent if records else None


def recorded_files(metadata: Path) -> list[list[str]]:
    """The path, digest and size of each of IREE's files, as the wheel lists them."""
    rows = csv.reader((metadata / "RECORD").read_text(encoding="utf-8").splitlines())
    return sorted(row for row in rows if len(row) == 3 and row[0].startswith("iree/") and row[2])


def release_in(site: Path, part: Component) -> Release:
    generated = site / ("iree/compiler" if part is Component.COMPILER else RUNTIME_TOOLS) / "version.py"
    text = generated.read_text(errors="replace") if generated.is_file() else ""
    if metadata := dist_info(site, part):
        # A stable wheel is a renamed candidate, so only its metadata has the right version.
        version = metadata.name.removesuffix(".dist-info").partition("-")[2]
    else:
        match = re.search(r"^VERSION = ['\"](\d.*)['\"]", text, re.MULTILINE)
        version = match[1] if match else UNKNOWN
    commit = DEV_VERSION.fullmatch(version) or re.search(r"IREE['\"]: ['\"](?P<commit>[0-9a-f]{7,40})", text)
    return version, commit["commit"] if commit else None


def belong_together(first: Release, second: Release) -> bool:
    """Whether a compiler and a runtime are a pair. Only stable releases may differ, in their patch number."""
    (version, commit), (other_version, other_commit) = first, second
    if RELEASE.fullmatch(version) and RELEASE.fullmatch(other_version):
        return parse_version(version).release[:2] == parse_version(other_version).release[:2]
    if commit and other_commit:
        return commit.startswith(other_commit) or other_commit.startswith(commit)
    return version == other_version


def is_development(*versions: str) -> bool:
    return any(parse_version(version).is_devrelease for version in versions)


def has_bindings(site: Path, part: Component = Component.RUNTIME) -> bool:
    """Whether a part's native module is there, and was built for this Python."""
    module = f"{COMPILER_TOOLS}/_mlir" if part is Component.COMPILER else f"{RUNTIME_TOOLS}/_runtime"
    return any((site / f"{module}{suffix}").is_file() for suffix in EXTENSION_SUFFIXES)


def find_tool(name: str, *folders: Path) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def wheel_compiler(site: Path) -> Compiler:
    executable = find_tool("iree-compile", site / COMPILER_TOOLS)
    metadata = dist_info(site, Component.COMPILER)
    if not executable or not metadata:
        raise NoVerdict(f"the {Component.COMPILER.package} in {site} has no iree-compile")
    version, commit = release_in(site, Component.COMPILER)
    content = _wheel_content(metadata, COMPILER_TOOLS, "libIREECompiler*")
    return Compiler(
        executable=executable, version=version, commit=commit, fingerprint=content, content=content
    )


def _wheel_content(metadata: Path, native_folder: str, libraries: str) -> str:
    """The wheel has already hashed its 330 MB. Sizes on disk catch a library that was copied over it."""
    native = [row for row in recorded_files(metadata) if row[0].startswith(native_folder)]
    sizes = [path.stat().st_size for path in sorted((metadata.parent / native_folder).glob(libraries))]
    return fingerprint_of(metadata.name, native, sizes)


def content_of(files: Iterable[Path]) -> str:
    """A checksum only has to tell builds apart, and is several times quicker than a hash."""
    checksums = []
    for path in files:
        checksum = 0
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                checksum = zlib.crc32(chunk, checksum)
        checksums.append((path.stat().st_size, checksum))
    return fingerprint_of(sorted(checksums))


def native_runtime_files(site: Path) -> list[Path]:
    return sorted(path for path in (site / RUNTIME_TOOLS).glob("*") if path.is_file())


def site_runtime(site: Path) -> Runtime:
    version, commit = release_in(site, Component.RUNTIME)
    if metadata := dist_info(site, Component.RUNTIME):
        content = _wheel_content(metadata, RUNTIME_TOOLS, "_runtime*")
    else:
        content = content_of(native_runtime_files(site))
    return Runtime(
        version=version,
        commit=commit,
        content=content,
        bindings=site if has_bindings(site) else None,
        run_module=find_tool("iree-run-module", site / RUNTIME_TOOLS),
        benchmark_module=find_tool("iree-benchmark-module", site / RUNTIME_TOOLS),
    )


def found_in(sites: Mapping[Component, Path], pin: str | None, *, development: bool = False) -> Found:
    """Describes installed wheels."""
    compiler = wheel_compiler(sites[Component.COMPILER]) if Component.COMPILER in sites else None
    runtime = site_runtime(sites[Component.RUNTIME]) if Component.RUNTIME in sites else None
    development |= is_development(*(part.version for part in (compiler, runtime) if part))
    return Found(compiler=compiler, runtime=runtime, pin=pin, development=development)


def fingerprint_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
