"""A device through the runtime's Python bindings. Only a worker imports this."""

import ctypes
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from matgate.cases.contraction import Tensor
from matgate.execute.device import CannotCheck, IreeFailed, Returned
from matgate.oracle.inputs import Inputs
from matgate.oracle.numbers import poison
from matgate.oracle.stream import Array

_POISON_WORDS = 512
_M_PERTURB = -6  # From glibc's malloc.h.


class BindingsDevice:
    def __init__(self, bindings: Path, uri: str, flags: tuple[str, ...]) -> None:
        sys.path.insert(0, str(bindings))
        self._iree = iree = importlib.import_module("iree.runtime")
        native = Path(importlib.import_module("iree.runtime._binding").__file__ or "")
        if not all(Path(path).is_relative_to(bindings) for path in (native, iree.__file__ or "")):
            raise ImportError(f"the runtime in {bindings} was asked for, but Python loaded {native}")
        iree.flags.parse_flags(*flags)
        self._driver_name = uri.partition(":")[0]
        self._driver = iree.get_driver(self._driver_name)
        self._uri = uri
        self._instance = iree.VmInstance()
        self._open()

    def _open(self) -> None:
        self._loaded: tuple[Path, Any, Any] | None = None
        self._device = self._driver.create_device_by_uri(self._uri)
        self._hal = self._iree.create_hal_module(self._instance, self._device)

    @contextmanager
    def cleared_memory(self) -> Iterator[None]:
        """A device keeps a pool of used buffers, so it is opened anew while malloc gives only zeros."""
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_PERTURB, 0xFF)  # New memory is filled with the complement of this.
        try:
            self._open()
            yield
        finally:
            libc.mallopt(_M_PERTURB, 0)

    def siblings(self) -> dict[str, str]:
        found = self._driver.query_available_devices()
        return {f"{self._driver_name}://{device['path']}": device["name"] for device in found}

    def call(self, module: Path, function: str, inputs: Inputs) -> Returned:
        contraction = inputs.contraction
        arguments, results = self._iree.VmVariantList(len(contraction.arguments)), self._iree.VmVariantList(1)
        result_type = self._element_type(contraction.result)
        buffers = [self._upload(_poisoned(inputs, tensor)) for tensor in contraction.arguments]
        for tensor, buffer in zip(contraction.arguments, buffers, strict=True):
            arguments.push_ref(
                self._iree.HalBufferView(buffer, tensor.carrier_shape, self._element_type(tensor))
            )
        try:
            context, loaded = self._load(module)
            context.invoke(loaded.lookup_function(function), arguments, results)
            view = results.get_as_object(0, self._iree.HalBufferView)
            octets = self._download(view.get_buffer(), view.byte_length)
        except (RuntimeError, ValueError, IndexError, NotImplementedError) as error:
            self._loaded = None
            raise IreeFailed(str(error)) from None
        changed = [
            tensor.name
            for tensor, buffer in zip(contraction.arguments, buffers, strict=True)
            if contraction.case.check == "inputs"
            and not np.array_equal(sent := _poisoned(inputs, tensor), self._download(buffer, sent.size))
        ]
        if "_" in contraction.case.data and octets.size and not inputs.constants():
            # A simple pattern can give the same result twice, and the allocator reuses buffers.
            octets = octets.copy()
            spoilt = self._upload(np.resize(poison(contraction.result.element), octets.size))
            self._copy(spoilt, view.get_buffer())
        return Returned(tuple(view.shape), int(view.element_type) == result_type, octets, changed)

    def _load(self, path: Path) -> tuple[Any, Any]:
        if not self._loaded or self._loaded[0] != path:
            self._loaded = None
            module = self._iree.VmModule.mmap(self._instance, str(path))
            self._loaded = path, self._iree.VmContext(self._instance, [self._hal, module]), module
        return self._loaded[1:]

    def _element_type(self, tensor: Tensor) -> int:
        if not hasattr(self._iree.HalElementType, tensor.element.hal):
            raise CannotCheck(f"this runtime has no element type for {tensor.element.name}")
        return int(getattr(self._iree.HalElementType, tensor.element.hal))

    def _upload(self, octets: Array) -> Any:
        memory, usage = self._iree.MemoryType.DEVICE_LOCAL, self._iree.BufferUsage.DEFAULT
        return self._device.allocator.allocate_buffer_copy(memory, usage, self._device, octets)

    def _download(self, buffer: Any, size: int) -> Array:
        """Not with `DeviceArray.to_host`, which fails on a driver that wants host memory aligned."""
        if not size:
            return np.zeros(0, np.uint8)
        memory, usage = self._iree.MemoryType, self._iree.BufferUsage
        visible, mappable = int(memory.HOST_VISIBLE), int(usage.MAPPING_SCOPED)
        if buffer.memory_type() & visible != visible or buffer.allowed_usage() & mappable != mappable:
            on_host = int(memory.HOST_LOCAL) | int(memory.DEVICE_VISIBLE)
            allocate = self._device.allocator.allocate_buffer
            staging = allocate(on_host, int(usage.TRANSFER_TARGET) | mappable, buffer.byte_length())
            self._copy(buffer, staging)
            buffer = staging
        octets: Array = buffer.map().asarray([size], np.dtype(np.uint8))
        return octets

    def _copy(self, source: Any, target: Any) -> None:
        semaphore = self._device.create_semaphore(0)
        ready, done = (self._iree.HalFence.create_at(semaphore, value) for value in (0, 1))
        self._device.queue_copy(source, target, wait_semaphores=ready, signal_semaphores=done)
        done.wait()


def _poisoned(inputs: Inputs, tensor: Tensor) -> Array:
    """A read past the tensor's end that reaches the result spoils it."""
    return np.concatenate([inputs.octets(tensor), np.tile(poison(tensor.element), _POISON_WORDS)])
