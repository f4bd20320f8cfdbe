"""`history.json`: what a report remembers of earlier runs, to tell what is new and to draw trends."""

from pathlib import Path

from msgspec import Struct

from matgate.records.observation import COMPILE_STAGES, Stage
from matgate.records.results import CaseResult, Outcome
from matgate.records.stamps import read_stamped

FORMAT = 1
HISTORY_FILE = "history.json"

Key = tuple[str, str]  # A runner and a case id.


class State(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The last that is known of a case."""

    outcome: Outcome
    version: str  # Of the compiler that it was last seen with.
    stage: Stage | None = None
    cause: str = ""
    since: str = ""  # For a failure: the day on which it first failed in this way.
    good: str = ""  # For a failure: the last version with which it did not fail.
    bad: str = ""  # And the first with which it did.

    @property
    def failed(self) -> bool:
        return self.outcome in ("fail", "xfail")

    def is_same_failure(self, case: CaseResult) -> bool:
        return (self.outcome, self.stage, self.cause) == (case.outcome, case.stage, case.cause)

    def is_fixed_by(self, case: CaseResult) -> bool:
        compiles_now = case.observed == "compiled" and self.stage in COMPILE_STAGES
        return self.failed and (case.observed == "pass" or compiles_now)

    def rules_out(self, stage: Stage | None) -> bool:
        """Whether the case is known to have got past that stage."""
        return self.outcome in ("pass", "xpass") or (self.outcome, stage) == ("compiled", "compile")


class Cohort(Struct, frozen=True):
    """Cases in one state. Their ids stay put in the file from night to night, so git stores it cheaply."""

    runner: str
    state: State
    ids: list[str]


class Timings(Struct, frozen=True):
    runner: str
    machine: str
    seconds: dict[str, float]
    against: str = ""  # The version that they were timed in pairs with,
    ratios: dict[str, float] = {}  # and their times over its times.


class Point(Struct, frozen=True, kw_only=True):
    """One run in the trends."""

    started: str
    iree: str
    counts: dict[str, dict[str, int]]  # By runner and outcome.
    whole: bool  # No result was missing.
    timings: list[Timings]


class History(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    points: list[Point] = []
    cohorts: list[Cohort] = []

    @property
    def states(self) -> dict[Key, State]:
        return {(cohort.runner, case_id): cohort.state for cohort in self.cohorts for case_id in cohort.ids}


def read_history(path: Path) -> History:
    return read_stamped(path, History, FORMAT)
