"""The program of a case in a bundle."""

from pathlib import Path

from matgate.families.table import load_case
from matgate.graphs.graph import Program
from matgate.records.manifest import BuiltCase


def program_of(built: BuiltCase, module: Path) -> Program:
    case = load_case(built.axes)
    if built.file is None:
        return case.program()
    from matgate.models.carried import DataFolder

    return DataFolder(module.parent).program(built.file, case.seed)
