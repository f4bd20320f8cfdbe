"""Putting what a file's case needs into a folder, and making its program of that again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matgate.files import write
from matgate.graphs.graph import Program, RecordedCall
from matgate.models.reading.attributes import parse_element
from matgate.models.reading.reader import Argument, Reader, Reading
from matgate.models.reading.syntax import Block, Module, Op, parse_module
from matgate.oracle.numbers import Array, dtype
from matgate.records.manifest import CarriedFile, CarriedTensor, data_path, digest


@dataclass(frozen=True)
class DataFolder:
    """Its files are named by their digests."""

    path: Path

    def put(self, content: bytes) -> str:
        name = digest(content)
        write(data_path(self.path, name), content)
        return name

    def get(self, name: str) -> bytes:
        return data_path(self.path, name).read_bytes()

    def put_tensor(self, tensor: Argument) -> CarriedTensor:
        name = "" if tensor.values is None else self.put(tensor.values.tobytes())
        return CarriedTensor(tensor.element.name, tensor.shape, tensor.is_scalar, name)

    def get_tensor(self, carried: CarriedTensor) -> Argument:
        values = self._values(carried) if carried.values else None
        return Argument(parse_element(carried.element), carried.shape, carried.is_scalar, values)

    def program(self, file: CarriedFile, seed: int) -> Program:
        arguments = list(map(self.get_tensor, file.arguments))
        if file.program:
            reading = Reader(parse_module(self.get(file.program).decode())).read(file.entry, arguments)
        else:
            reading = without_steps(arguments, [self.get_tensor(each) for each in file.calls[0].results])
        graph = reading.graph
        recorded = [
            RecordedCall(
                {
                    tensor.name: self._values(each)
                    for tensor, each in zip(graph.arguments, call.arguments, strict=True)
                },
                list(map(self._values, call.results)),
            )
            for call in file.calls
        ]
        return Program(
            graph=graph, seed=seed, is_from_file=True, given=reading.given, recorded=tuple(recorded)
        )

    def _values(self, carried: CarriedTensor) -> Array:
        return np.frombuffer(self.get(carried.values), dtype(parse_element(carried.element))).reshape(
            carried.shape
        )


def without_steps(arguments: list[Argument], results: list[Argument]) -> Reading:
    """For a program that cannot be read: its results are constants, which leaves no tolerance."""
    reader = Reader(Module(Op("builtin.module", regions=[[Block()]])))
    reader.add_arguments(arguments)
    return reader.reading_of([reader.filled(result.element, result.shape) for result in results])
