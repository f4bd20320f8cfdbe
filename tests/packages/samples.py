"""Wheels and build folders, made from the IREE that is installed."""

import io
import subprocess
import sys
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.tags import sys_tags

SITE = Path(distribution("iree-base-runtime").locate_file(""))
COMPILER_TOOLS = SITE / "iree/compiler/_mlir_libs"
RUNTIME_TOOLS = SITE / "iree/_runtime_libs"
TAG = str(next(tag for tag in sys_tags() if "manylinux" in tag.platform))
OTHER_PYTHON = "cp39-cp39-manylinux_2_28_x86_64"


def wheel_name(part: str, version: str, tag: str = TAG) -> str:
    return f"iree_base_{part}-{version}-{tag}.whl"


def wheel(part: str, version: str, *, real: bool = False, note: str = "") -> bytes:
    """The installed package under another version. Unless `real`, its files are there but empty."""
    metadata = f"iree_base_{part}-{version}.dist-info"
    texts = {
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: iree-base-{part}\nVersion: {version}\n",
        f"{metadata}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n",
        f"iree/{part}/note.txt": note,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in _files_of(part):
            if real:
                archive.write(SITE / name, name)
            elif Path(name).name.startswith(("iree-compile", "iree-run-module", "_runtime.", "__init__")):
                archive.writestr(name, "\n")
        for name, text in texts.items():
            archive.writestr(name, text)
        record = "".join(f"{member.filename},,{member.file_size}\n" for member in archive.infolist())
        archive.writestr(f"{metadata}/RECORD", f"{record}{metadata}/RECORD,,\n")
    return content.getvalue()


def wheel_folder(folder: Path, note: str = "", **versions: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for part, version in versions.items():
        (folder / wheel_name(part, version)).write_bytes(wheel(part, version, note=note))
    return folder


def zip_of(files: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def build_folder(folder: Path, *, bindings: bool = False) -> Path:
    """Links all the way, like a real build tree."""
    (folder / "tools").mkdir(parents=True)
    (folder / "tools/iree-compile").symlink_to(COMPILER_TOOLS / "iree-compile")
    for tool in ("iree-run-module", "iree-benchmark-module"):
        (folder / "tools" / tool).symlink_to(RUNTIME_TOOLS / tool)
    if bindings:
        for part, packages in {
            "compiler": ["compiler"],
            "runtime": ["runtime", "_runtime", "_runtime_libs"],
        }.items():
            (namespace := folder / part / "bindings/python/iree").mkdir(parents=True)
            for package in packages:
                (namespace / package).symlink_to(SITE / "iree" / package)
    return folder


def script(path: Path, body: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # It may be a link to the installed tool.
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def imported_from(bindings: Path) -> Path:
    """Where the native runtime comes from in a Python that has `bindings` first on its path."""
    code = "import sys; sys.path.insert(0, sys.argv[1]); import iree._runtime_libs._runtime as native;"
    code += "print(native.__file__)"
    return Path(subprocess.check_output([sys.executable, "-c", code, bindings], text=True).strip()).parents[2]


@cache
def _files_of(part: str) -> list[str]:
    names = map(str, distribution(f"iree-base-{part}").files)
    return [
        name
        for name in names
        if name.startswith("iree/") and "tracy" not in name and "__pycache__" not in name
    ]
