"""What to compile for a case: its function and its final flags, or why it cannot apply."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from matgate.cases.flags import flag_name, merge_flags
from matgate.cases.runner import Runner
from matgate.families.case import Case
from matgate.families.table import parse_id
from matgate.graphs.graph import Program
from matgate.mlir.function import Function, lacking_in, write_function
from matgate.records.manifest import CarriedFile
from matgate.records.observation import Observation, skipped
from matgate.versions import VersionRange

# Integers, so that no flag about precision can make it fail.
CANARY = parse_id("2x2x2-i32_i32")


@dataclass(frozen=True)
class CompileUnit:
    """One function to compile. Cases with equal units share it."""

    function: Function
    flags: tuple[str, ...]
    evidence: tuple[str, ...] = ()


class Recipe:
    def __init__(self, case: Case, runner: Runner, version: str, flags: tuple[str, ...] = ()) -> None:
        self.case = case
        self.variant = runner.variants[case.variant]
        self.allowance = (runner.rounding_units | self.variant.rounding_units).get(case.types, 0)
        self._users_flags = flags
        self._runner = runner
        self._version = version

    @cached_property
    def flags(self) -> tuple[str, ...]:
        runners_flags, stand_in = self._runners_flags(), self._runner.cpu_stand_in
        flags = merge_flags(
            runners_flags, self.variant.flags.at(self._version), self.case.flags, self._users_flags
        )
        if stand_in and _cpu_flags(flags) == _cpu_flags(runners_flags):
            return merge_flags(flags, stand_in)
        return flags

    def _runners_flags(self) -> tuple[str, ...]:
        return merge_flags(self._runner.flags.at(self._version))

    @cached_property
    def program(self) -> Program:
        return self.case.program()

    @cached_property
    def skip_reason(self) -> str | None:
        if self._version not in self.variant.iree:
            return f"variant {self.case.variant} needs IREE {self.variant.iree}"
        return self._why_unwritable()

    @property
    def without_compiling(self) -> Observation | None:
        """The outcome of a case for which there is nothing to compile."""
        return skipped(self.skip_reason) if self.skip_reason else None

    @property
    def can_be_run(self) -> bool:
        return True

    def carry(self, modules_folder: Path) -> CarriedFile | None:
        """Writes what else a bundle needs for the case. A generated one needs nothing."""
        return None

    def _why_unwritable(self) -> str | None:
        if self.case.id in self._runner.skips:
            return self._runner.skips[self.case.id]
        if self.variant.schedule and not self.variant.schedule.at(self._version):
            return f"variant {self.case.variant} has no schedule for IREE {self._version}"
        types = {tensor.element.name for tensor in self.program.graph.tensors}
        if absent := types.intersection(self._runner.lacks):
            return f"the target of {self._runner.label} lacks {min(absent)}"
        if lacking := lacking_in(self._version, self.program):
            return lacking
        for tensor in self.program.graph.inputs:
            element = tensor.element
            if self._version not in _from_release(element.since):
                return f"{element.name} needs IREE {element.since} or later"
            if not tensor.fills_whole_bytes:
                return f"{tensor.name} rows of {tensor.shape[-1]} x {element.name} do not fill whole bytes"
        return None

    @cached_property
    def constants(self) -> dict[str, bytes]:
        if not self.program.graph.constants:
            return {}
        from matgate.oracle.data.draw import draw_calls  # Most builds can do without NumPy.

        first_call = next(draw_calls(self.program, self.allowance))
        return first_call.constants()

    @cached_property
    def unit(self) -> CompileUnit:
        schedule = self.variant.schedule.at(self._version)[-1] if self.variant.schedule else None
        function = write_function(self.program, self._version, self.constants, schedule)
        return CompileUnit(function, self.flags, self.case.evidence)


def canary_recipe(runner: Runner, version: str, flags: tuple[str, ...]) -> Recipe:
    """Of the user's flags it takes only those that change the runner's target."""
    own = {flag_name(flag) for flag in runner.flags.at(version)}
    retargeting = [flag for flag in flags if flag_name(flag) in own or _cpu_flags([flag])]
    return Recipe(CANARY, runner, version, tuple(retargeting))


def _cpu_flags(flags: Iterable[str]) -> list[str]:
    return [flag for flag in flags if flag_name(flag).startswith("iree-llvmcpu-target-")]


@cache
def _from_release(release: str) -> VersionRange:
    return VersionRange.parse(f">={release}")
