"""Measures how far the gate can be trusted on this machine, for the table in docs/gate.md.

It gates the installed IREE against itself, quietly and beside busy processes, and against planted slowdowns.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from matgate.caches.folder import cache_folder
from matgate.cases.folder import SuitesFolder
from matgate.gate.decision import decide_alone
from matgate.gate.policy import read_policy
from matgate.gate.running import SideBySide, storing
from matgate.host import describe_host
from matgate.processes import Children
from matgate.records.gate import Gate, read_gate
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import SILENT, Settings
from matgate.workloads.sources import Order, from_suites
from matgate.workloads.workload import BundleWorkload

# From about 0.1 to 10 ms each, on two cores with AVX-512.
SHAPES = (
    "256x256x256,384x384x256,384x384x384,512x512x256,512x512x512,"
    "123x257x129,640x640x640,768x768x768,896x896x896,1216x1216x1216"
)
# Each 1% more of this K is 16 more, so a planted slowdown never changes the alignment. The operands stay
# within the cache, since time would otherwise grow faster than K. The table shows the measured ratio.
PLANTED_K = 1600
HEADINGS = (
    "Trial",
    "Gates",
    "Pass",
    "Block",
    "Inconclusive",
    "Median s",
    "Median pairs",
    "Median ratio",
    "ms",
)


@click.command(help=__doc__)
@click.option("--quiet", default=0, help="Gates of 10 benchmarks against themselves.")
@click.option("--busy", default=0, help="The same, beside busy processes.")
@click.option("--neighbours", default=1, show_default=True, help="How many busy processes.")
@click.option("--planted", default=0, help="Gates of one benchmark, for each --percent.")
@click.option("--percent", type=int, multiple=True, default=(10, 5), help="More K. Default: 10 and 5.")
@click.option("--busy-seconds", type=float, help="The policy's max_seconds for --busy, to end sooner.")
@click.option("--shapes", default=SHAPES, help="The benchmarks of --quiet and --busy.")
def main(
    quiet: int,
    busy: int,
    neighbours: int,
    planted: int,
    percent: tuple[int, ...],
    busy_seconds: float | None,
    shapes: str,
) -> None:
    host = describe_host()
    print(f"{host.cpu}, {host.cores} cores\n")
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    with tempfile.TemporaryDirectory(prefix="matgate-") as name:
        folder = Path(name)
        if quiet:
            trial("against itself", quiet, self_gate(folder, shapes))
        for more in percent if planted else ():
            trial(f"{more}% more K", planted, planted_gate(folder, more))
        if busy:
            gate_itself = self_gate(folder, shapes, busy_seconds)
            with ExitStack() as stack:
                for _ in range(neighbours):
                    stack.enter_context(Children().start([sys.executable, "-c", "while True: pass"]))
                trial(f"against itself, {neighbours} busy", busy, gate_itself)


def self_gate(folder: Path, shapes: str, max_seconds: float | None = None) -> Callable[[], Gate]:
    """The whole command, as a user runs it."""
    suite, policy = folder / "suite.yaml", folder / "policy.yaml"
    policy.write_text(f"slowdown: {{max_seconds: {max_seconds}}}" if max_seconds else "")
    suite.write_text(f"benchmarks: {{shapes: [{shapes}], types: f32_f32}}")
    matgate = [sys.executable, "-m", "matgate"]
    subprocess.run(
        [*matgate, "bench", suite, "--compile-only", "--out", folder / "warm"], capture_output=True
    )

    def run() -> Gate:
        sides = ["--baseline", "installed", "--candidate", "installed", "--policy", str(policy)]
        subprocess.run([*matgate, "gate", suite, *sides, "--out", folder / "out"], capture_output=True)
        return read_gate(folder / "out")

    return run


def planted_gate(folder: Path, percent: int) -> Callable[[], Gate]:
    """The gate's own code, on a candidate whose timed module and inputs have more K behind the same name."""
    baseline, longer = (built(folder, k) for k in (PLANTED_K, PLANTED_K * (100 + percent) // 100))
    assert baseline.benchmarks and longer.benchmarks
    timed = dict(zip(baseline.benchmarks.timed, longer.benchmarks.timed.values(), strict=True))
    candidate = replace(baseline, benchmarks=replace(baseline.benchmarks, timed=timed))
    policy = read_policy(SuitesFolder())

    def run() -> Gate:
        with storing(folder / "out") as store:
            SideBySide(baseline, candidate, policy, store).run()
        return decide_alone(folder / "out", policy)

    return run


def built(folder: Path, k: int) -> BundleWorkload:
    request = SelectionRequest(targets=(f"256x64x{k}-f32_f32",))
    settings = Settings(cache=cache_folder(None))
    workload = from_suites(Order(request, IreeRequest(), settings, judging=False), ("benchmarks",))
    benchmarks = workload.built_benchmarks(folder / str(k), 1, SILENT)
    return BundleWorkload(workload.run, workload.sections, workload.judging, benchmarks)


def trial(name: str, count: int, run: Callable[[], Gate]) -> None:
    gates, seconds = [], []
    for number in range(1, count + 1):
        started = time.monotonic()
        gates.append(gate := run())
        seconds.append(time.monotonic() - started)
        print(f"{name} {number}: {gate.verdict} in {seconds[-1]:.1f} s", *gate.reasons, file=sys.stderr)
    if not gates:
        return
    timings = [row.timing for gate in gates for row in gate.benchmarks if row.timing]
    if not timings:
        raise click.ClickException("nothing was timed")
    verdicts = Counter(gate.verdict for gate in gates)
    times = [timing.baseline_seconds * 1e3 for timing in timings]
    print_row(
        name,
        count,
        *(verdicts[verdict] for verdict in ("pass", "block", "inconclusive")),
        f"{statistics.median(seconds):.1f}",
        f"{statistics.median(timing.pairs for timing in timings):.0f}",
        f"{statistics.median(timing.ratio for timing in timings):.3f}",
        f"{min(times):.2f} to {max(times):.2f}",
    )


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
