"""The IREE under test, as a value. Wheels and source builds differ only in their paths."""

from pathlib import Path

from msgspec import Struct

from matgate.records.iree import IreeInfo

PARSE_ONLY = ["--compile-from=abi", "--compile-to=preprocessing"]  # Without flags, that phase has no passes.


class Compiler(Struct, frozen=True, kw_only=True):
    executable: Path  # The native iree-compile, not its console script.
    version: str  # As the package has it: 3.14.0, 3.15.0rc20270101, 3.15.0.dev0+COMMIT, or "unknown".
    commit: str | None
    fingerprint: str  # Changes whenever the compiler's code does. Component of the compile cache's key.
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
