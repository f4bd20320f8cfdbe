"""Compiling many functions in few calls, so that a bad one still costs only its own cases."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from matgate.bundles.compiler import Attempt
from matgate.bundles.plan import Job

_BATCH_FUNCTIONS = 48
_BATCH_CHARACTERS = 4_000_000
_WORTH_A_CORE = 3  # Fewer functions than this do not repay another start of the compiler.

Compile = Callable[[list[Job]], Attempt]


def make_batches(jobs: list[Job], cores: int, alone: Collection[Job]) -> list[list[Job]]:
    """Neighbours stay together. The largest batch is first, so that small ones fill the cores at the end."""
    batches = []
    by_flags: dict[tuple[str, ...], list[Job]] = defaultdict(list)
    for job in jobs:
        if job.evidence or job in alone:
            batches.append([job])
        else:
            by_flags[job.flags].append(job)
    for group in by_flags.values():
        characters = sum(len(job.function.text) for job in group)
        count = math.ceil(max(len(group) / _BATCH_FUNCTIONS, characters / _BATCH_CHARACTERS))
        share = max(round(cores * len(group) / len(jobs)), 1)
        count = max(count, min(math.ceil(count / share) * share, len(group) // _WORTH_A_CORE))
        size = math.ceil(len(group) / count)
        batches += [group[start : start + size] for start in range(0, len(group), size)]
    return sorted(batches, key=len, reverse=True)


def compile_batch(jobs: list[Job], compile_together: Compile, retrying: bool = False) -> dict[Job, Attempt]:
    attempt = compile_together(jobs)
    if len(jobs) == 1 or attempt.module or attempt.flag_rejected:
        return dict.fromkeys(jobs, replace(attempt, seconds=attempt.seconds / len(jobs)))

    # Halving after a hang would wait out the time limit once for each level.
    suspects = attempt.suspects if attempt.repeatable else jobs
    rest = [job for job in jobs if job not in suspects]
    parts = [[job] for job in suspects] + ([rest] if suspects and not retrying else _halves(rest))
    attempts: dict[Job, Attempt] = {}
    for part in filter(None, parts):
        attempts |= compile_batch(part, compile_together, retrying=True)

    if attempt.repeatable and all(each.module for each in attempts.values()):
        together = _fewest_that_fail(jobs, compile_together)
        message = f"only in a batch of {len(together)} functions that each compile alone: {attempt.message}"
        # No part of it is cached, or the next run would not form this batch, and would pass.
        attempts = {job: replace(each, repeatable=False) for job, each in attempts.items()}
        attempts |= dict.fromkeys(together, replace(attempt, message=message, repeatable=False))
    return attempts


def _halves(jobs: list[Job]) -> list[list[Job]]:
    return [jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]]


def _fewest_that_fail(jobs: list[Job], compile_together: Compile) -> list[Job]:
    size = len(jobs) // 2
    while size and len(jobs) > 2:
        for start in range(0, len(jobs), size):
            fewer = jobs[:start] + jobs[start + size :]
            if len(fewer) > 1 and compile_together(fewer).stage == "compile":
                jobs = fewer
                break
        else:
            size //= 2
    return jobs
