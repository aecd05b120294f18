"""The driver's linker over ctypes."""

import ctypes
import os
import struct
from collections.abc import Mapping
from ctypes import byref, c_int, c_size_t, c_void_p

from conformance.backends.culink_api import (
    INPUT_TYPES,
    JIT_OPTIONS,
    LOG_BYTES,
    driver_capabilities,
    jit_options,
)
from conformance.backends.driver import Driver
from conformance.backends.interface import Backend
from conformance.model.job import Payload, Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder
from conformance.model.session import Session, in_memory, log_text
from conformance.model.tool import Loaded


class CuLink(Backend):
    capabilities = driver_capabilities()

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        self.driver = Driver()
        return Loaded()

    def link(self, request: Request, recorder: Recorder) -> bytes:
        self.driver.enter_context()
        return _Link(self.driver, request, recorder).run()


class _Link(Session):
    def __init__(self, driver: Driver, request: Request, recorder: Recorder) -> None:
        super().__init__(request, recorder)
        self.driver = driver
        self.state = c_void_p()
        self.cubin = b""
        self.error_log = ctypes.create_string_buffer(LOG_BYTES)
        self.info_log = ctypes.create_string_buffer(LOG_BYTES)

    def create(self) -> None:
        pairs = jit_options(self.request.options, self.recorder)
        for name, buffer in (("ERROR", self.error_log), ("INFO", self.info_log)):
            pairs.append((JIT_OPTIONS.index(f"{name}_LOG_BUFFER"), ctypes.addressof(buffer)))
            pairs.append((JIT_OPTIONS.index(f"{name}_LOG_BUFFER_SIZE_BYTES"), LOG_BYTES))
        # The driver writes into both arrays for as long as the state lives.
        self.keys = (c_int * len(pairs))(*(key for key, _ in pairs))
        self.values = (c_size_t * len(pairs))(*(value for _, value in pairs))
        self._call("cuLinkCreate_v2", len(pairs), self.keys, self.values, byref(self.state))

    def add(self, payload: Payload) -> None:
        target = (self.state, INPUT_TYPES[payload.stated_type])
        if payload.path:
            self._call("cuLinkAddFile_v2", *target, os.fsencode(payload.path), 0, None, None)
        else:
            data = self.keep(
                (in_memory(payload), c_size_t(len(payload.data)), os.fsencode(payload.name))
            )
            self._call("cuLinkAddData_v2", *target, *data, 0, None, None)

    def complete(self) -> None:
        image, size = c_void_p(), c_size_t()
        self._call("cuLinkComplete", self.state, byref(image), byref(size))
        self.cubin = ctypes.string_at(image, size.value)
        for key, value in zip(self.keys, self.values, strict=True):
            if key == JIT_OPTIONS.index("WALL_TIME"):
                (milliseconds,) = struct.unpack_from("<f", struct.pack("<Q", value))
                self.recorder.facts["wall_time_us"] = round(milliseconds * 1000)

    def fetch(self, kind: Kind) -> bytes:
        return self.cubin

    def logs(self) -> None:
        self.recorder.error_log = log_text(self.error_log.value)
        self.recorder.info_log = log_text(self.info_log.value)

    def destroy(self) -> None:
        self._call("cuLinkDestroy", self.state)

    def _call(self, symbol: str, *arguments: object) -> None:
        with self.recorder.call(symbol.removesuffix("_v2")):
            self.driver.call(symbol, *arguments)
