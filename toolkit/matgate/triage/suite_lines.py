"""A case as one line of a suite file."""

import yaml

from matgate.cases.axes import AXES
from matgate.cases.case import DEFAULTS, Case
from matgate.cases.flags import merge_flags


def suite_line(case: Case, flags: tuple[str, ...] = ()) -> str:
    """`flags` are those of the command line, which a suite must carry itself."""
    group: dict[str, object] = {
        axis: value for axis in AXES if (value := getattr(case, axis)) != DEFAULTS.get(axis)
    }
    if case.op == "batch_matmul":
        group["batch"] = int(case.batch)
    if case.evidence:
        group["evidence"] = [
            item.replace("without_", "not ", 1).removeprefix("with_") for item in case.evidence
        ]
    if case.flags or flags:
        group["flags"] = list(merge_flags(case.flags, flags))
    return "- " + yaml.safe_dump(group, default_flow_style=True, sort_keys=False, width=10**9).strip()
