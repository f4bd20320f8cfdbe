"""This module stores a file's calls in a folder, and makes a program of them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from matgate.files import write
from matgate.graphs.elements import F64, Element
from matgate.graphs.graph import Graph, Program, RecordedCall
from matgate.graphs.tensor import Tensor
from matgate.models.reading.attributes import parse_element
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

    def put_tensor(self, values: Array, element: Element, is_scalar: bool = False) -> CarriedTensor:
        assert values.dtype == dtype(element)
        return CarriedTensor(element.name, values.shape, self.put(values.tobytes()), is_scalar)

    def put_tolerance(self, tolerance: Array) -> CarriedTensor | None:
        """Gives None for a result that must be exact."""
        return self.put_tensor(np.asarray(tolerance, np.float64), F64) if tolerance.any() else None

    def program(self, file: CarriedFile, seed: int) -> Program:
        """Gives a program without steps, since all its results are recorded."""
        first = file.calls[0]
        arguments = _tensors(
            [f"argument{number + 1}" for number in range(len(first.arguments))], first.arguments
        )
        returned = len(first.results) - len(file.written)
        names = [f"result{number + 1}" for number in range(returned)]
        names += [f"argument{number + 1} after the call" for number in file.written]
        scalars = (
            tensor.name for tensor, each in zip(arguments, first.arguments, strict=True) if each.is_scalar
        )
        graph = Graph(arguments, (), _tensors(names, first.results), scalars=frozenset(scalars))
        return Program(
            graph=graph, seed=seed, recorded=partial(self._calls, file), written=tuple(file.written)
        )

    def _calls(self, file: CarriedFile) -> Iterator[RecordedCall]:
        for call in file.calls:
            yield RecordedCall(
                arguments=list(map(self._values, call.arguments)),
                results=list(map(self._values, call.results)),
                tolerances=[each and self._values(each) for each in call.tolerances],
            )

    def _values(self, carried: CarriedTensor) -> Array:
        values = np.frombuffer(self.get(carried.values), dtype(parse_element(carried.element)))
        return values.reshape(carried.shape)


def _tensors(names: Sequence[str], carried: Sequence[CarriedTensor]) -> tuple[Tensor, ...]:
    tensors = []
    for name, each in zip(names, carried, strict=True):
        dims = tuple(f"d{axis} of {name}" for axis in range(len(each.shape)))
        tensors.append(Tensor(name, parse_element(each.element), dims, each.shape))
    return tuple(tensors)
