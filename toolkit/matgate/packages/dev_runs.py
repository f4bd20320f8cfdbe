"""Finds the run of IREE's CI, and its artifact, that holds a commit's dev packages."""

from matgate.packages import github
from matgate.packages.github import Artifact, WorkflowRun
from matgate.packages.messages import PackageMissing
from matgate.streams import tell

WORKFLOW = "pkgci.yml"
ARTIFACT = "linux_x86_64_release_packages"
# Each run that is tried costs a request. After this many without wheels, something else is wrong.
_RUNS_TO_TRY = 30


def list_commits(older: str, newer: str) -> list[str]:
    """The commits on main after `older`, up to and with `newer`, that still have wheels. Oldest first."""
    runs = _runs_on_main()
    return [
        commit
        for commit in github.commits_between(older, newer)
        if any(_kept(github.artifacts(run, ARTIFACT)) for run in runs if run.head_sha == commit)
    ]


def _runs_on_main() -> list[WorkflowRun]:
    # Not only successful runs: one whose tests failed still has its wheels.
    return github.workflow_runs(WORKFLOW, branch="main", event="push", status="completed")


def _kept(artifacts: list[Artifact]) -> Artifact | None:
    return next((artifact for artifact in artifacts if not artifact.expired), None)


def newest() -> tuple[WorkflowRun, Artifact]:
    runs = _runs_on_main()[:_RUNS_TO_TRY]
    for run in runs:
        if artifact := _kept(github.artifacts(run, ARTIFACT)):
            return run, artifact
        tell(f"passing over {run.head_sha}: its CI run has no wheels, or they have expired")
    raise PackageMissing(f"none of the newest {len(runs)} runs of {WORKFLOW} on main has wheels")


def of_commit(commit: str) -> tuple[WorkflowRun, Artifact]:
    if len(commit) < 40:
        commit = github.full_commit(commit)
    runs = [run for run in github.workflow_runs(WORKFLOW, head_sha=commit) if run.head_sha == commit]
    # A pull request's run builds the commit merged into main, which is other code. It is never a substitute.
    runs = [run for run in runs if run.event != "pull_request"] or runs
    reason = f"{WORKFLOW} has not run for it"
    if runs:
        running = any(run.status != "completed" for run in runs)
        reason = "its CI run has not built them yet" if running else "its CI run built no wheels"
    for run in runs:
        artifacts = github.artifacts(run, ARTIFACT)
        if artifact := _kept(artifacts):
            if run.event == "pull_request":
                tell(f"{commit} is in a pull request, whose wheels are built from its merge with main")
            return run, artifact
        if artifacts:
            reason = "they have expired. Try the nightly of that day"
    raise PackageMissing(f"there are no dev packages of {commit}: {reason}")
