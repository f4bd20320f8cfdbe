"""A failing case, and the run that shows it."""

from dataclasses import dataclass

from matgate.bundles.recipe import Recipe
from matgate.families.case import Case
from matgate.families.table import load_case
from matgate.pipeline.compiling import CompilingRun
from matgate.records.results import CaseResult


@dataclass(frozen=True)
class Failure:
    run: CompilingRun
    result: CaseResult

    @property
    def case(self) -> Case:
        return load_case(self.result.axes)

    @property
    def version(self) -> str:
        return self.run.toolchain.info.compiler

    @property
    def recipe(self) -> Recipe:
        return self.run.builder.recipe(self.case)

    def is_like(self, other: CaseResult) -> bool:
        mine = self.result
        return other.outcome == "fail" and other.stage == mine.stage and other.cause == mine.cause

    def own_flags(self, case: Case) -> list[str]:
        """Those that the case adds to its runner's."""
        return [*self.run.runner.variants[case.variant].flags.at(self.version), *case.flags]
