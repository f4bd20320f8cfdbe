"""Several GPUs in one pool. Each is the CPU under another name, behind the real `iree-run-module`."""

import pytest

from support.builds import lay_out_build

SHAPES = ",".join(f"{m}x4x4" for m in range(3, 11))
RUNNER = """
    driver: cards
    hardware: gpu
    flags:
      - --iree-hal-target-device=local
      - --iree-hal-local-target-device-backends=llvm-cpu
      - --iree-llvmcpu-target-cpu=generic
"""
CARDS = """
    case "$1" in --list_devices=*) echo cards://0 cards://1; exit;; esac
    card=${1#--device=cards://}
    shift
    echo "$card $*" >> LOG
    case "$card $*" in BROKEN) echo "no kernel image for this card" >&2; exit 1;; esac
    set -- --device=local-sync "$@"
"""


@pytest.fixture
def run_on_cards(matgate, write, tmp_path):
    """Gives the run, and the cards that were handed a case. `broken` is a pattern for calls that fail."""

    def run(*arguments, broken="none"):
        log = write("log", "")
        write("mine/runners/cards.yaml", RUNNER)
        script = CARDS.replace("LOG", str(log)).replace("BROKEN", broken)
        build = lay_out_build(tmp_path / "build", before_running=script)
        cases = "--shapes", SHAPES, "--types", "i32_i32", "--dynamic", "dynamic"
        done = matgate("run", *cases, "--suites", "mine", "--runner", "cards", "--iree", build, *arguments)
        return done, {line[0] for line in log.read_text().splitlines() if "x4xi32" in line}

    return run


def test_every_device_of_the_driver_takes_cases(run_on_cards):
    done, used = run_on_cards()
    assert (done.code, len(done.cases), used) == (0, 8, {"0", "1"})
    assert done.results["device"] == "cards://0, cards://1"


def test_a_named_device_works_alone(run_on_cards):
    done, used = run_on_cards("--device", "cards://1")
    assert (done.code, len(done.cases), used) == (0, 8, {"1"})


def test_a_device_that_cannot_run_the_canary_gets_no_case(run_on_cards):
    done, used = run_on_cards(broken="0*")
    assert (done.code, len(done.cases), used) == (0, 8, {"1"})
    assert done.results["device"] == "cards://1"


def test_without_a_fit_device_there_is_no_verdict(run_on_cards):
    done, used = run_on_cards(broken="*")
    assert (done.code, used) == (3, set())
    assert "no kernel image" in done.stderr
