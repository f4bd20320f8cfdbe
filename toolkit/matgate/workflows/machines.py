"""Which machines a workflow may use for each runner."""

import json
import os
from pathlib import Path

import msgspec

from matgate.errors import UsageError, unknown_name
from matgate.records.plan import Labels

HOSTED = "ubuntu-24.04"


_DEFAULT: dict[str, Labels] = {"cpu": HOSTED}
# Only someone with write access can start these. Events that are not listed count as a stranger's.
_OWN_EVENTS = ("push", "schedule", "workflow_dispatch", "repository_dispatch", "release", "merge_group")


def read_machines(runs_on: str | None, known: list[str]) -> dict[str, Labels]:
    """From runners to `runs-on` values."""
    try:
        machines = msgspec.json.decode(runs_on, type=dict[str, Labels]) if runs_on else _DEFAULT
    except msgspec.DecodeError as error:
        raise UsageError(f'runs-on must be JSON such as {{"gfx942": ["Linux", "gfx942"]}}: {error}') from None
    for runner in machines:
        if runner not in known:
            raise UsageError(f"runs-on: {unknown_name('runner', runner, known)}")
    return machines


def hosted_only(machines: dict[str, Labels]) -> dict[str, Labels]:
    hosted = {runner: labels for runner, labels in machines.items() if labels == HOSTED}
    return hosted | {runner: labels for runner, labels in _DEFAULT.items() if runner in machines}


def may_be_a_forks() -> bool:
    """Whether this job's wheels or suites may come from a fork."""
    name = os.environ.get("GITHUB_EVENT_NAME")
    if not name or name in _OWN_EVENTS:
        return False
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if name == "workflow_run":
        head = event["workflow_run"].get("head_repository")
    else:
        head = event.get("pull_request", {}).get("head", {}).get("repo")
    return not head or head["full_name"] != os.environ["GITHUB_REPOSITORY"]
