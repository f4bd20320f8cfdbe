import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from matgate.families.matmul.axes import parse_shape
from matgate.families.table import parse_id
from matgate.records.results import CaseResult
from matgate.triage.failure import Failure
from matgate.triage.float_check import right_ranges
from matgate.triage.plain_inputs import failing_inputs
from matgate.triage.script import Script
from packages.samples import COMPILER_TOOLS, RUNTIME_TOOLS
from support.faults import BREAKS_DYNAMIC_M, ROUNDS_F32, options
from support.runs import cpu_run


def ending(folder, edit=lambda text: text):
    """Runs the script, with nothing of Python's on the PATH."""
    script = Path(folder, "edited.sh")
    script.write_text(edit(Path(folder, "repro.sh").read_text()))
    path = os.pathsep.join([str(COMPILER_TOOLS), str(RUNTIME_TOOLS), os.defpath])
    done = subprocess.run(["sh", script], env={"PATH": path}, capture_output=True, text=True)
    last = done.stdout.splitlines()[-1]
    assert (done.returncode == 0) == (last == "PASSED"), done.stderr
    return last


def test_a_wrong_result_is_shrunk_to_a_script_that_fails_until_it_is_right(matgate, tmp_path):
    flags = options("--iree-opt-const-eval=false", ROUNDS_F32)
    done = matgate("repro", "40x9x20-f32_f32-epilogue_relu-O3", *flags, "--shrink", "-j", 1, "--out", "bug")
    assert done.code == 0, done.output
    small = parse_id(done.stdout.split()[3])
    assert (max(parse_shape(small.shapes)) <= 2, small["epilogue"], small.variant) == (
        True,
        "none",
        "default",
    )
    report = (tmp_path / "bug/report.md").read_text()
    assert ROUNDS_F32 in report
    assert "const-eval" not in report
    assert ending(tmp_path / "bug") == "FAILED at compare"
    assert ending(tmp_path / "bug", lambda text: text.replace(ROUNDS_F32, "")) == "PASSED"


def test_a_changed_argument_is_shown(matgate, tmp_path):
    assert matgate("repro", "3x4x5-i8_i32-init_acc-check_inputs", "--out", "bug").code == 0
    assert ending(tmp_path / "bug") == "FAILED at inputs"
    assert ending(tmp_path / "bug", lambda text: text.replace("cmp acc.bin", "true")) == "PASSED"


def test_missing_evidence_is_shown(matgate, tmp_path):
    case = "16x16x16-f32_f32-with_encode-without_nonsense"
    assert matgate("repro", case, "--compile-only", "--shrink", "--out", "bug").code == 0
    assert ending(tmp_path / "bug") == "FAILED at evidence"
    tiled = ("-o case.vmfb", "-o case.vmfb --iree-opt-data-tiling")
    assert ending(tmp_path / "bug", lambda text: text.replace(*tiled)) == "PASSED"


def test_an_id_with_flags_is_found_in_the_last_run_and_no_file_is_overwritten(matgate, write, tmp_path):
    suite = write(
        "suite.yaml", f"cases: {{shapes: 16x24x64, types: f32_f32, dynamic: m, flags: {BREAKS_DYNAMIC_M}}}"
    )
    (case,) = matgate("run", suite, "--compile-only").cases
    assert matgate("repro", case, "--compile-only").code == 0
    assert ending(tmp_path / "matgate-out/repro" / case) == "FAILED at compile"

    mine = write("mine/report.md", "My notes")
    assert matgate("repro", case, "--compile-only", "--out", "mine").code == 2
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "My notes")


def test_a_passing_case_has_no_repro(matgate, tmp_path):
    done = matgate("repro", "2x2x2-i32_i32", "--out", "bug")
    assert (done.code, "nothing to reproduce" in done.stderr, (tmp_path / "bug").exists()) == (3, True, False)


@pytest.mark.parametrize(
    "case_id",
    [
        "9x12x20-f16_f32-layout_nnt-epilogue_narrow-data_special",
        "batch_matmul-3x4x9-bf16_bf16-batch_2-data_real",
        "3x4x5-cf32_cf32",
        "dot-1x1x9-f64_f64",
    ],
)
def test_the_script_passes_a_right_result_and_fails_a_nan(case_id, cache, tmp_path):
    case = parse_id(case_id)
    run = cpu_run(cache)
    failure = Failure(run, CaseResult(id=case.id, outcome="fail", observed="fail", axes=case.stored))
    Script(failure, tmp_path, failure.recipe.flags, failing_inputs(failure), inline=True)
    assert ending(tmp_path) == "PASSED"
    [result] = tmp_path.glob("run.*/result.bin")
    spoil = f"head -c {result.stat().st_size} /dev/zero | tr '\\000' '\\377' > result.bin"
    script = tmp_path / "repro.sh"
    script.write_text(script.read_text().replace("cat result.txt", spoil))
    assert ending(tmp_path) == "FAILED at compare"


@pytest.mark.parametrize("name", ["float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz", "bfloat16"])
@pytest.mark.parametrize(
    ("value", "tolerance", "flushable"),
    [
        (1.5, 0, False),
        (1.3, 0.4, False),
        (-2, 0.5, True),
        (0, 0, False),
        (200, 1e9, False),
        (np.nan, 0, False),
    ],
)
def test_the_ranges_hold_just_the_right_bit_patterns(name, value, tolerance, flushable):
    kind = np.dtype(getattr(ml_dtypes, name))
    if "fnuz" in name and tolerance > value:
        tolerance = value / 2  # Its one NaN has the bits of -0, so it lies within any range around zero.
    limits = np.iinfo(f"i{kind.itemsize}")
    places = np.arange(limits.min, limits.max + 1).astype(limits.dtype)
    with np.errstate(invalid="ignore"):
        floats = np.where(places < 0, places ^ limits.max, places).view(kind).astype(float)
    right = (
        np.isnan(floats)
        if np.isnan(value)
        else (abs(floats - value) <= tolerance) | (flushable & (floats == 0))
    )
    low, high, other_low, other_high = right_ranges(*np.array([[value], [tolerance], [flushable]]), kind)
    accepted = ((low <= places) & (places <= high)) | ((other_low <= places) & (places <= other_high))
    assert np.array_equal(accepted, right)
