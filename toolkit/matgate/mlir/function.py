"""One program as one MLIR function, in its dialect."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from matgate.graphs.dialects import LINALG
from matgate.graphs.graph import Program
from matgate.mlir.frontends.onnx import OnnxWriter
from matgate.mlir.frontends.stablehlo import StablehloWriter
from matgate.mlir.frontends.torch import TorchWriter
from matgate.mlir.linalg.writer import LinalgWriter
from matgate.mlir.writer import Writer
from matgate.versions import VersionRange

_WRITERS: dict[str, type[Writer]] = {
    LINALG: LinalgWriter,
    "onnx": OnnxWriter,
    "torch": TorchWriter,
    "stablehlo": StablehloWriter,
}
_HAS_INLINE_MASKS = VersionRange.parse(">=3.10")


@dataclass(frozen=True)
class Function:
    name: str  # A digest of the rest, so that cases with equal text share it.
    text: str
    dialect: str = LINALG
    # For a function in a user's file, that file. `text` is then a digest of it.
    path: Path | None = field(default=None, compare=False)
    module: str = "module"  # The name that other modules call it by.

    @property
    def content(self) -> bytes:
        return self.path.read_bytes() if self.path else self.text.encode()


def lacking_in(version: str, program: Program) -> str | None:
    """Why that IREE would not even parse the function."""
    has_inline_mask = any(idiom.attributes.get("is_inline") for idiom in program.graph.idioms)
    if has_inline_mask and version not in _HAS_INLINE_MASKS:
        return f"an inline mask needs IREE {_HAS_INLINE_MASKS}"
    return None


def write_function(
    program: Program, version: str, constants: dict[str, bytes], schedule: str | None = None
) -> Function:
    """`constants` has the bytes of each baked tensor. `schedule` is a `compilation_info` attribute."""
    rest = _WRITERS[program.dialect](program, version, constants, schedule).write()
    name = f"f_{hashlib.sha256(rest.encode()).hexdigest()[:16]}"
    return Function(name, f"func.func @{name}{rest}", program.dialect)
