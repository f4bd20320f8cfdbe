"""Cases as lines of a suite file."""

import shlex

import yaml

from matgate.cases.flags import merge_flags
from matgate.families.case import DEFAULT_VARIANT, Case, evidence_as_written
from matgate.families.files import LISTS
from matgate.triage.explore import Discovery


def suite_line(case: Case, flags: tuple[str, ...] = ()) -> str:
    """`flags` are those of the command line, which a suite must carry itself."""
    axes = case.family.as_written(case)
    group: dict[str, object] = {
        name: int(value) if value.isdecimal() else value for name, value in axes.items()
    }
    group |= {key: shlex.split(axes[key]) for key in LISTS if key in axes}
    if case.variant != DEFAULT_VARIANT:
        group["variants"] = case.variant
    if case.evidence:
        group["evidence"] = list(map(evidence_as_written, case.evidence))
    if case.flags or flags:
        group["flags"] = list(merge_flags(case.flags, flags))
    return "- " + yaml.safe_dump(group, default_flow_style=True, sort_keys=False, width=10**9).strip()


def discovery_headline(discovery: Discovery) -> str:
    result = discovery.failure.result
    what = f"fails at {result.stage}" if result.stage else "an error of the machine or of matgate"
    return f"{what}: {result.headline}"


def suite_of(discoveries: list[Discovery]) -> list[str]:
    """Wrong answers come first."""
    lines = ["cases:"] if discoveries else ["# Nothing new was found."]
    for discovery in sorted(discoveries, key=lambda discovery: not discovery.is_silent):
        failure = discovery.failure
        note = f"{discovery.count} like it" + ("" if discovery.shrunk else ", not fully shrunk")
        lines.append(f"  # {failure.result.id} ({note}) {discovery_headline(discovery)}")
        lines.append(f"  {suite_line(failure.case, failure.run.settings.flags)}")
    return lines
