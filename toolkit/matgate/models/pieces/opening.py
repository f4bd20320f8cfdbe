"""A user's file as a network, and a carving as a file."""

from contextlib import suppress

from matgate.errors import InvalidFile
from matgate.models.lowering import entry_of
from matgate.models.opened_file import OpenedFile, scratch_folder
from matgate.models.pieces.mlir_network import MlirNetwork
from matgate.models.pieces.network import Carving, Network
from matgate.models.reading.attributes import Unreadable
from matgate.models.reading.syntax import parse_module


def open_network(opened: OpenedFile, *, lowered: bool) -> Network:
    """If `lowered`, MLIR becomes linalg, and ONNX's sizes become constants. Raises as `OpenedFile` does."""
    specs = opened.case.listed("inputs")
    if opened.case.is_onnx:
        from matgate.models.owners.onnx.loading import load_model, shapes_of_inputs
        from matgate.models.pieces.onnx_network import OnnxNetwork

        model = load_model(opened.case.path)
        with opened.blaming_the_file():
            return OnnxNetwork(model, shapes_of_inputs(model, specs) if specs else [], specs, folded=lowered)
    module = parse_module(opened.linalg() if lowered else opened.lowering.generic(opened.mlir))
    function = module.functions[entry_of(module, opened.function.symbol)]
    arguments = None
    with suppress(Unreadable) if specs else suppress(Unreadable, InvalidFile):
        arguments = opened.arguments
    return MlirNetwork(module, function, arguments, specs)


def as_file(carving: Carving, opened: OpenedFile) -> bytes:
    """MLIR is given its usual syntax. Raises `InvalidFile` and `NotLowered`."""
    if opened.case.is_onnx:
        return carving.content
    draft = scratch_folder() / "piece.mlir"
    draft.write_bytes(carving.content)
    return opened.lowering.pretty(draft).encode()
