"""An IREE build folder, with or without Python bindings."""

import os
import re
from pathlib import Path

from matgate import processes
from matgate.errors import NoVerdict
from matgate.packages import sites
from matgate.packages.sites import Component, Components, find_tool
from matgate.packages.toolchain import Compiler, Found, Runtime
from matgate.records.iree import UNKNOWN
from matgate.streams import tell

BINDINGS = "bindings/python"
_VERSION = re.compile(r"IREE compiler version (?P<version>\d\S*)(?: @ (?P<commit>[0-9a-f]{7,40}))?")
# What glibc's loader prints under LD_DEBUG=libs for each program and library that it starts.
_LOADED = re.compile(r"(?:calling init|transferring control): (/.*)")
_CANNOT_START = (126, 127)
_SYSTEM_FOLDERS = ("/lib", "/lib64", "/bin", "/usr/lib", "/usr/lib64", "/usr/bin")


def is_build(folder: Path) -> bool:
    marks = ("CMakeCache.txt", "tools/iree-compile", "tools/iree-run-module")
    return any(os.path.lexists(folder / mark) for mark in marks) or any(folder.glob(f"*/{BINDINGS}/iree"))


def find(build: Path, parts: Components) -> Found:
    executable = find_tool(
        "iree-compile", build / "tools", build / "compiler" / BINDINGS / sites.COMPILER_TOOLS
    )
    compiler = None
    if Component.COMPILER in parts:
        if not executable:
            raise NoVerdict(f"{build} has no tools/iree-compile. Build that target first")
        compiler = built_compiler(executable)
    runtime = _built_runtime(build, compiler) if Component.RUNTIME in parts else None
    return Found(compiler=compiler, runtime=runtime, pin=str(build), development=True)


def built_compiler(executable: Path) -> Compiler:
    said, loaded = _probe(executable, "--version")
    files = _compiler_files(executable, loaded)
    match = _VERSION.search(said)
    version, commit = match.group("version", "commit") if match else (UNKNOWN, None)
    return Compiler(
        executable=executable,
        version=version,
        commit=commit,
        fingerprint=sites.fingerprint_of(version, commit, [_stamp(path) for path in files]),
        content=sites.content_of(filter(_is_part_of_iree, files)),
    )


def _probe(executable: Path, option: str) -> tuple[str, list[Path]]:
    """What a tool prints, and the files that really run, since it may be a stub or even a script."""
    try:
        probe = processes.run([executable, option], env=os.environ | {"LD_DEBUG": "libs"}, timeout=20)
    except OSError as error:
        raise NoVerdict(f"cannot start {executable}: {error.strerror}") from error
    if probe.returncode in _CANNOT_START:
        complaints = [line for line in probe.stderr.splitlines() if not re.match(r"\s*\d+:\s", line)]
        raise NoVerdict(f"cannot start {executable}: {' '.join(complaints)}")
    return probe.stdout, [Path(path) for path in _LOADED.findall(probe.stderr)]


def _is_part_of_iree(path: Path) -> bool:
    """The system's own libraries differ between machines that run one build."""
    is_the_systems = any(path.is_relative_to(folder) for folder in _SYSTEM_FOLDERS)
    return "iree" in path.name.lower() or not is_the_systems


def _compiler_files(executable: Path, loaded: list[Path]) -> list[Path]:
    """Adds what `--version` does not load: the linker and the device libraries."""
    files = {executable, *loaded}
    homes = [executable, executable.resolve(), *(path.resolve() for path in loaded if "IREE" in path.name)]
    for home in {path.parent for path in homes}:
        for folder in (home, home / "../lib", home / "../tools", home / "../llvm-project/bin"):
            for pattern in ("libIREECompiler*", "iree-lld", "lld", "iree_platform_libs/*/*"):
                files.update(folder.glob(pattern))
    return sorted({path.resolve() for path in files if path.is_file()})


def _stamp(path: Path) -> tuple[object, ...]:
    status = path.stat()
    # The change time catches a copy that keeps its old mtime. But making a hard link moves it too.
    changed = status.st_ctime_ns if status.st_nlink == 1 else None
    return str(path), status.st_size, status.st_mtime_ns, status.st_ino, changed


def _built_runtime(build: Path, compiler: Compiler | None) -> Runtime:
    site = build / "runtime" / BINDINGS
    bindings = site if sites.has_bindings(site) else None
    folders = (build / "tools", site / sites.RUNTIME_TOOLS)
    run_module = find_tool("iree-run-module", *folders)
    if not bindings and not run_module:
        raise NoVerdict(
            f"{build} has neither tools/iree-run-module nor runtime bindings for this Python. "
            "Build one of them, or choose another runtime with --runtime"
        )
    if not bindings and (site / "iree").is_dir():
        tell(f"the bindings in {site} are not built for this Python, so iree-run-module is used")

    version, commit = sites.release_in(site, Component.RUNTIME) if bindings else (UNKNOWN, None)
    if version == UNKNOWN and compiler:
        version, commit = compiler.version, compiler.commit
    return Runtime(
        version=version,
        commit=commit,
        content=sites.content_of(_runtime_files(bindings, run_module)),
        bindings=bindings,
        run_module=run_module,
        benchmark_module=find_tool("iree-benchmark-module", *folders),
    )


def _runtime_files(bindings: Path | None, run_module: Path | None) -> list[Path]:
    """Those that cases run through."""
    if bindings:
        return sites.native_runtime_files(bindings)
    assert run_module
    _, loaded = _probe(run_module, "--help")
    files = {path.resolve() for path in (run_module, *loaded) if path.is_file()}
    return list(filter(_is_part_of_iree, files))
