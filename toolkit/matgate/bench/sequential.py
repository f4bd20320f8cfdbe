"""Tells a slowdown from noise, from pairs of times that arrive one by one.

This is a sign test on the median ratio within pairs, so it assumes nothing about the shape of the noise. Its
evidence is a likelihood ratio averaged over the alternatives. By Ville's inequality that exceeds 1/risk with
a chance of at most `risk`, however often it is looked at, so sampling may stop as soon as there is an answer.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from matgate.records.gate import Answer, Timing
from matgate.records.parts import Pair

_FALSE_NEWS = 0.02  # A speed-up decides nothing, so it is told on less evidence.


class Tighter(NamedTuple):
    """Thresholds for a quiet device. They do not hold for short kernels, which vary between processes."""

    ignore: float
    catch: float
    from_seconds: float


@dataclass(frozen=True, kw_only=True)
class SlowdownRule:
    """All but the limits are fractions: 0.05 is 5%."""

    ignore: float  # A block shows that the slowdown is more than this,
    catch: float  # and a pass that it is less than this.
    false_block: float  # The chance of a wrong block, for all of a runner's benchmarks together.
    false_pass: float  # The chance that a slowdown of `catch` passes.
    max_pairs: int
    max_seconds: float
    tighter: Tighter | None = None


def judge_pairs(pairs: Sequence[Pair], rule: SlowdownRule, compared: int = 1) -> Timing:
    """`compared` counts the benchmarks that share the chance of a wrong block."""
    if rule.tighter and statistics.median(map(min, pairs)) >= rule.tighter.from_seconds:
        rule = replace(rule, ignore=rule.tighter.ignore, catch=rule.tighter.catch)
    ratios = sorted(candidate / baseline for baseline, candidate in pairs)
    for_block = _majority(len(ratios), rule.false_block / compared)
    # A wrong pass needs the slow benchmark itself to pass, so other benchmarks do not add to that risk.
    for_pass = _majority(len(ratios), rule.false_pass)
    low = ratios[-for_pass] if for_pass else None
    high = ratios[for_pass - 1] if for_pass else None
    answer: Answer = "open"
    if high is not None and high < 1 + rule.catch:
        for_news = _majority(len(ratios), _FALSE_NEWS)
        answer = "faster" if for_news and ratios[for_news - 1] < 1 / (1 + rule.catch) else "same"
    elif for_block and ratios[-for_block] > 1 + rule.ignore:
        answer = "slower"
    baseline_seconds = statistics.median(baseline for baseline, _ in pairs)
    return Timing(
        answer=answer,
        baseline_seconds=baseline_seconds,
        candidate_seconds=baseline_seconds * statistics.median(ratios),
        ratio=statistics.median(ratios),
        low=low,
        high=high,
        pairs=len(pairs),
    )


def wants_more(pairs: Sequence[Pair], seconds: float, rule: SlowdownRule, compared: int = 1) -> bool:
    """Whether to time another pair, after `seconds` spent on these."""
    if not pairs:
        return True
    timing = judge_pairs(pairs, rule, compared)
    # The slower a candidate, the sooner time is up. That must not save it from a block.
    out_of_time = seconds >= rule.max_seconds and _majority(len(pairs), rule.false_block / compared)
    return timing.answer == "open" and len(pairs) < rule.max_pairs and not out_of_time


@cache
def _majority(count: int, risk: float) -> int | None:
    """How many of `count` ratios must lie beyond a value to show that their median does."""
    ways = 0
    for beyond in range(count + 1):
        # The evidence is 2^(count+1) times the integral of p^beyond (1-p)^(count-beyond) from 1/2 to 1.
        ways += math.comb(count + 1, beyond)
        if ways / ((count + 1) * math.comb(count, beyond)) >= 1 / risk:
            return beyond
    return None
