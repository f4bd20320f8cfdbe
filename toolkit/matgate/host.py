"""This machine: its CPU, and whether code compiled for a CPU can run on it."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from matgate.records.results import Host

# LLVM's names for the vector extensions, where Linux has another word and not just other punctuation.
_LINUX_NAMES = {"dotprod": "asimddp", "fullfp16": "asimdhp", "fp16fml": "asimdfhm"}
# Linux lists each of these if the CPU has it. It keeps quiet about some others, so they cannot be checked.
_CHECKABLE = re.compile(
    r"ssse3|sse4\.[12]|sse4a|avx2?|avxvnni|avx512(?!bmm)\w+|amx-(tile|int8|bf16)|fma|f16c|bmi2?|gfni"
    r"|dotprod|fullfp16|fp16fml|i8mm|bf16|sve2?|sme"
)


@cache
def _cpu_info() -> dict[str, str]:
    path = Path("/proc/cpuinfo")
    first_core = path.read_text().partition("\n\n")[0] if path.exists() else ""
    return {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in first_core.splitlines())
    }


def describe_host() -> Host:
    cpu = _cpu_info().get("model name") or platform.machine()
    return Host(platform.node(), f"{platform.system()} {platform.machine()}", cpu, os.cpu_count() or 1)


def cpu_identity() -> str:
    """All that can change what the compiler makes of `host`."""
    info = _cpu_info()
    named = [info.get(key, "") for key in ("vendor_id", "cpu family", "model", "CPU part")]
    return " ".join([*named, *sorted(_features())]) if info else platform.node()


def missing_features(needed: Iterable[str], present: Iterable[str] | None = None) -> list[str]:
    """By LLVM's names. The architecture, such as x86_64, counts as one. `present` defaults to this CPU's."""
    if present is None:
        return [name for name in needed if _plain(_LINUX_NAMES.get(name, name)) not in _features()]
    known = set(map(_plain, present))
    return [name for name in needed if _plain(name) not in known]


def foreign_architecture(features: Sequence[str]) -> str | None:
    """Of code that needs these, which start with its architecture, unless that is this machine's."""
    is_named = bool(features) and features[0] in ("x86_64", "aarch64", "riscv_64")
    return features[0].replace("v_", "v") if is_named and missing_features(features[:1]) else None


def target_features(module: bytes) -> list[str]:
    """The architecture and the features that a module was compiled for. Empty if it is for no CPU."""
    architecture, signed = _target_of(module)
    return [architecture, *sorted(_enabled(signed))] if architecture else []


def masked_features(module: bytes) -> list[str]:
    """The vector features that the target's CPU model has, and that its virtual machine takes away."""
    _, signed = _target_of(module)
    offered = {name[1:] for name in signed if name.startswith("+")}
    return sorted(filter(_CHECKABLE.fullmatch, offered - _enabled(signed)))


def _target_of(module: bytes) -> tuple[str, list[str]]:
    """A module describes its target in the message that it gives when no device fits."""
    target = re.search(rb'#hal\.executable\.target<"llvm-cpu", "\w+-\w+-(\w+)"([ -~]*)', module)
    if not target:
        return "", []
    architecture = target[1].decode().replace("arm_64", "aarch64")
    listed = re.search(r'cpu_features = "([^"]+)"', target[2].decode())
    return architecture, listed[1].split(",") if listed else []


def features_needed_by(module: bytes) -> list[str]:
    """Those of its target's features whose absence can be seen on a machine."""
    architecture, *features = target_features(module) or [""]
    return [architecture, *filter(_CHECKABLE.fullmatch, features)] if architecture else []


def _enabled(signed_features: list[str]) -> set[str]:
    """The model's features come first and the machine's after them, so the last sign counts."""
    enabled: set[str] = set()
    for signed in signed_features:
        sign, name = signed[0], signed[1:]
        if sign == "+":
            enabled.add(name)
        elif name == "avx512f":  # All of AVX-512 rests on it.
            enabled = {other for other in enabled if not other.startswith("avx512")}
        else:
            enabled.discard(name)
    return enabled


@cache
def _features() -> frozenset[str]:
    info = _cpu_info()
    listed = info.get("flags", info.get("Features", "")).replace("bmi1", "bmi").split()
    return frozenset(map(_plain, [platform.machine().replace("arm64", "aarch64"), *listed]))


@cache
def _plain(name: str) -> str:
    return re.sub(r"[._-]", "", name.lower())
