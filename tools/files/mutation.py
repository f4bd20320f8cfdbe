"""This tool plants a fault in each layer of each model, and counts how many of them a file's calls catch."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from files.exporting import Export, all_exports, to_torch
from files.faults import FaultyLayers, faults_of
from files.layers import Tensor
from matgate.caches.folder import cache_folder
from matgate.families.files import FileCase, file_axes
from matgate.families.table import FILES
from matgate.graphs.elements import ELEMENTS
from matgate.models.preparing import PreparedFile, prepare
from matgate.oracle.compare import find_wrong
from matgate.oracle.data.draw import draw_calls
from matgate.oracle.numbers import Array, dtype, rounding_unit
from matgate.oracle.reference import reference_for
from matgate.packages.resolve import resolve

_LEAST_SCORE = 0.99
# A fault counts if, for some probe, it moves a result so many times further than computing in its type does.
_BEYOND_ROUNDING = 16
_PROBES = [(1, 0), (1, 0), (30, 0), (1e-3, 0), (1, -4), (1, 4)]  # A scale and an offset for the first input.


def run_mutation(folder: Path, keywords: str, jobs: int) -> bool:
    """Says whether each dialect has caught enough."""
    exports = [each for each in all_exports() if keywords in each.name]
    paths = [next(folder.glob(f"{each.name}.*"), None) or each.write(folder) for each in exports]
    counts: Counter[tuple[str, str]] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        for each, prepared in zip(exports, pool.map(_prepared, paths), strict=True):
            for outcome, fault in _outcomes(each, prepared):
                counts[each.dialect, outcome] += 1
                if outcome != "caught":
                    print(f"{outcome}: {each.name}: {fault}")
    scores = []
    for dialect in dict.fromkeys(each.dialect for each in exports):
        caught, noted, silent = (counts[dialect, each] for each in ("caught", "noted", "silent"))
        scores.append(caught / (caught + noted + silent))
        print(
            f"{dialect}: {scores[-1]:.2%} of {caught + noted + silent} faults. {silent} pass without a note."
        )
    return min(scores) >= _LEAST_SCORE


def _prepared(path: Path) -> PreparedFile:
    cache = cache_folder(None)
    compiler = resolve("installed", cache, runtime=False).compiler
    assert compiler
    return prepare(FileCase(FILES, file_axes(str(path), {})), compiler, cache)


def _outcomes(export: Export, prepared: PreparedFile) -> Iterator[tuple[str, str]]:
    """A fault that passes is "noted" if the pass says that it could not see everything."""
    carried = prepared.carried
    if carried.problem or carried.doubt:
        print(f"no verdict: {export.name}: {carried.problem or carried.doubt}")
        return
    calls = list(draw_calls(prepared.data.program(carried, seed=0)))
    probes = list(_probes(export))
    layers = FaultyLayers()
    export.function(layers, to_torch)(*map(to_torch, probes[0][0]))
    for number, layer in enumerate(layers.called):
        for fault in faults_of(layer):

            def mutant(arguments: list[Array], number: int = number, fault: str = fault) -> Array:
                return _run(export, FaultyLayers(number, fault), arguments, _in_f32)

            if not any(_differs(mutant(arguments), right, limit) for arguments, right, limit in probes):
                continue
            for inputs in calls:
                [tensor] = inputs.graph.results
                result = mutant(list(inputs.values.values())).astype(dtype(tensor.element))
                if find_wrong(reference_for(inputs), tensor, result) is not None:
                    yield "caught", fault
                    break
            else:
                yield "noted" if carried.notes else "silent", f"layer {number}, {layer}, {fault}"


def _probes(export: Export) -> Iterator[tuple[list[Array], Array, float]]:
    """Gives arguments that matgate has not chosen, their result, and the least error that counts."""
    generator = np.random.default_rng(1)
    for scale, offset in _PROBES:
        first, *others = export.arguments(generator)
        if first.dtype.kind != "i":
            first = (first.astype(float) * scale + offset).astype(first.dtype)
        arguments = [first, *others]
        right = _run(export, FaultyLayers(), arguments, lambda values: _in_f32(values, torch.float64))
        rounding = np.abs(_run(export, FaultyLayers(), arguments, to_torch) - right).max()
        last_place = np.abs(right).max() * rounding_unit(ELEMENTS[export.type]) / 2
        yield arguments, right, _BEYOND_ROUNDING * max(rounding, last_place)


def _run(
    export: Export, layers: FaultyLayers, arguments: list[Array], convert: Callable[[Array], Tensor]
) -> Array:
    return np.asarray(export.function(layers, convert)(*map(convert, arguments)).double().numpy())


def _in_f32(values: Array, kind: Tensor = torch.float32) -> Tensor:
    """A mutant computes in f32, so that it is not caught for the rounding of a narrower type."""
    tensor = to_torch(values)
    return tensor.to(kind) if tensor.is_floating_point() else tensor


def _differs(result: Array, right: Array, limit: float) -> bool:
    return not np.all(np.abs(result - right) <= limit)
