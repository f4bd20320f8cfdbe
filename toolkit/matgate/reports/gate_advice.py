"""What a gate's verdict does and does not say, and what to do about it."""

import json

from matgate.records.gate import Finding, Gate

_ABOUT_SPEED = ("slowdown", "noise", "module_size", "compile_time")


def gate_remarks(gate: Gate) -> list[str]:
    remarks = []
    ran = [runner for runner in gate.runners if not runner.compile_only and runner.cases + runner.benchmarks]
    open_kinds = {item.kind for item in gate.findings if item.effect in ("block", "inconclusive")}
    if ran and open_kinds and open_kinds <= set(_ABOUT_SPEED):
        waived = any(item.effect == "waived" for item in gate.findings)
        what = (
            "Only timing is open" if open_kinds == {"noise"} else "The verdict is about speed or size alone"
        )
        remarks.append(f"Correctness is clean: no case got worse{', but for those waived' * waived}. {what}.")
    if gate.runners and not any(runner.benchmarks for runner in gate.runners):
        remarks.append(
            "Speed was not checked: there were no benchmarks. Add a suite that has some, such as benchmarks."
        )
    elif gate.runners and not any(benchmark.timing for benchmark in gate.benchmarks):
        remarks.append("Speed was not checked: no benchmark was timed.")
    if any(item.kind == "same_code" for item in gate.findings):
        labels = ", ".join(item.runner for item in gate.findings if item.kind == "same_code")
        remarks.append(f"Both sides compile to the same code for {labels}.")
    return remarks


def waiver_for(item: Finding) -> str:
    """For the policy's file."""
    return f"waivers: [{{id: {json.dumps(item.id)}, kind: {item.kind}, runners: {item.runner}, reason: WHY}}]"
