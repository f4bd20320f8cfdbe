"""This machine: its CPU, and whether code compiled for a CPU can run on it."""

import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from matgate.verdicts.results import Host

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


def missing_features(needed: Iterable[str]) -> list[str]:
    """By LLVM's names. The architecture, such as x86_64 or aarch64, counts as a feature."""
    return [name for name in needed if _plain(_LINUX_NAMES.get(name, name)) not in _features()]


def features_needed_by(module: bytes) -> list[str]:
    """A module describes its target in the message that it gives when no device fits."""
    target = re.search(rb'#hal\.executable\.target<"llvm-cpu", "\w+-\w+-(\w+)"([ -~]*)', module)
    if not target:
        return []
    listed = re.search(r'cpu_features = "([^"]*)"', target[2].decode())
    enabled = {name[1:] for name in listed[1].split(",") if name.startswith("+")} if listed else set()
    return [target[1].decode().replace("arm_64", "aarch64"), *sorted(filter(_CHECKABLE.fullmatch, enabled))]


@cache
def _features() -> frozenset[str]:
    info = _cpu_info()
    listed = info.get("flags", info.get("Features", "")).replace("bmi1", "bmi").split()
    return frozenset(map(_plain, [platform.machine().replace("arm64", "aarch64"), *listed]))


def _plain(name: str) -> str:
    return re.sub(r"[._-]", "", name.lower())
