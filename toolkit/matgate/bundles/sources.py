"""Each case's MLIR as a file, for people to read and to compile."""

import shlex
from pathlib import Path

from matgate.bundles.build import Builder
from matgate.errors import NoVerdict
from matgate.families.case import Case
from matgate.families.files import FileCase
from matgate.files import require_free, write
from matgate.streams import tell


def write_sources(builder: Builder, cases: list[Case], out: Path) -> int:
    """Gives how many files it wrote."""
    require_free(*(out / f"{case.id}.mlir" for case in cases))
    written = 0
    for case in cases:
        if isinstance(case, FileCase):
            tell(f"skipped {case.id}: it is {case.path}")
            continue
        recipe = builder.recipe(case)
        if recipe.skip_reason:
            tell(f"skipped {case.id}: {recipe.skip_reason}")
            continue
        command = shlex.join(["iree-compile", f"{case.id}.mlir", "-o", f"{case.id}.vmfb", *recipe.flags])
        one_line = " ".join(command.splitlines())
        header = f"// matgate format 1, for IREE {builder.compiler.version}\n// {one_line}\n"
        write(out / f"{case.id}.mlir", header + recipe.unit.function.text)
        written += 1
    if not written:
        raise NoVerdict("every case was skipped")
    return written
