"""The IREE under test, as a value. Wheels and source builds differ only in their paths."""

from pathlib import Path

from msgspec import Struct

UNKNOWN = "unknown"  # The version of a source build that carries none.


class Compiler(Struct, frozen=True, kw_only=True):
    executable: Path  # The native iree-compile, not its console script.
    version: str  # As the package has it: 3.14.0, 3.15.0rc20270101, 3.15.0.dev0+COMMIT, or "unknown".
    commit: str | None
    fingerprint: str  # Changes whenever the compiler's code does. Part of the compile cache's key.
    content: str  # A digest of its code, which a copy on another machine has too.


class Runtime(Struct, frozen=True, kw_only=True):
    version: str
    commit: str | None
    content: str  # A digest of its code.
    # The folder that holds `iree/runtime`, which a worker puts first on its import path.
    # None for a build without Python bindings: its cases go through `run_module`.
    bindings: Path | None
    run_module: Path | None
    benchmark_module: Path | None


class IreeInfo(Struct, frozen=True, kw_only=True):
    """What was tested, as bundles and results record it."""

    spec: str
    compiler: str
    runtime: str | None = None
    commit: str | None = None
    runtime_spec: str | None = None  # Only where the user chose the runtime separately.
    runtime_commit: str | None = None
    development: bool = False  # A dev build or a build folder: an unexpected pass is good news.
    runtime_pin: str | None = None  # The spec that gives this very runtime again, on any later day.
    # Digests of the code of what is not published, since two such builds can have one version and commit.
    compiler_build: str | None = None
    runtime_build: str | None = None

    @property
    def compiler_name(self) -> str:
        """Differs wherever two compilers are known to."""
        return _name(self.compiler, self.commit, self.compiler_build)

    @property
    def runtime_name(self) -> str:
        return _name(self.runtime or UNKNOWN, self.runtime_commit, self.runtime_build)


class Toolchain(Struct, frozen=True, kw_only=True):
    info: IreeInfo
    compiler: Compiler | None  # None when only running a bundle.
    runtime: Runtime | None  # None when only compiling.


class Found(Struct, frozen=True, kw_only=True):
    """What one spec gave. A toolchain is made from one of these, or with `--runtime` from two."""

    compiler: Compiler | None
    runtime: Runtime | None
    pin: str | None
    development: bool

    @property
    def is_published(self) -> bool:
        return not self.development and not Path(self.pin or "/").is_absolute()


def _name(version: str, commit: str | None, build: str | None) -> str:
    details = [commit[:10]] if commit else []
    if build:
        details.append(f"build {build[:8]}")
    return f"{version} ({', '.join(details)})" if details else version
