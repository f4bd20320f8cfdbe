"""Times matgate beside its baselines, and prints the table of docs/performance.md. Needs a quiet machine."""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

from matgate.bundles.recipe import Recipe
from matgate.cases.folder import SuitesFolder
from matgate.cases.selection import filter_cases, load_cases
from matgate.devices.tools import write_tool_inputs
from matgate.execute.buffers import argument_buffers
from matgate.families.table import load_case
from matgate.host import describe_host
from matgate.oracle.data.draw import draw_calls
from matgate.packages.resolve import resolve
from matgate.records.results import read_results

JOBS = 2
SELECTION = ["intree", "-k", "dt_uk", "-j", str(JOBS)]
FAMILIES = ["fusions", "quantized", "convolution", "attention", "frontends", "--shard", "1/4"]
ADDED_PAIR = "f32_f32"
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def call(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def matgate(*arguments: str | Path) -> None:
    call(Path(sys.executable).with_name("matgate"), *arguments)


def measure(work: Callable[[], object]) -> Cost:
    def cpu_of_children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.perf_counter(), cpu_of_children()
    work()
    return Cost(time.perf_counter() - wall, cpu_of_children() - cpu)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs))


def side_by_side(rounds: int, *works: Callable[[], object]) -> list[Cost]:
    """In alternation, so that a change in the machine's pace meets all alike."""
    table = [[measure(work) for work in works] for _ in range(rounds)]
    return [median(column) for column in zip(*table, strict=True)]


class Trial:
    """The in-tree shapes on six type pairs, static and dynamic, with data tiling and microkernels."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cache = folder / "cache"
        self.places: list[str | Path] = ["--cache", self.cache, "--out", folder / "out"]
        self.toolchain = resolve("installed", folder)
        suites = SuitesFolder()
        runner = suites.runner("cpu")
        cases = filter_cases(load_cases(["intree"], suites, runner, "cases"), "dt_uk")
        self.recipes = [Recipe(case, runner, self.toolchain.info.compiler) for case in cases]
        self.pairs = sorted({case.types for case in cases})
        for pair in self.pairs:
            texts = dict.fromkeys(
                recipe.unit.function.text for recipe in self.recipes if recipe.case.types == pair
            )
            (folder / f"{pair}.mlir").write_text("".join(texts))
        self.shapes_added = 0

    def compile(self, source: Path, flags: Sequence[str] = ()) -> None:
        assert self.toolchain.compiler
        call(
            self.toolchain.compiler.executable,
            source,
            "-o",
            source.with_suffix(".vmfb"),
            *(flags or self.recipes[0].flags),
        )

    def bare_compiler(self) -> None:
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(self.compile, [self.folder / f"{pair}.mlir" for pair in self.pairs]))

    def cold_run(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)
        matgate("run", *SELECTION, *self.places)

    def process_per_case(self) -> Cost:
        """Its files are written beforehand, and it compares nothing: both favour the baseline."""
        calls = []
        for recipe in self.recipes:
            (folder := self.folder / recipe.case.id).mkdir()
            (folder / "case.mlir").write_text(recipe.unit.function.text)
            calls.append(
                (folder, write_tool_inputs(argument_buffers(next(draw_calls(recipe.program))), folder))
            )

        def one_case(folder: Path, inputs: list[str]) -> None:
            assert self.toolchain.runtime and self.toolchain.runtime.run_module
            self.compile(folder / "case.mlir")
            call(
                self.toolchain.runtime.run_module,
                "--module=case.vmfb",
                *inputs,
                "--output=@out.bin",
                cwd=folder,
            )

        with ThreadPoolExecutor(JOBS) as pool:
            return measure(lambda: list(pool.map(one_case, *zip(*calls, strict=True))))

    def add_one_shape(self) -> float:
        """The seconds spent compiling."""
        self.shapes_added += 1
        added = f"{50 + self.shapes_added}x70x90-{ADDED_PAIR}-dt_uk"
        matgate("run", added, *SELECTION, *self.places)
        results = json.loads((self.folder / "out/results.json").read_text())
        return float(sum(case["compile_seconds"] for case in results["cases"]))


class FamiliesTrial:
    """Those of a quarter of the other families' cases that pass."""

    def __init__(self, load: Trial) -> None:
        self.load = load
        matgate("run", *FAMILIES, *load.places)
        results = read_results(load.folder / "out/results.json")
        passed = [load_case(result.axes) for result in results.cases if result.outcome == "pass"]
        cases = [case for case in passed if not case.evidence]
        self.ids = [case.id for case in cases]
        runner = SuitesFolder().runner("cpu")
        modules: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        for case in cases:
            unit = Recipe(case, runner, load.toolchain.info.compiler).unit
            modules[case.family.name, unit.function.dialect, *unit.flags][unit.function.text] = None
        self.commands = []
        for number, (key, texts) in enumerate(sorted(modules.items(), key=lambda item: -len(item[1]))):
            source = load.folder / f"family-{number}.mlir"
            source.write_text("".join(texts))
            self.commands.append((source, key[2:]))

    def bare_compiler(self) -> None:
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(self.load.compile, *zip(*self.commands, strict=True)))

    def cold_run(self) -> None:
        shutil.rmtree(self.load.cache, ignore_errors=True)
        matgate("run", *self.ids, "-j", str(JOBS), *self.load.places)


def write_long_suite(path: Path) -> Path:
    shapes = ", ".join(f"{m}x{n}x24" for m in range(1, 51) for n in range(1, 26))
    axes = "types: [f32_f32, f16_f32, bf16_f32, i8_i32, i32_i32], layout: [nn, nt, tn, tt]"
    path.write_text(f"cases: [{{shapes: [{shapes}], {axes}, dynamic: [static, mk], init: [zero, acc]}}]")
    return path


def run_intree(runner: Path, modules: Path) -> None:
    pairs = sorted(modules.glob("*_calls.vmfb"))
    if not pairs:
        raise click.UsageError(f"{modules} has no NAME_calls.vmfb")

    def run_pair(calls: Path) -> None:
        # The runner exits 0 when a module is missing.
        matmuls = calls.with_name(calls.name.replace("_calls", "_matmul")).resolve(strict=True)
        call(runner, "--device=local-task", f"--module={matmuls}", f"--module={calls}")

    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(run_pair, pairs))


def row(work: str, ours: float, baseline: str, theirs: float, as_speed_up: bool = True) -> None:
    ratio = f"{theirs / ours:.1f}x faster" if as_speed_up else f"{ours / theirs:.2f}x"
    click.echo(f"| {work} | {ours:.2f} s | {baseline} | {theirs:.2f} s | {ratio} |")


@click.command(help=__doc__)
@click.option(
    "--rounds", type=click.IntRange(1), default=3, show_default=True, help="Each figure is their median."
)
@click.option("--intree-runner", type=EXISTING, help="An IREE build's iree-e2e-matmul-test.")
@click.option("--intree-modules", type=EXISTING, help="A folder of its NAME_matmul.vmfb and NAME_calls.vmfb.")
def main(rounds: int, intree_runner: Path | None, intree_modules: Path | None) -> None:
    if bool(intree_runner) != bool(intree_modules):
        raise click.UsageError("--intree-runner and --intree-modules go together")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load = Trial(folder)
        host = describe_host()
        click.echo(f"IREE {load.toolchain.info.compiler}, {host.cores} cores of {host.cpu}\n")
        click.echo("| Work | matgate | Baseline | Its time | Ratio |\n|---|---|---|---|---|")

        bare, cold = side_by_side(rounds, load.bare_compiler, load.cold_run)
        row("Cold run, wall", cold.wall, "bare compiler", bare.wall, as_speed_up=False)
        row("Cold run, CPU", cold.cpu, "bare compiler", bare.cpu, as_speed_up=False)
        row("Cold run, wall", cold.wall, "two processes per case", load.process_per_case().wall)

        bundle = folder / "bundle"
        matgate("build", *SELECTION, "--cache", load.cache, "--out", bundle)
        [bundled] = side_by_side(rounds, lambda: matgate("run", "--bundle", bundle, *load.places))
        if intree_runner and intree_modules:
            [peer] = side_by_side(rounds, lambda: run_intree(intree_runner, intree_modules))
            row("Run from a bundle, wall", bundled.wall, "in-tree runner", peer.wall)
            row("Run from a bundle, CPU", bundled.cpu, "in-tree runner", peer.cpu)
        else:
            click.echo(f"| Run from a bundle, wall | {bundled.wall:.2f} s | | | |")
            click.echo(f"| Run from a bundle, CPU | {bundled.cpu:.2f} s | | | |")

        [pair] = side_by_side(rounds, lambda: load.compile(folder / f"{ADDED_PAIR}.mlir"))
        added = statistics.median(load.add_one_shape() for _ in range(rounds))
        row("One shape added, compiling", added, "that pair's module", pair.wall)

        families = FamiliesTrial(load)
        bare, cold = side_by_side(rounds, families.bare_compiler, families.cold_run)
        work = f"{len(families.ids)} cases of the other families, cold"
        row(f"{work}, wall", cold.wall, "bare compiler", bare.wall, as_speed_up=False)
        row(f"{work}, CPU", cold.cpu, "bare compiler", bare.cpu, as_speed_up=False)

        suite = write_long_suite(folder / "long.yaml")
        helped, listed = side_by_side(rounds, lambda: matgate("--help"), lambda: matgate("list", suite))
        for work, cost in ("`--help`", helped), ("`list` of 100,000 cases", listed):
            click.echo(f"| {work} | {cost.wall:.2f} s | | | |")


if __name__ == "__main__":
    main()
