"""The sequential test, on simulated machines. Every run of these draws the same numbers."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest
from scipy import integrate

from matgate.bench.sequential import judge_pairs, wants_more
from matgate.cases.folder import SuitesFolder
from matgate.gate.policy import read_policy

RULE = read_policy(SuitesFolder()).slowdown


def quiet(rng):
    """2% of jitter, and one sample in ten is disturbed."""
    return rng.lognormvariate(0, 0.02) * (1 + rng.expovariate(2) * (rng.random() < 0.1))


def busy(rng):
    return rng.lognormvariate(0, 0.05) * rng.choice((1, 1.5, 2, 4))


def trials(noise, slowdown, count, rule=RULE, compared=10):
    rng = random.Random(f"{noise.__name__} {slowdown}")
    for _ in range(count):
        pairs = []
        while wants_more(pairs, 0, rule, compared):
            pairs.append((noise(rng), noise(rng) * (1 + slowdown)))
        yield judge_pairs(pairs, rule, compared)


def answers(*arguments, **options):
    return Counter(timing.answer for timing in trials(*arguments, **options))


def test_equal_sides_pass_after_few_pairs():
    timings = list(trials(quiet, 0, 300))
    assert {timing.answer for timing in timings} == {"same"}
    assert sum(timing.pairs for timing in timings) / len(timings) < 25


def gpu(rng):
    """The ratio of a pair lies within 2%."""
    return rng.lognormvariate(0, 0.006)


def test_a_quiet_runner_catches_two_percent_but_not_in_a_short_kernel():
    rule = read_policy(SuitesFolder()).slowdown_for("sm_80")
    assert answers(gpu, 0, 200, rule) == {"same": 200}
    assert answers(gpu, 0.02, 200, rule) == {"slower": 200}
    assert judge_pairs([(12e-6, 12.3e-6)] * 30, rule).answer == "same"


def test_the_two_times_never_contradict_their_ratio():
    timing = judge_pairs([(9, 9.9), (9.1, 5), (5, 5.5)], RULE)
    assert timing.candidate_seconds / timing.baseline_seconds == pytest.approx(timing.ratio)


def test_a_busy_machine_never_blocks():
    found = answers(busy, 0, 100)
    assert found["slower"] == 0
    assert found["open"] > 0


@pytest.mark.parametrize(("slowdown", "at_least"), [(0.05, 190), (0.10, 200), (3, 200)])
def test_a_slowdown_is_blocked(slowdown, at_least):
    assert answers(quiet, slowdown, 200)["slower"] >= at_least


def test_noise_does_not_turn_a_slowdown_into_a_pass():
    assert set(answers(busy, 0.10, 100)) == {"slower", "open"}


def test_a_speed_up_is_told():
    assert answers(quiet, -0.2, 50)["faster"] >= 40


def test_looking_after_every_pair_keeps_the_stated_risks():
    rule = replace(RULE, false_block=0.05, false_pass=0.05, max_pairs=100)
    assert 0 < answers(busy, rule.ignore, 400, rule, compared=1)["slower"] <= 20
    assert 0 < answers(busy, rule.catch, 400, rule, compared=1)["same"] <= 20


def test_more_benchmarks_need_more_evidence():
    pairs = [(1.0, 2.0)] * 18
    assert judge_pairs(pairs, RULE, compared=1).answer == "slower"
    assert judge_pairs(pairs, RULE, compared=100).answer == "open"


@pytest.mark.parametrize("count", [20, 45, 120])
def test_the_bound_is_where_the_integrated_likelihood_ratio_says(count):
    def evidence(beyond):
        return integrate.quad(lambda p: 2 * (2 * p) ** beyond * (2 - 2 * p) ** (count - beyond), 0.5, 1)[0]

    needed = next(beyond for beyond in range(count + 1) if evidence(beyond) >= 1 / RULE.false_pass)
    assert judge_pairs([(1, rank) for rank in range(1, count + 1)], RULE).high == needed


def test_time_running_out_does_not_save_a_very_slow_candidate():
    pairs = []
    while wants_more(pairs, math.inf, RULE):
        pairs.append((1.0, 80.0))
    assert judge_pairs(pairs, RULE).answer == "slower"


def test_time_running_out_ends_an_open_question():
    pairs = [(1.0, 2.0), (2.0, 1.0)] * 15
    assert wants_more(pairs, 0, RULE)
    assert not wants_more(pairs, RULE.max_seconds, RULE)
