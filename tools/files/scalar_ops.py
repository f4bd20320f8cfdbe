"""This tool compares each scalar op that matgate reads with IREE's own result, on edge values.

It also measures the error of IREE's functions over their ranges, which `ACCURACIES` must cover.
"""

import itertools
import math
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from files.round_trip import generic_module
from matgate.caches.folder import cache_folder
from matgate.devices.bindings import BindingsDevice
from matgate.devices.device import Buffer, Device
from matgate.graphs.elements import BOOLEAN, ELEMENTS, F32, Element
from matgate.graphs.scalar_ops import SCALAR_OPS
from matgate.models.owners.linalg import LinalgOwner
from matgate.models.reading.formulas import FLOAT_PREDICATES, INTEGER_PREDICATES
from matgate.models.reading.reader import Argument
from matgate.models.reference.functions import ACCURACIES
from matgate.models.reference.tolerance import distances, measure_tolerances
from matgate.models.reference.trace import Trace
from matgate.oracle.numbers import Array, dtype, in_double, limits, rounded_to, rounding_unit, smallest_normal
from matgate.packages.resolve import resolve
from matgate.packages.toolchain import Toolchain

_FLOATS = [ELEMENTS[name] for name in ("f32", "f16", "bf16", "f64")]
_INTEGERS = [ELEMENTS[name] for name in ("i8", "i32", "i64")]
_FLAGGED = {
    **dict.fromkeys(["addi", "subi", "muli", "shli"], ("overflow<nsw>", "overflow<nuw>")),
    **dict.fromkeys(["divsi", "divui", "shrsi", "shrui"], ("exact",)),
}
_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
]
_IN_ONE_MODULE = 16
_SAMPLES = 200_000  # Of a function's range.


class Probe(NamedTuple):
    """It is one op on tensors, with the values that it is tried on."""

    text: str  # With %0 and %1 for the operands, and A and R for their type and the result's.
    source: Element
    target: Element
    operands: list[Array]
    function: str = ""  # The key of `ACCURACIES`, if the values span that function's range.


def run_scalar_ops(keywords: str) -> bool:
    """Says whether every difference is one that `_explanation` knows."""
    probes = [probe for probe in (*_edge_probes(), *_range_probes()) if keywords in probe.text]
    text = "\n".join(itertools.starmap(_function, enumerate(probes)))
    module = generic_module(text)
    counts: Counter[str] = Counter()
    toolchain = resolve("installed", cache_folder(None))
    assert toolchain.runtime and toolchain.runtime.bindings
    device = BindingsDevice(toolchain.runtime.bindings, "local-sync", ())
    results: dict[int, Array] = {}
    for start in range(0, len(probes), _IN_ONE_MODULE):
        results |= _results_of_iree(
            dict(list(enumerate(probes))[start : start + _IN_ONE_MODULE]), toolchain, device
        )
    for number, probe in enumerate(probes):
        if (actual := results.get(number)) is None:
            print(f"IREE does not compile {probe.text} of {probe.source.name} to {probe.target.name}")
            continue
        arguments = [Argument(probe.source, each.shape, values=each) for each in probe.operands]
        trace = Trace(is_drawn=False)
        for each in probe.operands:
            trace.argument(each, probe.source)
        [right] = trace.results = LinalgOwner(module, f"probe{number}", arguments, []).run(trace)
        [tolerance] = measure_tolerances(trace)
        expected = rounded_to(probe.target, right.array).astype(actual.dtype)
        if not probe.target.is_integer:
            actual, expected = in_double(actual), in_double(expected)
            tolerance = tolerance + np.where(tolerance > 0, distances(expected, right.array), 0)
        is_defined = right.poison.levels == 0 if right.poison else np.ones(actual.shape, bool)
        differs = is_defined & (distances(actual, expected) > tolerance)
        if not probe.target.is_integer:  # As in every comparison of matgate's, a subnormal may be flushed.
            differs &= ~((actual == 0) & (np.abs(expected) < smallest_normal(probe.target)))
        counts["agree"] += int(np.count_nonzero(is_defined & ~differs))
        counts["are poison"] += int(np.count_nonzero(~is_defined))
        for place in np.flatnonzero(differs):
            operands = [each[place].item() for each in probe.operands]
            why = _explanation(probe, operands)
            if not why and counts[f"differ in {probe.text} of {probe.source.name}"] < 3:
                print(
                    f"{probe.text} of {probe.source.name} {operands}: {actual[place]}, not {expected[place]}"
                )
            counts[why or f"differ in {probe.text} of {probe.source.name}"] += 1
        if probe.function:
            print(f"{probe.function}: {_accuracy(actual, right.array, tolerance)}")
    print(f"{len(results)} ops and types. Of their values:")
    for outcome, count in counts.most_common():
        print(f"  {count:,} {outcome}")
    has_unexplained = any(outcome.startswith("differ in") for outcome in counts)
    return counts["agree"] > 0 and not has_unexplained


def _explanation(probe: Probe, operands: list[float]) -> str:
    """Gives the reason for a known difference. docs/iree-faults.md has each of them."""
    first = operands[0]
    is_ordinary = all(math.isfinite(each) and abs(each) < 1e38 for each in operands)
    if "powf" in probe.text and (first < 0 or math.copysign(1, first) < 0):
        return "differ, because IREE's powf gives NaN for a negative base"
    if "powf" in probe.text and not (
        is_ordinary and smallest_normal(F32) < first < float(limits(probe.source).max)
    ):
        return "differ, because IREE's powf has no special cases for 0, infinity, NaN or a range's ends"
    if probe.text.startswith(("math.sin", "math.cos")) and not is_ordinary:
        return "differ, because IREE's sin and cos overflow for huge operands"
    return ""


def _accuracy(actual: Array, right: Array, tolerance: Array) -> str:
    errors = np.abs(actual - right)
    relative = np.nanmax(errors / np.abs(right)) / rounding_unit(F32)
    return (
        f"up to {relative:.3g} units of its result, and {np.nanmax(errors / tolerance):.0%} of its tolerance"
    )


def _edges(element: Element) -> Array:
    if element.is_integer:
        lowest, highest = element.integer_limits
        small = [0, 1, -1, 2, -2, 3, 7, -7, 8, element.bits - 1, element.bits, 100]
        return np.array([*small, lowest, lowest + 1, highest, highest - 1, highest // 2 + 1], dtype(element))
    info, unit = limits(element), rounding_unit(element)
    sizes = [0, 0.5 - unit / 4, 0.5, 1, 1.5, 2, 2.5, 3, 0.1, 127.5, 128, 255.5, 1 / unit + 1, np.inf]
    sizes += [float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)]
    return np.array([*sizes, *(-size for size in sizes), np.nan]).astype(dtype(element))


def _on_edges(text: str, source: Element, target: Element) -> Probe:
    grid = [each.ravel() for each in np.meshgrid(*[_edges(source)] * (2 if "%1" in text else 1))]
    if "div" in text.replace("divf", "") or "rem" in text:  # Those values would be undefined behaviour.
        is_defined = (grid[1] != 0) & ~((grid[0] == source.integer_limits[0]) & (grid[1] == -1))
        grid = [each[is_defined] for each in grid]
    return Probe(text, source, target, grid)


def _edge_probes() -> Iterator[Probe]:
    for name, op in SCALAR_OPS.items():
        operands = "%0, %1" if op.compute.__code__.co_argcount == 3 else "%0"
        spellings = {spelling: kind for kind, spelling in op.linalg.items() if kind != "complex"}
        for spelling, kind in spellings.items() if not op.compares and name != "select" else ():
            # IREE has no f64 functions for the CPU.
            floats = _FLOATS[:3] if name in ACCURACIES else _FLOATS
            for element in floats if kind == "float" else _INTEGERS:
                for flag in "", *_FLAGGED.get(spelling.removeprefix("arith."), ()):
                    yield _on_edges(f"{spelling} {operands} {flag} : A", element, element)
    for predicate, element in itertools.product(FLOAT_PREDICATES, _FLOATS[:2]):
        yield _on_edges(f"arith.cmpf {predicate}, %0, %1 : A", element, BOOLEAN)
    for predicate, element in itertools.product(INTEGER_PREDICATES, _INTEGERS[:2]):
        yield _on_edges(f"arith.cmpi {predicate}, %0, %1 : A", element, BOOLEAN)
    for element in _FLOATS[:2]:
        yield _on_edges("math.isnan %0 : A", element, BOOLEAN)
        yield _on_edges("math.fma %0, %1, %1 : A", element, element)
    for source, target in itertools.permutations([*_FLOATS, *_INTEGERS], 2):
        for cast in _casts(source, target):
            yield _on_edges(f"arith.{cast} : A to R", source, target)


def _casts(source: Element, target: Element) -> list[str]:
    if source.is_integer != target.is_integer:
        return (
            ["sitofp %0", "uitofp %0", "uitofp %0 nneg"] if source.is_integer else ["fptosi %0", "fptoui %0"]
        )
    if source.bits < target.bits:
        return ["extsi %0", "extui %0", "extui %0 nneg"] if source.is_integer else ["extf %0"]
    if source.is_integer:
        return ["trunci %0", "trunci %0 overflow<nsw>", "trunci %0 overflow<nuw>"]
    return ["truncf %0"] if source.bits > target.bits else []


def _range_probes() -> Iterator[Probe]:
    """Gives values of every size that drawn calls can have, with as many of each order of magnitude."""
    generator = np.random.default_rng(0)
    for name in ACCURACIES:
        highest = {"exp": 6.4, "exp2": 6.9, "expm1": 6.4, "power": 6}.get(name, 16)
        values = 2.0 ** generator.uniform(-24, highest, _SAMPLES)
        if name not in ("sqrt", "rsqrt", "log", "log2", "log1p", "power"):
            values *= generator.choice([-1, 1], _SAMPLES)
        operands = [values, generator.uniform(-4, 4, _SAMPLES)] if name == "power" else [values]
        text = f"{SCALAR_OPS[name].linalg['float']} {'%0, %1' if operands[1:] else '%0'} : A"
        yield Probe(text, F32, F32, [each.astype(np.float32) for each in operands], function=name)


def _function(number: int, probe: Probe) -> str:
    taken, given = (f"tensor<{probe.operands[0].size}x{each.mlir}>" for each in (probe.source, probe.target))
    arguments = ", ".join(f"%{place}: {taken}" for place in range(len(probe.operands)))
    op = probe.text.replace(": A", f": {taken}").replace("to R", f"to {given}")
    return f"func.func @probe{number}({arguments}) -> {given} {{\n  %r = {op}\n  return %r : {given}\n}}"


def _results_of_iree(probes: dict[int, Probe], toolchain: Toolchain, device: Device) -> dict[int, Array]:
    """Leaves out the probes that IREE cannot compile, which it finds by halving."""
    assert toolchain.compiler
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "probes.vmfb")
        command = [str(toolchain.compiler.executable), "-", "-o", str(module), *_FLAGS]
        text = "\n".join(itertools.starmap(_function, probes.items()))
        if subprocess.run(command, input=text, text=True, capture_output=True).returncode == 0:
            return {number: _called(device, module, number, probe) for number, probe in probes.items()}
    numbers = list(probes)
    halves = [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]] if numbers[1:] else []
    results: dict[int, Array] = {}
    for half in halves:
        results |= _results_of_iree({number: probes[number] for number in half}, toolchain, device)
    return results


def _called(device: Device, module: Path, number: int, probe: Probe) -> Array:
    arguments = [Buffer(probe.source, each.shape, each.view(np.uint8)) for each in probe.operands]
    [result] = device.call(module, f"probe{number}", arguments, read_back=False, scrub=False).results
    return result.octets.view(dtype(probe.target)).copy()
