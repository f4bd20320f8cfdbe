"""What to compile for a user's file."""

from functools import cached_property
from pathlib import Path

from matgate.bundles.recipe import CompileUnit, Recipe
from matgate.cases.runner import Runner
from matgate.families.files import FileCase
from matgate.graphs.graph import Program
from matgate.mlir.function import Function
from matgate.models.carried import DataFolder
from matgate.models.opened_file import compilable
from matgate.models.preparing import PreparedFile, prepare
from matgate.packages.toolchain import Compiler
from matgate.records.manifest import CarriedFile, digest
from matgate.records.observation import Observation, failed_at
from matgate.settings import Settings

_KEEP_F64 = "--iree-input-demote-f64-to-f32=false"


class FileRecipe(Recipe):
    def __init__(self, case: FileCase, runner: Runner, compiler: Compiler, settings: Settings) -> None:
        super().__init__(case, runner, compiler.version, settings.flags)
        # A file has no one pair of types, so it gets the largest of the allowances.
        self.allowance = max((runner.rounding_units | self.variant.rounding_units).values(), default=0)
        self._file = case.as_it_is
        self._compiler = compiler
        self._cache = settings.cache
        self._repeat = settings.repeat
        self._only_compiles = settings.compile_only

    @property
    def prepared(self) -> PreparedFile:
        return prepare(self._file, self._compiler, self._cache, self.allowance, self._repeat)

    @cached_property
    def program(self) -> Program:
        return self.prepared.data.program(self.prepared.carried, self.case.seed)

    @property
    def can_be_run(self) -> bool:
        return bool(self.prepared.carried.calls)

    @property
    def without_compiling(self) -> Observation | None:
        if self.skip_reason or (source := compilable(self._file, self._compiler)).mlir:
            return super().without_compiling
        return failed_at("compile", source.problem)

    @cached_property
    def constants(self) -> dict[str, bytes]:
        return {}

    @cached_property
    def unit(self) -> CompileUnit:
        source = compilable(self._file, self._compiler)
        assert source.mlir
        text = digest(source.mlir.read_bytes())
        function = Function(source.function, text, path=source.mlir, module=source.module or Function.module)
        return CompileUnit(function, self.flags, self.case.evidence)

    def carry(self, modules_folder: Path) -> CarriedFile | None:
        if self._only_compiles:
            return None
        for name in self.prepared.carried.data:
            DataFolder(modules_folder).put(self.prepared.data.get(name))
        return self.prepared.carried

    def _runners_flags(self) -> tuple[str, ...]:
        """Frontends make f64 values of their own, which only IREE's default of demoting them can compile."""
        flags = super()._runners_flags()
        if compilable(self._file, self._compiler).has_f64_signature:
            return flags
        return tuple(flag for flag in flags if flag != _KEEP_F64)

    def _why_unwritable(self) -> str | None:
        return (
            f"variant {self.case.variant} has a schedule, which a file cannot take"
            if self.variant.schedule
            else None
        )
