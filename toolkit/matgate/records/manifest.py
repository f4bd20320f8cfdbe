"""A bundle: a folder with a manifest and modules. It needs no compiler to run."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from matgate.errors import NoVerdict
from matgate.records.benchmarks import CompileStats
from matgate.records.iree import IreeInfo
from matgate.records.observation import Observation
from matgate.records.results import Host, StoredCase
from matgate.records.selection import Selection
from matgate.records.stamps import read_stamped

FORMAT = 4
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


class MatrixProduct(NamedTuple):
    types: tuple[str, str, str]
    sizes: tuple[int, ...]  # The batch, M, N and K.
    transposed: tuple[bool, bool]


class CarriedTensor(Struct, frozen=True, omit_defaults=True):
    element: str
    shape: tuple[int, ...]
    values: str  # The digest of its raw elements, which also names their file.
    is_scalar: bool = False


class CarriedCall(Struct, frozen=True):
    arguments: list[CarriedTensor]
    results: list[CarriedTensor]  # The returned ones, and then the arguments that the call writes.
    tolerances: list[CarriedTensor | None]  # For each result. None where it must be exact.


class CarriedFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It holds all that it takes to check a user's file, without the file, its owner or a compiler."""

    calls: list[CarriedCall] = []
    problem: str = ""  # Why it has no calls.
    repetitions: int = 1  # The --repeat that the calls were drawn for.
    timed_call: int = 0  # The one with ordinary values.
    written: list[int] = []  # The numbers of the arguments that a call writes.
    source: str = ""  # Of the reference, where that is not matgate's reading of the file.
    doubt: str = ""  # Why passing every call would prove too little.
    unmeasured: str = ""  # Why its tolerances are not measured, and so only tell a gross error.
    notes: list[str] = []  # Sentences on what a pass has proved.
    share_of_terms: float = 1.0
    products: list[MatrixProduct] = []
    tensor_bytes: int = 0  # Of its arguments, its constants and what it computes, in one call.

    @property
    def data(self) -> set[str]:
        """The digests of the files that it needs."""
        tensors = (each for call in self.calls for each in (*call.arguments, *call.results, *call.tolerances))
        return {tensor.values for tensor in tensors if tensor}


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
    file: CarriedFile | None = None


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    generator: int = GENERATOR_VERSION
    runner: str
    driver: str
    hardware: Hardware
    launcher: tuple[str, ...] = ()  # Its runner's.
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
    repeats: tuple[int, ...] = ()  # Of the dispatches, in each further build.
    compiled: dict[str, CompileStats] = {}


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @property
    def modules_folder(self) -> Path:
        return self.folder / MODULES_FOLDER

    def module_path(self, module: str) -> Path:
        return module_path(self.folder, module)


def module_path(folder: Path, module: str) -> Path:
    return folder / MODULES_FOLDER / f"{module}.matgate.vmfb"


def data_path(modules_folder: Path, name: str) -> Path:
    return modules_folder / f"{name}.matgate.data"


def open_bundle(folder: Path) -> Bundle:
    """Checks that it is whole, so that damage on the way is never taken for a fault of IREE's."""
    bundle = Bundle(folder.absolute(), read_stamped(folder / MANIFEST_FILE, Manifest, FORMAT, REBUILD))
    manifest = bundle.manifest
    if manifest.generator != GENERATOR_VERSION:
        raise NoVerdict(
            f"{folder} was built for version {manifest.generator} of the input generator, and this matgate"
            f" has version {GENERATOR_VERSION}. Build and run a bundle with the same matgate"
        )
    entries = manifest.canary, *manifest.entries
    paths = {entry.module: bundle.module_path(entry.module) for entry in entries if entry.module}
    for entry in entries:
        paths |= {
            name: data_path(bundle.modules_folder, name) for name in (entry.file.data if entry.file else ())
        }
    for name, path in paths.items():
        if not path.is_file() or digest(path.read_bytes()) != name:
            raise NoVerdict(f"the bundle is damaged: {path} is missing or has changed. Build it again")
    return bundle
