"""NVVM IR, as text or bitcode, to PTX or LTO-IR with `cuda.bindings.nvvm`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from conformance.model.arch import virtual
from conformance.model.errors import Unsupported
from conformance.model.job import Payload, Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder
from conformance.model.session import Session, for_bindings, in_memory, log_text, version_from
from conformance.model.tool import Loaded
from conformance.producers.interface import Producer, sets, tries_optional_flags


class LibNvvm(Producer):
    components = ("nvvm",)
    packages = ("cuda-bindings",)

    def load(self, libraries: Mapping[str, str]) -> Loaded:
        if not find_spec("cuda.bindings.nvvm"):
            raise Unsupported("this cuda-bindings has no module for libNVVM")
        from cuda.bindings import nvvm

        self.api = nvvm
        version_from(nvvm)
        return Loaded()

    @tries_optional_flags
    def produce(self, request: Request, recorder: Recorder) -> bytes:
        if request.extras.get("stamp_ir_version"):
            own = self.api.ir_version()
            stamped = (replace(one, data=_stamped(one.data, own)) for one in request.inputs)
            request = replace(request, inputs=tuple(stamped))
        return _Program(self.api, request, recorder).run()


def _stamped(module: bytes, version: Sequence[int]) -> bytes:
    """A module in text that states this version, as from a front end that asks libNVVM for it."""
    listed = re.search(rb"^!nvvmir\.version = !\{([^}]*)\}", module, re.MULTILINE)

    def restated(node: re.Match[bytes]) -> bytes:
        fields = version[: node[2].count(b"i32")]
        return b"%s{ %s }" % (node[1], b", ".join(b"i32 %d" % field for field in fields))

    for name in re.findall(rb"![\w.]+", listed[1]) if listed else ():
        module = re.sub(rb"(?m)^(%s = !)\{([^}]*)\}" % re.escape(name), restated, module)
    return module


def flags_for(request: Request) -> list[str]:
    flags = list(request.options.flags or ())
    if request.output == Kind.LTOIR:
        flags.insert(0, "-gen-lto")
    if request.options.arch and not sets(flags, "-arch"):
        flags.insert(0, f"-arch={virtual(request.options.arch)}")
    return flags


class _Program(Session):
    """A step can also list `verify`, `error_strings` and the three version queries."""

    def __init__(self, api: Any, request: Request, recorder: Recorder) -> None:
        super().__init__(request, recorder)
        self.api = api
        self.program = 0
        self.failed = False
        self.flags = recorder.flags = flags_for(request)

    def create(self) -> None:
        with self.wrapper_call("nvvmCreateProgram"):
            self.program = self.api.create_program()

    def add(self, payload: Payload) -> None:
        name, adder = "nvvmAddModuleToProgram", self.api.add_module_to_program
        if payload.lazy:
            name, adder = "nvvmLazyAddModuleToProgram", self.api.lazy_add_module_to_program
        buffer, size = self.keep(in_memory(payload)), len(payload.data)
        with self.wrapper_call(name):
            adder(self.program, for_bindings(buffer, size), size, payload.name)

    def verify(self) -> None:
        self._with_flags("nvvmVerifyProgram", self.api.verify_program)

    def complete(self) -> None:
        self._with_flags("nvvmCompileProgram", self.api.compile_program)

    def fetch(self, kind: Kind) -> bytes:
        output = self._sized("get_compiled_result", "nvvmGetCompiledResult")
        self.recorder.facts["result_size"] = len(output)
        return output

    def logs(self) -> None:
        raw = self._sized("get_program_log", "nvvmGetProgramLog")
        self.recorder.facts["log_size"] = len(raw)
        if self.failed:
            self.recorder.error_log = log_text(raw)
        else:
            self.recorder.info_log = log_text(raw)

    def destroy(self) -> None:
        program, self.program = self.program, 0
        with self.wrapper_call("nvvmDestroyProgram"):
            self.api.destroy_program(program)

    def version(self) -> None:
        with self.wrapper_call("nvvmVersion"):
            self.recorder.facts["version"] = "{}.{}".format(*self.api.version())

    def ir_version(self) -> None:
        with self.wrapper_call("nvvmIRVersion"):
            self.recorder.facts["ir_version"] = "{}.{} debug {}.{}".format(*self.api.ir_version())

    def llvm_version(self) -> None:
        if not hasattr(self.api, "llvm_version"):
            raise Unsupported("this cuda-bindings has no nvvm.llvm_version")
        with self.wrapper_call("nvvmLLVMVersion"):
            arch = virtual(self.request.options.arch or "")
            self.recorder.facts["llvm_version"] = self.api.llvm_version(arch)

    def error_strings(self) -> None:
        with self.wrapper_call("nvvmGetErrorString"):
            strings = [self.api.get_error_string(code) for code in range(10)]
        self.recorder.facts["error_strings"] = " ".join(strings)

    def _with_flags(self, name: str, function: Any) -> None:
        self.failed = True
        with self.wrapper_call(name):
            function(self.program, len(self.flags), self.flags)
        self.failed = False

    def _sized(self, getter: str, native_name: str) -> bytes:
        with self.wrapper_call(f"{native_name}Size"):
            buffer = bytearray(getattr(self.api, f"{getter}_size")(self.program))
        with self.wrapper_call(native_name):
            getattr(self.api, getter)(self.program, buffer)
        return bytes(buffer)
