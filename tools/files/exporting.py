"""This module writes a function as a file, with the exporter that users have for each dialect."""

import importlib
import io
import math
import subprocess
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import ml_dtypes
import numpy as np
import torch

from files.layers import JaxLayers, Tensor, TorchLayers
from files.models import MODELS, TOKENS, WORDS, Shape
from matgate.oracle.numbers import Array

DIALECTS = ("linalg", "onnx", "torch", "stablehlo")
TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}

jax.config.update("jax_embedded_constants_max_bytes", 2**30)  # Or else weights would become arguments.


@dataclass(frozen=True)
class Export:
    """It is one model in one dialect and type, with its weights as constants or as further arguments."""

    model: str
    dialect: str
    type: str
    has_constant_weights: bool

    @property
    def name(self) -> str:
        weights = "constants" if self.has_constant_weights else "arguments"
        return f"{self.model}-{self.dialect}-{self.type}-{weights}"

    def weights(self) -> list[Array]:
        generator = np.random.default_rng(0)
        return [_weight(generator, shape).astype(TYPES[self.type]) for shape in MODELS[self.model].weights]

    def arguments(self, generator: np.random.Generator) -> list[Array]:
        inputs = [_input(generator, each, TYPES[self.type]) for each in MODELS[self.model].inputs]
        return inputs if self.has_constant_weights else [*inputs, *self.weights()]

    def function(self, layers: TorchLayers, convert: Callable[[Array], Tensor]) -> Callable[..., Tensor]:
        constants = list(map(convert, self.weights())) if self.has_constant_weights else []
        return lambda *arguments: MODELS[self.model].function(layers, *arguments, *constants)

    def write(self, folder: Path) -> Path:
        is_torch = self.dialect in ("onnx", "torch")
        function = (
            self.function(TorchLayers(), to_torch)
            if is_torch
            else self.function(JaxLayers(), jax.numpy.asarray)
        )
        return export(function, self.arguments(np.random.default_rng(0)), self.dialect, folder / self.name)


def all_exports() -> list[Export]:
    return [
        Export(name, dialect, kind, has_constant_weights)
        for name, model in MODELS.items()
        for dialect in DIALECTS
        for kind in TYPES
        for has_constant_weights in ((False, True) if model.weights else (False,))
    ]


def export(
    function: Callable[..., Any], arguments: Sequence[Array], dialect: str, stem: Path, opset: int = 17
) -> Path:
    """`function` is PyTorch's for ONNX and torch, and JAX's for StableHLO and for linalg."""
    path = stem.with_suffix(".onnx" if dialect == "onnx" else ".mlir")
    with warnings.catch_warnings(action="ignore"):
        if dialect == "onnx":
            content = io.BytesIO()
            tensors = tuple(map(to_torch, arguments))
            torch.onnx.export(_Module(function), tensors, content, dynamo=False, opset_version=opset)
            path.write_bytes(content.getvalue())
        elif dialect == "torch":
            importer = importlib.import_module("iree.compiler.extras.fx_importer").FxImporter()
            program = torch.export.export(_Module(function), tuple(map(to_torch, arguments)))
            importer.import_frozen_program(program.run_decompositions({}))
            path.write_text(str(importer.module))
        else:
            path.write_text(jax.jit(function, keep_unused=True).lower(*arguments).as_text())
    if dialect == "linalg":
        lowering = ["iree-compile", str(path), "--compile-to=input", "--iree-input-demote-f64-to-f32=false"]
        path.write_bytes(subprocess.run(lowering, check=True, capture_output=True).stdout)
    return path


def to_torch(values: Array) -> Tensor:
    if values.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(values.astype(np.float32)).bfloat16()
    return torch.from_numpy(np.array(values))


class _Module(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function = function

    def forward(self, *arguments: Tensor) -> Any:
        return self._function(*arguments)


def _weight(generator: np.random.Generator, shape: Shape) -> Array:
    terms = math.prod(shape[1:]) if len(shape) == 4 else shape[0] if len(shape) == 2 else 1
    return generator.standard_normal(shape) / math.sqrt(terms)


def _input(generator: np.random.Generator, shape: Shape | str, kind: Any) -> Array:
    if isinstance(shape, str):
        return generator.integers(WORDS if shape == "ids" else 2, size=TOKENS).astype(np.int32)
    return np.asarray(generator.standard_normal(shape).astype(kind))
