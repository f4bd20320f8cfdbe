"""A device through the runtime's Python bindings. Only a worker imports this."""

import ctypes
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from matgate.devices.device import NO_OCTETS, Buffer, IreeFailed, Octets, Reply, Unsupported
from matgate.graphs.elements import CARRIERS, Element

_SCRUBBED = 0xFF  # NaN, or -1.
_CAN_BE_CLEARED = ("local", "vulkan")  # A Vulkan device may be a CPU, and a GPU's driver clears new memory.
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
        known = [element for element in CARRIERS if hasattr(iree.HalElementType, element.hal)]
        self._carriers = {self._type_code(element): element for element in known}
        # A frontend's results say whether they are signed. The bits are the same.
        for element in filter(lambda element: element.kind == "signed", known):
            for sign in "SU":
                self._carriers[int(getattr(iree.HalElementType, sign + element.hal))] = element
        self._open()

    def _open(self) -> None:
        self._loaded: tuple[Path, Any, Any] | None = None
        self._device = self._driver.create_device_by_uri(self._uri)
        self._hal = self._iree.create_hal_module(self._instance, self._device)

    @contextmanager
    def cleared_memory(self) -> Iterator[None]:
        """A device keeps a pool of used buffers, so it is opened anew while malloc gives only zeros."""
        if not self._driver_name.startswith(_CAN_BE_CLEARED):
            yield
            return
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

    def unload(self) -> None:
        self._loaded = None

    def call(
        self, module: Path, function: str, arguments: Sequence[Buffer], *, read_back: bool, scrub: bool
    ) -> Reply:
        iree = self._iree
        contents = [np.concatenate([argument.octets, argument.beyond]) for argument in arguments]
        sizes = [content.size for content in contents]
        uploaded = [self._upload(content) for content in contents]
        del contents  # A large case would be in memory once more.
        passed, returned = self._passed(arguments, uploaded), iree.VmVariantList(1)
        try:
            context, loaded = self._load(module)
            context.invoke(loaded.lookup_function(function), passed, returned)
            results = [self._read_result(returned, index, scrub) for index in range(len(returned))]
        except (RuntimeError, ValueError, IndexError, NotImplementedError) as error:
            self._loaded = None
            raise IreeFailed(str(error)) from None
        return Reply(results, list(map(self._download, uploaded, sizes)) if read_back else [])

    def prepared_call(self, module: Path, function: str, arguments: Sequence[Buffer]) -> Callable[[], object]:
        """For timing: it returns when the device has finished, and reads nothing back."""
        passed = self._passed(arguments, [self._upload(argument.octets) for argument in arguments])
        context, loaded = self._load(module)
        entry = loaded.lookup_function(function)
        return lambda: context.invoke(entry, passed, self._iree.VmVariantList(1))

    def _passed(self, arguments: Sequence[Buffer], uploaded: list[Any]) -> Any:
        passed = self._iree.VmVariantList(len(arguments))
        for argument, buffer in zip(arguments, uploaded, strict=True):
            if not argument.is_scalar:
                passed.push_ref(
                    self._iree.HalBufferView(buffer, argument.shape, self._type_code(argument.element))
                )
            elif isinstance(argument.number, float):
                passed.push_float(argument.number)
            else:
                passed.push_int(argument.number)
        return passed

    def _read_result(self, returned: Any, index: int, scrub: bool) -> Buffer:
        if isinstance(number := returned.get_variant(index), int | float):
            return Buffer.of_number(number)
        view = returned.get_as_object(index, self._iree.HalBufferView)
        octets = self._download(view.get_buffer(), view.byte_length)
        if scrub and octets.size:
            octets = octets.copy()
            self._copy(self._upload(np.full(octets.size, _SCRUBBED, np.uint8)), view.get_buffer())
        return Buffer(self._carriers.get(int(view.element_type)), tuple(view.shape), octets)

    def _load(self, path: Path) -> tuple[Any, Any]:
        if not self._loaded or self._loaded[0] != path:
            self._loaded = None
            module = self._iree.VmModule.mmap(self._instance, str(path))
            self._loaded = path, self._iree.VmContext(self._instance, [self._hal, module]), module
        return self._loaded[1:]

    def _type_code(self, element: Element | None) -> int:
        assert element
        if not hasattr(self._iree.HalElementType, element.hal):
            raise Unsupported(f"this runtime has no element type for {element.name}")
        return int(getattr(self._iree.HalElementType, element.hal))

    def _upload(self, octets: Octets) -> Any:
        memory, usage = self._iree.MemoryType.DEVICE_LOCAL, self._iree.BufferUsage.DEFAULT
        return self._device.allocator.allocate_buffer_copy(memory, usage, self._device, octets)

    def _download(self, buffer: Any, size: int) -> Octets:
        """Not with `DeviceArray.to_host`, which fails on a driver that wants host memory aligned."""
        if not size:
            return NO_OCTETS
        memory, usage = self._iree.MemoryType, self._iree.BufferUsage
        visible, mappable = int(memory.HOST_VISIBLE), int(usage.MAPPING_SCOPED)
        if buffer.memory_type() & visible != visible or buffer.allowed_usage() & mappable != mappable:
            on_host = int(memory.HOST_LOCAL) | int(memory.DEVICE_VISIBLE)
            allocate = self._device.allocator.allocate_buffer
            staging = allocate(on_host, int(usage.TRANSFER_TARGET) | mappable, buffer.byte_length())
            self._copy(buffer, staging)
            buffer = staging
        octets: Octets = buffer.map().asarray([size], np.dtype(np.uint8))
        return octets

    def _copy(self, source: Any, target: Any) -> None:
        semaphore = self._device.create_semaphore(0)
        ready, done = (self._iree.HalFence.create_at(semaphore, value) for value in (0, 1))
        self._device.queue_copy(source, target, wait_semaphores=ready, signal_semaphores=done)
        done.wait()
