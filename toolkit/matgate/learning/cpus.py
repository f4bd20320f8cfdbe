"""Telling the CPUs of runs apart, for faults that only some of them have."""

from matgate.expectations.rules import Rule
from matgate.host import describe_host
from matgate.records.results import Results

# What decides IREE's vector sizes and tiles, so the likeliest causes. Any other feature comes after them.
_LIKELIEST = ("x86_64", "aarch64", "avx512f", "avx2", "sve", "avx512bf16", "avx512vnni", "i8mm", "dotprod")


def holds_for(rule: Rule, run: Results) -> bool:
    """Whether the run's CPU is one that the rule is about."""
    if not rule.cpu_features:
        return True
    if run.cpu_features or run.host.cpu == describe_host().cpu:
        return rule.holds_on(run.cpu_features)
    # These results do not list their CPU's features, but they tell whether the rule was applied.
    applied = (case for case in run.cases if case.outcome in ("xfail", "xpass"))
    return any(case.expectation.endswith(f": {rule.reason}") for case in applied)


def telling_features(failing: list[Results], passing: list[Results]) -> list[str] | None:
    """Conditions that the CPUs of all failing runs meet and those of no passing run, if there are any."""
    if not all(run.cpu_features for run in (*failing, *passing)):
        return None
    bad = [set(run.cpu_features or ()) for run in failing]
    good = [set(run.cpu_features or ()) for run in passing]
    in_all, in_any = set.intersection(*bad), set.union(*bad)

    conditions = []
    while good:
        # For each condition that every failing CPU meets, the passing CPUs that meet it too.
        left_by = {}
        for name in (*_LIKELIEST, *sorted(in_any.union(*good))):
            if name in in_all:
                left_by[name] = [features for features in good if name in features]
            elif name not in in_any:
                left_by[f"not {name}"] = [features for features in good if name not in features]
        best = min(left_by, key=lambda condition: len(left_by[condition]))
        if len(left_by[best]) == len(good):
            return None
        conditions.append(best)
        good = left_by[best]
    return conditions
