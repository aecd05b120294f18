"""CUDA 11's compatibility linker. It takes no PTX, so ptxcompiler assembles that first."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from conformance.backends.interface import Backend, Capabilities
from conformance.model.errors import Unsupported
from conformance.model.job import Payload, Request
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.model.recorder import Recorder, Rejected
from conformance.model.session import Session
from conformance.model.tool import Loaded

_RESULT_NAME = re.compile(r"NVLINK_ERROR_([A-Z_]+)")


class CubinLinker(Backend):
    capabilities = Capabilities(
        linker="cubinlinker",
        options={"arch", "max_registers", "opt_level", "debug", "lineinfo", "ptxas_options"},
        inputs={Kind.CUBIN, Kind.FATBIN, Kind.PTX},
        components=(),
        packages=("cubinlinker-cu11", "ptxcompiler-cu11"),
        own_linker="cubinlinker/_nvlinklib*.so",
        cuda_major=11,
    )

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        import cubinlinker.api
        import ptxcompiler.api

        self.apis = cubinlinker.api, ptxcompiler.api
        return Loaded(
            mapped={
                "cubinlinker": cubinlinker.api._nvlinklib.__file__,
                "ptxcompiler": ptxcompiler.api._ptxcompilerlib.__file__,
            }
        )

    def link(self, request: Request, recorder: Recorder) -> bytes:
        return _Link(*self.apis, request, recorder).run()


class _Link(Session):
    def __init__(self, api: Any, assembler: Any, request: Request, recorder: Recorder) -> None:
        super().__init__(request, recorder)
        self.api, self.assembler = api, assembler
        self.linker: Any = None

    def create(self) -> None:
        options = self.request.options
        flags = [f"--arch={options.arch}"] if options.arch else []
        self.recorder.flags = flags + ["-g"] * bool(options.debug)
        with self._call("CubinLinker"):
            self.linker = self.api.CubinLinker(*self.recorder.flags)

    def add(self, payload: Payload) -> None:
        kind, data = payload.stated_type, payload.data
        if kind == Kind.PTX:
            text, flags = data.rstrip(b"\0"), _assembler_flags(self.request.options)
            if b"\0" in text:
                raise Unsupported("ptxcompiler takes PTX as a string, which cannot hold a NUL")
            with self._call("compile_ptx", "PTX_COMPILE"):
                made = self.assembler.compile_ptx(text.decode(errors="replace"), flags)
            self.recorder.info_log += made.info_log
            kind, data = Kind.CUBIN, made.compiled_program
        with self._call(f"CubinLinker.add_{kind}"):
            getattr(self.linker, f"add_{kind}")(self.keep(data), payload.name)

    def complete(self) -> None:
        with self._call("CubinLinker.complete"):
            self.output: bytes = self.linker.complete()

    def fetch(self, kind: Kind) -> bytes:
        return self.output

    def logs(self) -> None:
        if self.linker is not None:
            self.recorder.error_log = (self.linker.error_log or self.recorder.error_log).rstrip(
                "\0"
            )
            self.recorder.info_log += (self.linker.info_log or "").rstrip("\0")

    def destroy(self) -> None:
        with self._call("CubinLinker.__del__"):
            self.linker = None

    @contextmanager
    def _call(self, name: str, usual_code: str | None = None) -> Iterator[None]:
        """The wrapper raises one class for all refusals, with the library's code in its text."""
        try:
            with self.wrapper_call(name):
                yield
        except Rejected as refusal:
            named = _RESULT_NAME.match(str(refusal.__cause__))
            raise Rejected(name, named[1] if named else usual_code or refusal.code) from None


def _assembler_flags(options: Options) -> list[str]:
    """The flags that numba gave the assembler: relocatable code for the link's architecture."""
    valued = {
        "--gpu-name": options.arch,
        "--maxrregcount": options.max_registers,
        "--opt-level": options.opt_level,
    }
    switches = {"--device-debug": options.debug, "--generate-line-info": options.lineinfo}
    return [
        "--compile-only",
        *(f"{flag}={value}" for flag, value in valued.items() if value is not None),
        *(flag for flag, wanted in switches.items() if wanted),
        *(options.ptxas_options or ()),
    ]
