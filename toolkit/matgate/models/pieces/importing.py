"""From a model to a suite of its distinct pieces."""

import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import yaml

from matgate.errors import InvalidFile, NoVerdict
from matgate.families.files import FILE, FileCase, file_axes
from matgate.families.table import FILES
from matgate.files import write_new
from matgate.models.lowering import NotLowered
from matgate.models.opened_file import open_file
from matgate.models.pieces.growing import Piece, grow_pieces
from matgate.models.pieces.network import Carving, Network, Uncarvable
from matgate.models.pieces.opening import as_file, open_network
from matgate.packages.toolchain import Compiler

_MLIR_HEADER = b"// matgate format 1, a piece of a model\n"
_GIVE_SIZES = "If the model's sizes are dynamic, give each argument with --input, as in --input 1x128"


@dataclass(frozen=True)
class ImportedPiece:
    file: str
    inputs: list[str]
    at: str
    times: int
    ops: list[str]


@dataclass(frozen=True)
class Imported:
    suite: Path
    model: str
    pieces: list[ImportedPiece]
    left_out: list[str]  # Each place, with the reason.

    def case_of(self, piece: ImportedPiece) -> FileCase:
        options = {"inputs": shlex.join(piece.inputs)} if piece.inputs else {}
        return FileCase(FILES, file_axes(piece.file, options, self.suite.parent))


def import_model(case: FileCase, compiler: Compiler, out: Path) -> Imported:
    opened = open_file(case.as_it_is, compiler)
    try:
        network = open_network(opened, lowered=True)
        with opened.blaming_the_file():
            alike, left_out = _distinct_pieces(network)
        contents = [as_file(carving, opened) for (_, carving), *_ in alike]
    except (NotLowered, Uncarvable) as reason:
        raise NoVerdict(f"cannot cut {case.path} into pieces: {reason}") from None
    if not alike and left_out:
        raise InvalidFile(f"{case.path}: {left_out[0]}. {_GIVE_SIZES}")
    if not alike:
        raise InvalidFile(f"{case.path} has no contraction, convolution or attention")

    pieces = []
    for number, occurrences in enumerate(alike, 1):
        (product, nodes), carving = occurrences[0]
        is_attention = sum(node.role == "product" for node in nodes) > 1
        kind = "attention" if is_attention else product.kind.rpartition(".")[2].lower()
        name = f"{case.path.stem}-{number:0{len(str(len(alike)))}}-{kind}{network.suffix}"
        ops = [node.kind for node in nodes]
        pieces.append(ImportedPiece(name, carving.inputs, product.place, len(occurrences), ops))
    imported = Imported(out / f"{case.path.stem}.yaml", case.path.name, pieces, left_out)
    header = b"" if case.is_onnx else _MLIR_HEADER
    files = {out / piece.file: header + content for piece, content in zip(pieces, contents, strict=True)}
    write_new(files | {imported.suite: _suite_text(imported).encode()})
    return imported


def _distinct_pieces(network: Network) -> tuple[list[list[tuple[Piece, Carving]]], list[str]]:
    """The occurrences of each, and what had to be left out."""
    alike = defaultdict(list)
    left_out = []
    for piece in grow_pieces(network):
        try:
            carving = network.carve(piece.nodes)
            if not carving.has_sizes:
                raise Uncarvable("its sizes are not known")
            alike[carving.likeness].append((piece, carving))
        except Uncarvable as reason:
            left_out.append(f"{piece.product.kind} at {piece.product.place}: {reason}")
    return list(alike.values()), left_out + network.unreached


def _suite_text(imported: Imported) -> str:
    def comment(text: str) -> str:
        return "# " + " ".join(text.split())

    lines = [comment(f"matgate import: the distinct pieces of {imported.model}, in its order.")]
    lines += [comment(f"Left out: {reason}") for reason in imported.left_out]
    for section in "cases", "benchmarks":
        lines.append(f"{section}:")
        for piece in imported.pieces:
            group = {
                FILE: piece.file,
                "inputs": piece.inputs,
                "model": imported.model,
                "at": piece.at,
                "times": piece.times,
            }
            stated = {key: value for key, value in group.items() if value}
            lines += [f"  {comment(', '.join(piece.ops))}"] if section == "cases" else []
            lines.append(
                "  - " + yaml.safe_dump(stated, default_flow_style=True, sort_keys=False, width=10**9).strip()
            )
    return "\n".join(lines) + "\n"
