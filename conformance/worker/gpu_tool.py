"""The tool that describes the GPU and launches kernels on it. Runs in a child."""

import ctypes
from collections.abc import Mapping
from contextlib import suppress
from ctypes import byref, c_size_t, c_uint64, c_void_p

from conformance.backends.driver import NO_DRIVER, Driver
from conformance.model.errors import HarnessError, Unsupported
from conformance.model.job import LaunchRequest, Request
from conformance.model.launch import Argument, Launch, pack
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded, Tool
from conformance.worker import mappings

_CAPABILITY_ATTRIBUTES = (75, 76)
_STACK_LIMIT, _USUAL_STACK = 0, 1024
_MOST_DYNAMIC_SHARED = 8


class GpuTool(Tool):
    def load(self, libraries: Mapping[str, str]) -> Loaded:
        self.driver = Driver()
        return Loaded(mapped={"driver": min(mappings.mapped("driver"))})

    def produce(self, request: Request, recorder: Recorder) -> bytes:
        if isinstance(request, LaunchRequest):
            self.driver.enter_context()
            if request.launch:
                execution = _Execution(self.driver, recorder)
                recorder._buffers = execution.run(request.inputs[0].data, request.launch)
        else:
            recorder.facts |= self._describe()
        return b""

    def _describe(self) -> dict[str, str]:
        name = ctypes.create_string_buffer(256)
        try:
            self.driver.call("cuInit", 0)
            device = self.driver.integer("cuDeviceGet", 0)
            self.driver.call("cuDeviceGetName", name, len(name), device)
            major, minor = (
                self.driver.integer("cuDeviceGetAttribute", attribute, device)
                for attribute in _CAPABILITY_ATTRIBUTES
            )
            version = self.driver.integer("cuDriverGetVersion")
        except Rejected as refusal:
            raise Unsupported(f"{NO_DRIVER}: {refusal.call} gave {refusal.code}") from None
        return {
            "name": name.value.decode(),
            "arch": f"sm_{major}{minor}",
            "cuda": f"{version // 1000}.{version % 1000 // 10}",
        }


class _Execution:
    def __init__(self, driver: Driver, recorder: Recorder) -> None:
        self.driver = driver
        self.recorder = recorder
        self.module = c_void_p()
        self.allocations: list[c_uint64] = []

    def run(self, cubin: bytes, launch: Launch) -> list[bytes]:
        self._call("cuModuleLoadData", byref(self.module), cubin)
        try:
            if launch.stack_bytes:
                self._call("cuCtxSetLimit", _STACK_LIMIT, c_size_t(launch.stack_bytes))
            return self._launch(launch)
        finally:
            with suppress(Rejected):  # after a fault the context refuses everything
                for address in self.allocations:
                    self.driver.call("cuMemFree_v2", address)
                self.driver.call("cuModuleUnload", self.module)
                if launch.stack_bytes:  # a roomy stack would hide one that a linker made too small
                    self.driver.call("cuCtxSetLimit", _STACK_LIMIT, c_size_t(_USUAL_STACK))

    def _launch(self, launch: Launch) -> list[bytes]:
        function = c_void_p()
        self._call("cuModuleGetFunction", byref(function), self.module, launch.kernel.encode())
        addresses = [self._allocate(argument) for argument in launch.arguments]
        passed: list[c_uint64 | ctypes.Array[ctypes.c_char]] = []
        for argument, address in zip(launch.arguments, addresses, strict=True):
            data = _contents(argument, addresses)
            if data and not argument.scalar:
                self._call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
            if argument.is_passed:
                by_value = argument.scalar
                passed.append(ctypes.create_string_buffer(data, len(data)) if by_value else address)
        self._require_parameters(function, launch.kernel, list(map(ctypes.sizeof, passed)))
        if launch.shared_bytes:  # the usual limit of 48 KiB counts static shared memory too
            self._call("cuFuncSetAttribute", function, _MOST_DYNAMIC_SHARED, launch.shared_bytes)
        parameters = (c_void_p * len(passed))(*map(ctypes.addressof, passed))
        shape = (*launch.shape, launch.shared_bytes)
        self._call("cuLaunchKernel", function, *shape, None, parameters, None)
        self._call("cuCtxSynchronize")
        return list(map(self._read_back, launch.arguments, addresses))

    def _require_parameters(self, function: c_void_p, kernel: str, sizes: list[int]) -> None:
        """The driver would read past a short argument, and the linker would get the blame."""
        query = getattr(self.driver.library, "cuFuncGetParamInfo", None)  # from CUDA 12.4
        offset, size = c_size_t(), c_size_t()
        for at, given in enumerate([*sizes, 0]):
            known = query and not query(function, c_size_t(at), byref(offset), byref(size))
            if known and given < size.value:
                raise HarnessError(
                    f"parameter {at + 1} of {kernel} takes {size.value} bytes, "
                    f"and the launch gives {given}"
                )

    def _allocate(self, argument: Argument) -> c_uint64:
        """The device address of a buffer or variable. A scalar has none."""
        address = c_uint64()
        if argument.variable:
            name = argument.variable.encode()
            self._call("cuModuleGetGlobal_v2", byref(address), None, self.module, name)
        elif not argument.scalar:
            self._call("cuMemAlloc_v2", byref(address), c_size_t(argument.size))
            self.allocations.append(address)
        return address

    def _read_back(self, argument: Argument, address: c_uint64) -> bytes:
        if argument.scalar:
            return b""
        buffer = ctypes.create_string_buffer(argument.size)
        self._call("cuMemcpyDtoH_v2", buffer, address, c_size_t(len(buffer)))
        data = bytearray(buffer.raw)
        given = argument.before() if argument.pointers else b""
        for pointer in argument.pointers:  # an address differs from launch to launch
            data[pointer.place] = given[pointer.place]
        return bytes(data)

    def _call(self, symbol: str, *arguments: object) -> None:
        with self.recorder.call(symbol.removesuffix("_v2")):
            self.driver.call(symbol, *arguments)


def _contents(argument: Argument, addresses: list[c_uint64]) -> bytes:
    data = bytearray(argument.before())
    for pointer in argument.pointers:
        data[pointer.place] = pack("u64", [addresses[pointer.to - 1].value + pointer.offset])
    return bytes(data)
