"""Simpler files: with fewer ops, without weights and given values, and with smaller sizes."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from matgate.errors import InvalidFile
from matgate.families.case import Case
from matgate.families.files import FileCase, file_axes
from matgate.models.lowering import NotLowered
from matgate.models.opened_file import OpenedFile, compilable, open_file, scratch_folder
from matgate.models.pieces.network import Carving, Network, Uncarvable
from matgate.models.pieces.opening import as_file, open_network
from matgate.models.preparing import prepare
from matgate.models.reading.tracer import Misfit
from matgate.packages.toolchain import Compiler

_NO_CANDIDATE = (InvalidFile, NotLowered, Uncarvable, Misfit)
_WIDEST_WINDOW = 8  # A convolution's input is at most so much larger than its result.

Carve = Callable[[], Carving]


def file_steps(compiler: Compiler, cache: Path) -> list[Callable[[Case], Iterator[Case]]]:
    """Weights go early, since they make each try slow, and again when few ops are left."""
    kinds = _without_weights, _fewer_ops, _without_weights, _smaller, _bypassed
    return [partial(_candidates, kind, compiler, cache) for kind in kinds]


def _candidates(
    kind: Callable[[Network], Iterator[Carve]], compiler: Compiler, cache: Path, case: Case
) -> Iterator[Case]:
    assert isinstance(case, FileCase)
    opened = open_file(case.as_it_is, compiler)
    with suppress(*_NO_CANDIDATE):
        for carve in kind(open_network(opened, lowered=False)):
            with suppress(*_NO_CANDIDATE):
                carving = carve()
                candidate = _as_case(carving, opened)
                compilable(candidate.as_it_is, compiler)
                # MLIR hardly verifies torch's sizes, and IREE may refuse wrong ones in the same words.
                is_doubtful = kind is _smaller and b"!torch." in carving.content
                if not is_doubtful or prepare(candidate.as_it_is, compiler, cache).carried.calls:
                    yield candidate


def _as_case(carving: Carving, opened: OpenedFile) -> FileCase:
    case = opened.case
    suffix = ".onnx" if case.is_onnx else ".mlir"
    path = scratch_folder() / f"{case.path.stem.removesuffix('_shrunk')}_shrunk{suffix}"
    path.write_bytes(as_file(carving, opened))
    options = {"inputs": shlex.join(carving.inputs), "reference": case.axes.get("reference", "")}
    axes = file_axes(str(path), {key: value for key, value in options.items() if value})
    return FileCase(case.family, axes, case.variant, flags=case.flags)


def _without_weights(network: Network) -> Iterator[Carve]:
    if network.nodes:
        yield partial(network.carve, network.nodes)


def _fewer_ops(network: Network) -> Iterator[Carve]:
    """Without a half, then without a quarter, and so on. The end goes before the start."""
    nodes = network.nodes
    length = len(nodes)
    while length > 1:
        length = (length + 1) // 2
        for start in reversed(range(0, len(nodes), length)):
            yield partial(network.carve, nodes[:start] + nodes[start + length :], with_weights=True)


def _bypassed(network: Network) -> Iterator[Carve]:
    return (
        partial(other.carve, other.nodes, with_weights=True) for other in network.bypasses() if other.nodes
    )


def _smaller(network: Network) -> Iterator[Carve]:
    sizes = sorted((size for size in network.sizes if size > 1), reverse=True) if network.nodes else []
    tried = []
    for size in sizes:
        for target in sorted({1, 2, size // 2, size - 1} - {size}):
            alone = {size: target}
            # A reshape needs its products to follow, and a window its differences.
            scaled = {other: other // size * target for other in sizes if other % size == 0}
            shifted = {other: other - size + target for other in sizes if 0 <= other - size <= _WIDEST_WINDOW}
            for changes in alone, scaled, shifted:
                if changes not in tried:
                    tried.append(changes)
                    yield partial(network.resized, changes)
