"""What one case's two observations mean for the gate. Expectations play no part."""

from collections.abc import Iterator
from typing import get_args

from matgate.records.gate import Finding, Kind, finding
from matgate.records.observation import COMPILE_STAGES, WRONG_ANSWER_STAGES, Mismatch, Stage
from matgate.records.rerun import bisect_command, pinned_spec, rerun_command
from matgate.records.results import CaseResult, Results

_STAGES = get_args(Stage)


def case_findings(baseline: Results, candidate: Results) -> Iterator[Finding]:
    before = {case.id: case for case in baseline.cases}
    after = {case.id: case for case in candidate.cases}
    for case_id in after | before:
        old, new = before.get(case_id), after.get(case_id)
        where = {"runner": candidate.runner, "id": case_id}
        if old is None or new is None:
            yield finding("missing", f"no result with the {'candidate' if old else 'baseline'}", **where)
        elif kind := classify(old, new):
            if new.observed in ("fail", "error"):
                where["rerun"] = rerun_command(candidate, new, ignoring_rules=True)
            if new.observed == "fail":
                where["cause"] = f"{new.stage}: {new.cause}"
            if new.observed == "fail" and old.observed in ("pass", "compiled"):
                where["bisect"] = bisect_between(baseline, candidate, new)
            yield finding(kind, f"the candidate {_tell(new)}; the baseline {_tell(old)}", **where)


def bisect_between(baseline: Results, candidate: Results, case: CaseResult) -> str:
    """Empty unless the two differ in their packages alone."""
    is_one_package = baseline.iree.compiler_name == candidate.iree.compiler_name
    if is_one_package or baseline.options.flags != candidate.options.flags:
        return ""
    return bisect_command(candidate, case, pinned_spec(baseline.iree), pinned_spec(candidate.iree))


def classify(old: CaseResult, new: CaseResult) -> Kind | None:
    if "error" in (old.observed, new.observed):
        return "error"
    match new.observed:
        case "fail":
            return _classify_failure(old, new)
        case "pass":
            return "fixed" if old.observed == "fail" else None
        case "skip":
            return None if old.observed == "skip" else "not_checked"
    # The candidate only compiled, which hides whatever the baseline showed by running.
    if old.observed != "fail":
        return "not_checked" if old.observed == "pass" else None
    return "fixed" if old.stage in COMPILE_STAGES else "not_checked"


def _classify_failure(old: CaseResult, new: CaseResult) -> Kind:
    same_kind = old.observed == "fail" and (old.stage, old.cause) == (new.stage, new.cause)
    if new.stage in WRONG_ANSWER_STAGES:
        # A known wrong answer excuses only itself.
        if same_kind and (old.message, old.mismatch) == (new.message, new.mismatch):
            return "shared_failure"
        return "changed_failure" if same_kind and _is_milder(new.mismatch, old.mismatch) else "wrong_answer"
    if same_kind:
        return "shared_failure"
    if (old.stage, new.stage) == ("evidence", "run"):
        return "new_failure"  # A case without its evidence is still run.
    if old.observed in ("pass", "compiled"):
        return "new_failure"
    if old.observed == "fail" and _STAGES.index(new.stage) < _STAGES.index(old.stage):
        return "new_failure"  # The baseline got further.
    return "changed_failure"


def _is_milder(new: Mismatch | None, old: Mismatch | None) -> bool:
    """Fewer elements are wrong, in no new place, and by no more."""
    if new is None or old is None or new.largest_error is None or old.largest_error is None:
        return False
    cells = zip("".join(new.picture), "".join(old.picture), strict=False)
    has_spread = new.total > old.total or any(now > before for now, before in cells)
    return new.wrong < old.wrong and new.largest_error <= old.largest_error and not has_spread


def _tell(case: CaseResult) -> str:
    verb = {
        "pass": "passes",
        "fail": f"fails at {case.stage}",
        "compiled": "compiles and is not run",
        "skip": "skips it",
        "error": "ends in an error",
    }[case.observed]
    summary = case.headline[:300]
    return f"{verb} ({summary})" if summary and case.observed != "pass" else verb
