"""Timing through a stand-in for iree-benchmark-module, which answers with the times that it is given."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest

from matgate.bench.inputs import dense_inputs
from matgate.bench.neighbours import warn_of_cliffs
from matgate.bench.rounds import Stand, time_in_rounds
from matgate.bench.timer import Pace, TimingFailed, ToolTimer, find_pace
from matgate.families.table import parse_id
from matgate.files import locked
from matgate.records.benchmarks import Benchmark, Sample


def rows(*microseconds, **more):
    row = {"run_type": "iteration", "cpu_time": 1, "time_unit": "us", "iterations": 1}
    aggregate = {"run_type": "aggregate", "real_time": float("nan")}
    return json.dumps(
        {"benchmarks": [*(row | {"real_time": time} | more for time in microseconds), aggregate]}
    )


def timer(folder, output, name="tool", then="", repeat=1):
    script = f"echo {name} \"$@\" >> calls; echo '{output}'; {then}"
    return ToolTimer(("sh", "-c", script, name), folder, repeat, timeout=30)


def test_a_sample_leaves_out_slow_repetitions_and_a_lucky_one(tmp_path):
    sample = timer(tmp_path, rows(900, 10, 40, 20, 30, 50, 60, 70, 80), repeat=100).sample(Pace(2, 9))
    assert sample.seconds == pytest.approx(20e-6)
    assert "--batch_size=100 --benchmark_min_time=200x" in (tmp_path / "calls").read_text()


@pytest.mark.parametrize(
    ("output", "then", "message"),
    [
        (rows(5), "echo no device >&2; exit 1", "exit code 1: no device"),
        (rows(5), "kill -SEGV $$", "SIGSEGV"),
        (rows(0, error_occurred=True, error_message="it broke"), "", "it broke"),
        (rows(), "", "measured no time"),
        (rows(0), "", "measured no time"),
        ("{", "", "cannot read the output"),
    ],
)
def test_a_failed_tool_gives_no_time(tmp_path, output, then, message):
    with pytest.raises(TimingFailed, match=message):
        timer(tmp_path, output, then=then).sample(Pace(1, 2))


def test_a_hung_tool_gives_no_time(tmp_path):
    with pytest.raises(TimingFailed, match="timed out"):
        replace(timer(tmp_path, rows(5), then="sleep 60"), timeout=0.05).sample(Pace(1, 2))


def test_the_slower_side_sets_the_pace(tmp_path):
    quick, slow = timer(tmp_path, rows(10)), timer(tmp_path, rows(100_000))
    assert find_pace(quick).iterations > 1
    assert find_pace(quick, slow) == Pace(1, 2)


def test_sides_alternate_in_both_orders_at_one_pace(tmp_path):
    baseline, candidate = timer(tmp_path, rows(1000), "old"), timer(tmp_path, rows(2000), "new")
    stands = [Stand(lambda _, side=side: [side]) for side in (baseline, candidate)]
    [(_, series)] = time_in_rounds(stands, ["case"], lambda series: len(series.rounds) < 30)
    assert {(old.seconds, new.seconds) for old, new in series.rounds} == {(0.001, 0.002)}
    names, paces = zip(
        *(line.split(" ", 1) for line in (tmp_path / "calls").read_text().splitlines()[4:]), strict=True
    )
    assert set(zip(names[::2], names[1::2], strict=True)) == {("old", "new"), ("new", "old")}
    assert len(set(paces)) == 1


@pytest.mark.parametrize(("microseconds", "repeat"), [(12, 256), (400, 16), (114_000, 1)])
def test_dispatches_are_repeated_only_as_often_as_a_kernel_needs(tmp_path, microseconds, repeat):
    ladder = [timer(tmp_path, rows(microseconds), repeat=each) for each in (1, 16, 256)]
    list(time_in_rounds([Stand(lambda _: ladder)], ["case"], lambda series: False))
    assert f"--batch_size={repeat} " in (tmp_path / "calls").read_text().splitlines()[-1]


def test_a_second_timing_waits_for_the_lock(tmp_path):
    entered = threading.Event()

    def second():
        with locked(tmp_path, wait=True):
            entered.set()

    with locked(tmp_path):
        threading.Thread(target=second).start()
        assert not entered.wait(0.1)
    assert entered.wait(30)


@pytest.mark.parametrize(
    "case_id",
    [
        "8x8x4096-bf16_bf16-init_acc",
        "8x8x8-f32_f32-data_zero_identity_zero",
        "8x8x8-i8_i4_i32",
        "8x8x8-ui8_i64",
        "8x8x8-cf32_cf32-layout_tt",
        "scaled_matmul-8x8x64-f4E2M1FN_f32",
    ],
)
def test_timed_inputs_are_finite_and_never_zero(case_id):
    inputs = dense_inputs(parse_id(case_id).program())
    for tensor in inputs.graph.arguments:
        values = inputs.values[tensor.name].astype(complex)
        assert values.shape == tensor.shape
        assert np.all(np.isfinite(values) & (abs(values) >= 0.5))


@pytest.mark.parametrize(
    ("case_id", "seconds", "warned"),
    [
        ("255x257x256-f32_f32", 5.0, True),
        ("255x257x256-f32_f32", 1.5, False),
        ("240x256x256-f32_f32", 5.0, False),
        ("255x257x256-f16_f16", 5.0, False),
        ("17x257x256-f32_f32", 5.0, False),
    ],
)
def test_only_an_unaligned_shape_far_below_its_neighbour_is_warned_of(case_id, seconds, warned):
    def timed(name, time):
        case = parse_id(name)
        operations = 2 * case.program().graph.terms
        return Benchmark(
            id=name, axes=case.stored, operations=operations, outcome="pass", samples=(Sample(time, time, 1),)
        )

    aligned, other = warn_of_cliffs([timed("256x256x256-f32_f32", 1.0), timed(case_id, seconds)])
    assert not aligned.warning
    assert other.warning == ("only 20% of the speed of the aligned 256x256x256" if warned else "")
