"""From pieces of work to the jobs that do them and the job that judges them."""

from dataclasses import dataclass, replace
from pathlib import Path

from matgate.cases.flags import flag_name
from matgate.cases.folder import SuitesFolder
from matgate.cases.runner import Runner
from matgate.errors import ExitCode, UsageError
from matgate.gate.policy import read_policy
from matgate.records.gate import GATE_FILE
from matgate.records.history import HISTORY_FILE
from matgate.records.plan import REPORT_JOB, Command, Job, Labels, Plan, products
from matgate.workflows.machines import HOSTED
from matgate.workflows.pinning import Pinned
from matgate.workflows.work import Work, divide

_LARGEST_MATRIX = 256  # GitHub's limit.
# One part of a gate cannot know the verdict, so it leaves that to the last job.
_ANY_VERDICT = (ExitCode.OK, ExitCode.FAILED, ExitCode.NO_VERDICT)


@dataclass(frozen=True, kw_only=True)
class Planner:
    name: str
    out: Path
    folder: SuitesFolder
    candidate: Pinned
    baseline: Pinned | None
    against: Pinned | None = None  # Benchmarks outside a gate are timed in pairs with it.
    machines: dict[str, Labels]

    def plan(self, suites: list[str], runners: list[str], shards: int | None) -> Plan:
        by_runner = {runner: self._work(suites, runner, shards) for runner in runners}
        work = [each for pieces in by_runner.values() for each in pieces]
        if not work:
            raise UsageError(f"nothing is selected: {' '.join(suites)} has nothing for {' '.join(runners)}")
        if len(work) > _LARGEST_MATRIX:
            raise UsageError(
                f"that takes {len(work)} jobs, and GitHub allows {_LARGEST_MATRIX}. Use fewer shards"
            )
        jobs = [job for each in work for job in self._jobs(each)]
        report = self._report_job(jobs, [runner for runner, pieces in by_runner.items() if pieces])
        return Plan(jobs=[*jobs, report], cached=self.candidate.channel == "release")

    def _work(self, suites: list[str], runner: str, shards: int | None) -> list[Work]:
        cases = divide(suites, self.folder, runner, "cases", shards)
        benchmarks = divide(suites, self.folder, runner, "benchmarks", shards if self.baseline else 1)
        if self.baseline:  # A gate takes both sections at once.
            return [replace(each, suites=suites) for each in cases or benchmarks]
        return cases + (benchmarks if runner in self.machines else [])

    def _jobs(self, work: Work) -> list[Job]:
        labels = self.machines.get(work.runner)
        selection = [*work.suites, "--runner", work.runner, "--shard", work.shard]
        against = self.against if work.section == "benchmarks" and self.against != self.candidate else None
        if not labels or _compiles_in_place(self.folder.runner(work.runner)):
            if self.baseline:
                packages = ["--baseline", self.baseline.spec, "--candidate", self.candidate.spec]
            else:
                packages = ["--iree", self.candidate.spec, *(["--against", against.spec] if against else [])]
            command = self._check(work, *selection, *packages, *([] if labels else ["--compile-only"]))
            return [Job(name=work.name, phase="compiling", labels=labels or HOSTED, commands=[command])]

        builder = f"{work.name}-build"
        sides = {"": self.candidate} | ({"against-": against} if against else {})
        if self.baseline:
            sides = {"baseline-": self.baseline, "candidate-": self.candidate}
        builds, bundles = [], []
        for prefix, package in sides.items():
            bundle = products(self.out, "bundles") / builder / f"{prefix}bundle"
            builds.append(Command(["build", *selection, "--iree", package.spec, *self._common(bundle)]))
            bundles += [f"--{prefix}bundle", str(bundle)]
            if (
                package.channel == "folder" and prefix != "against-"
            ):  # It has another path on the other machine.
                bundles += [f"--{prefix}runtime", package.spec]
        run = self._check(work, *bundles)
        return [
            Job(name=builder, phase="compiling", labels=HOSTED, commands=builds, makes="bundles"),
            Job(name=work.name, phase="device", labels=labels, commands=[run], built_by=builder),
        ]

    def _check(self, work: Work, *arguments: str) -> Command:
        out = products(self.out, "results") / work.name
        words = [*arguments, *self._common(out)]
        if self.baseline:
            return Command(["gate", *words], _ANY_VERDICT, part=str(out))
        return Command(["run" if work.section == "cases" else "bench", *words])

    def _report_job(self, jobs: list[Job], runners: list[str]) -> Job:
        results, report = products(self.out, "results"), self.out / "report" / self.name
        if self.baseline:
            decide = ["gate", "--from", str(results), *self._requirements(runners), *self._common(report)]
            commands, sources = [Command(decide, _ANY_VERDICT)], [report / GATE_FILE, results]
        else:
            # Each job's folder by name, so that the report misses any that is not there.
            commands, sources = [], [results / job.name for job in jobs if job.makes == "results"]
        history = self.out / "history" / self.name / HISTORY_FILE
        earlier = ["--history", str(history)] if history.exists() else []
        commands.append(Command(["report", *map(str, sources), *earlier, "--out", str(report)]))
        return Job(name=REPORT_JOB, phase="report", labels=HOSTED, commands=commands)

    def _requirements(self, runners: list[str]) -> list[str]:
        """All that was planned, on top of the policy: a workflow's inputs must not weaken that."""
        policy = read_policy(self.folder)
        must_run = {*policy.must_run, *(runner for runner in runners if runner in self.machines)}
        must_compile = {*policy.must_compile, *runners} - must_run
        return [f"--must-run={runner}" for runner in sorted(must_run)] + [
            f"--must-compile={runner}" for runner in sorted(must_compile)
        ]

    def _common(self, out: Path) -> list[str]:
        return [*(["--suites", self.folder.source] if self.folder.source else []), "--out", str(out)]


def _compiles_in_place(runner: Runner) -> bool:
    """Code for a CPU is for the machine that compiled it, unless the runner names another."""
    flags = {flag_name(flag) for _, flag in runner.flags.choices}
    return runner.hardware == "cpu" and "iree-llvmcpu-target-triple" not in flags
