"""`plan.json`: a workflow's jobs, as matgate commands."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from matgate.records.stamps import read_stamped

FORMAT = 1
PLAN_FILE = "plan.json"
REPORT_JOB = "report"

# The jobs of .github/workflows/matmul.yml, in their order.
Phase = Literal["compiling", "device", "report"]
JobOutput = Literal["results", "bundles"]

_Label = Annotated[str, msgspec.Meta(min_length=1)]
Labels = _Label | Annotated[list[_Label], msgspec.Meta(min_length=1)] | dict[str, _Label | list[_Label]]


class Command(Struct, frozen=True):
    arguments: list[str]
    accepted: tuple[int, ...] = (0,)  # Exit codes that leave the job green.
    part: str = ""  # For one part of a gate, its folder: the job is red if running it again could help.

    def __str__(self) -> str:
        return shlex.join(["matgate", *self.arguments])


class Job(Struct, frozen=True, kw_only=True):
    name: str
    phase: Phase
    labels: Labels
    commands: list[Command]
    makes: JobOutput = "results"
    built_by: str = ""  # The job whose bundles it runs.


class Plan(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    jobs: list[Job]
    cached: bool  # Whether compiled code is worth keeping: a nightly's or a commit's never serves again.

    def matrix(self, phase: Phase) -> list[dict[str, object]]:
        return [
            {
                "job": job.name,
                "labels": job.labels,
                "makes": job.makes,
                "built_by": job.built_by,
                "cached": self.cached,
            }
            for job in self.jobs
            if job.phase == phase
        ]


def products(out: Path, product: JobOutput) -> Path:
    """Holds a folder for each job."""
    return out / f"job-{product}"


def read_plan(path: Path) -> Plan:
    return read_stamped(path, Plan, FORMAT)
