"""The compile cache: one small record for each function, and one file for each module."""

import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from matgate.bundles.compiler import Compilation
from matgate.bundles.recipe import CompileUnit
from matgate.caches.folder import compiled_path
from matgate.cases.flags import digest_named_files
from matgate.files import discard, write
from matgate.host import cpu_identity
from matgate.records.manifest import digest
from matgate.records.observation import Observation

_FORMAT = 2  # Part of the key. Raise it when compilations are judged or worded differently.


class _Cached(msgspec.Struct):
    observation: Observation
    module: str | None  # Its digest.


class CompileCache:
    def __init__(self, root: Path, fingerprint: str, alone: bool) -> None:
        self._root = root
        self._salt = [_FORMAT, fingerprint, alone, _memory_limits()]
        self._read_module = cache(self._read_whole_module)
        self._describe_flags = cache(_describe_flags)

    def get(self, unit: CompileUnit) -> Compilation | None:
        """A damaged entry is a miss."""
        try:
            record = msgspec.json.decode(_read_and_touch(self._path(unit)), type=_Cached)
            module = self._read_module(record.module) if record.module else None
        except (OSError, ValueError, msgspec.DecodeError):
            return None
        return Compilation(record.observation, module=module)

    def put(self, compilations: dict[CompileUnit, Compilation]) -> None:
        keep = {unit: compilation for unit, compilation in compilations.items() if compilation.repeatable}
        names = {
            module: digest(module)
            for module in {compilation.module for compilation in keep.values()}
            if module
        }
        # A full disk is no reason to lose what has been compiled.
        with suppress(OSError):
            for module, name in names.items():
                write(compiled_path(self._root, name, "vmfb"), module)
            for unit, compilation in keep.items():
                record = _Cached(compilation.observation, names.get(compilation.module or b""))
                write(self._path(unit), msgspec.json.encode(record))

    def _path(self, unit: CompileUnit) -> Path:
        key = [self._salt, unit.function.text, self._describe_flags(unit.flags), unit.evidence]
        return compiled_path(self._root, digest(msgspec.json.encode(key)), "json")

    def _read_whole_module(self, name: str) -> bytes:
        module = _read_and_touch(compiled_path(self._root, name, "vmfb"))
        if digest(module) != name:
            raise ValueError("the module is damaged")
        return module


def forget_module(root: Path, name: str) -> None:
    discard(compiled_path(root, name, "vmfb"))


def _read_and_touch(path: Path) -> bytes:
    os.utime(path)  # The least recently used go first when the cache is over its limit.
    return path.read_bytes()


def _describe_flags(flags: tuple[str, ...]) -> list[str]:
    """With what they refer to: the CPU behind `host`, and the content of files."""
    for_this_cpu = any(flag.endswith("=host") for flag in flags)
    return [*flags, *digest_named_files(flags), cpu_identity() if for_this_cpu else ""]


def _memory_limits() -> list[int]:
    """A compiler that meets one of these can crash as if by its own fault."""
    kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_STACK
    return [resource.getrlimit(kind)[0] for kind in kinds]
