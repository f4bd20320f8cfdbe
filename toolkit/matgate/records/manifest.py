"""A bundle: a folder with a manifest and modules. It holds no tensors, and needs no compiler to run."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from matgate.errors import NoVerdict
from matgate.records.benchmarks import CompileStats
from matgate.records.iree import IreeInfo
from matgate.records.observation import Observation
from matgate.records.results import Host, StoredCase
from matgate.records.selection import Selection
from matgate.records.stamps import read_stamped

FORMAT = 2
MANIFEST_FILE = "manifest.json"
BENCHMARKS_MANIFEST_FILE = "benchmarks-manifest.json"
MODULES_FOLDER = "modules"
REBUILD = "Build the bundle again with this matgate"
# Raise it with any change to the oracle's values. Baked constants must be those that the reference uses.
GENERATOR_VERSION = 2

Hardware = Literal["cpu", "gpu"]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest_constants(constants: dict[str, bytes]) -> str:
    return digest(b"".join(constants.values())) if constants else ""


class BuiltCase(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    axes: StoredCase
    compiling: Observation
    compile_seconds: float = 0.0
    function: str = ""
    module: str = ""  # The digest of the module's bytes, which also names its file.
    constants: str = ""  # The digest of what is baked in.
    allowance: int = 0  # The runner's rounding units for these types.
    cpu_features: tuple[str, ...] = ()  # Declared by its variant.


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    generator: int = GENERATOR_VERSION
    runner: str
    driver: str
    hardware: Hardware
    iree: IreeInfo
    fingerprint: str
    flags: tuple[str, ...]
    selection: Selection
    canary: BuiltCase
    cpu_features: list[str]  # Of the runner's target. Empty where that is no CPU.
    named_files: list[str]  # Digests of the files that the cases' own flags name.
    # What it takes to judge a bundle that was built with `--suites`: files of that folder, by their paths.
    carried: dict[str, bytes]
    needs: dict[str, list[str]]  # By module: the CPU features that its code may use.
    entries: list[BuiltCase]


class BenchmarksManifest(Struct, frozen=True, kw_only=True):
    """Every bundle has one, so that benchmarks lost on the way are not taken for none."""

    format: int = FORMAT
    has_benchmarks: bool
    host: Host  # Where the compile times were measured.
    repeat: int = 1
    compiled: dict[str, CompileStats] = {}


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def module_path(self, module: str) -> Path:
        return module_path(self.folder, module)


def module_path(folder: Path, module: str) -> Path:
    return folder / MODULES_FOLDER / f"{module}.matgate.vmfb"


def open_bundle(folder: Path) -> Bundle:
    """Checks that it is whole, so that damage on the way is never taken for a fault of IREE's."""
    bundle = Bundle(folder.absolute(), read_stamped(folder / MANIFEST_FILE, Manifest, FORMAT, REBUILD))
    manifest = bundle.manifest
    if manifest.generator != GENERATOR_VERSION:
        raise NoVerdict(
            f"{folder} was built for version {manifest.generator} of the input generator, and this matgate"
            f" has version {GENERATOR_VERSION}. Build and run a bundle with the same matgate"
        )
    for module in {entry.module for entry in (manifest.canary, *manifest.entries) if entry.module}:
        path = bundle.module_path(module)
        if not path.is_file() or digest(path.read_bytes()) != module:
            raise NoVerdict(f"the bundle is damaged: {path} is missing or has changed. Build it again")
    return bundle
