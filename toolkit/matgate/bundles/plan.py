"""What to compile for a case: its function and its final flags, or why it cannot apply."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from matgate.cases.case import Case
from matgate.cases.contraction import Contraction
from matgate.cases.flags import flag_name, merge_flags
from matgate.cases.runner import Runner
from matgate.mlir.function import Function, write_function
from matgate.versions import VersionRange

# Integers, so that no flag about precision can make it fail.
CANARY = Case(shapes="2x2x2", types="i32_i32")


@dataclass(frozen=True)
class Job:
    """One function to compile. Cases with equal jobs share it."""

    function: Function
    flags: tuple[str, ...]
    evidence: tuple[str, ...] = ()


class Plan:
    def __init__(self, case: Case, runner: Runner, version: str, flags: tuple[str, ...] = ()) -> None:
        self.case = case
        self.contraction = Contraction(case)
        self.variant = runner.variants[case.variants]
        self.allowance = runner.rounding_units.get(case.types, 0)
        self.flags = merge_flags(runner.flags.at(version), self.variant.flags.at(version), case.flags, flags)
        if _cpu_flags(self.flags) == _cpu_flags(merge_flags(runner.flags.at(version))):
            self.flags = merge_flags(self.flags, runner.cpu_stand_in)
        self._version = version

    @cached_property
    def skip_reason(self) -> str | None:
        if self._version not in self.variant.iree:
            return f"variant {self.case.variants} needs IREE {self.variant.iree}"
        if self.variant.schedule and not self.variant.schedule.at(self._version):
            return f"variant {self.case.variants} has no schedule for IREE {self._version}"
        for tensor in self.contraction.inputs:
            element = tensor.element
            if self._version not in VersionRange.parse(f">={element.since}"):
                return f"{element.name} needs IREE {element.since} or later"
            if element.is_packed and tensor.shape[-1] * element.bits % 8:
                return f"{tensor.name} rows of {tensor.shape[-1]} x {element.name} do not fill whole bytes"
        return None

    @cached_property
    def constants(self) -> dict[str, bytes]:
        if not any(tensor.baked for tensor in self.contraction.inputs):
            return {}
        from matgate.oracle.inputs import make_inputs  # Most builds can do without NumPy.

        return make_inputs(self.contraction, self.allowance).constants()

    @cached_property
    def job(self) -> Job:
        schedule = self.variant.schedule.at(self._version)[-1] if self.variant.schedule else None
        function = write_function(self.contraction, self._version, self.constants, schedule)
        return Job(function, self.flags, self.case.evidence)


def plan_canary(runner: Runner, version: str, flags: tuple[str, ...]) -> Plan:
    """Of the user's flags it takes only those that change the runner's target."""
    own = {flag_name(flag) for flag in runner.flags.at(version)}
    retargeting = [flag for flag in flags if flag_name(flag) in own or _cpu_flags([flag])]
    return Plan(CANARY, runner, version, tuple(retargeting))


def _cpu_flags(flags: Iterable[str]) -> list[str]:
    return [flag for flag in flags if flag_name(flag).startswith("iree-llvmcpu-target-")]
