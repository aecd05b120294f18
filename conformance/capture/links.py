"""What the calls on one linker handle amount to, for nvJitLink and for the driver's cuLink."""

import re
import struct
from contextlib import suppress
from typing import Any, Literal

from conformance.backends import culink_api, nvjitlink_api
from conformance.binaries import cubin
from conformance.binaries.errors import FormatError
from conformance.capture import names
from conformance.capture.journal import Call, History
from conformance.model.digest import digest
from conformance.model.errors import Unsupported
from conformance.model.options import BOOLEANS, SPELLINGS

Ending = Literal["linked", "rejected", "unfinished"]

_OUTPUTS = ("cubin", "ptx", "ltoir")
_SUITE_CALLS = {
    "Create": "create",
    "AddData": "add",
    "AddFile": "add",
    "Complete": "complete",
    "GetLinkedCubinSize": "cubin",
    "GetLinkedCubin": "cubin",
    "GetLinkedPtxSize": "ptx",
    "GetLinkedLTOIRSize": "ltoir",
    "Destroy": "destroy",
}
_ROUTINE = ("nvJitLinkGetLinkedCubin", "nvJitLinkDestroy", "cuLinkDestroy")
# A replay brings its own log buffers, and the driver ignores the lists of referenced names.
_UNNEEDED_KEY = re.compile(r".*_LOG_BUFFER.*|WALL_TIME|REFERENCED_.*")
_DRIVER_RESULTS = {
    1: "INVALID_VALUE", 2: "OUT_OF_MEMORY", 3: "NOT_INITIALIZED", 200: "INVALID_IMAGE",
    201: "INVALID_CONTEXT", 209: "NO_BINARY_FOR_GPU", 218: "INVALID_PTX",
    221: "JIT_COMPILER_NOT_FOUND", 222: "UNSUPPORTED_PTX_VERSION", 301: "FILE_NOT_FOUND",
    400: "INVALID_HANDLE", 500: "NOT_FOUND", 999: "UNKNOWN",
}  # fmt: skip


class CapturedLink:
    """Raises `Unsupported` for a link that no case can repeat."""

    def __init__(self, history: History) -> None:
        self.by_driver = history[0].function.startswith("cuLink")
        # Every replay makes the routine calls by itself.
        self.calls = [c for c in history if c.result is None or c.function not in _ROUTINE]
        self.adds = [call for call in self.calls if _suite_call(call) == "add"]
        self.cubin = _fetched_cubin(history)
        types = culink_api.INPUT_TYPES if self.by_driver else nvjitlink_api.INPUT_TYPES
        self.labels = {number: str(label) for label, number in types.items()}
        if not all(call.intact for call in self.calls):
            raise Unsupported("a link whose input is no regular file, or could not be stored")
        if any(call.input_type not in self.labels for call in self.adds):
            raise Unsupported("a link with an input type that the linker does not declare")
        self.flags = self._driver_flags() if self.by_driver else self._nvjitlink_flags()
        self.ending, self.account = self._ending()

    @property
    def was_asked(self) -> bool:
        """Whether the program asked for a link, and did not only open a handle."""
        return any(call.result != 0 or _suite_call(call) == "complete" for call in self.calls)

    @property
    def version(self) -> str:
        return names.version_of("nvjitlink", self.calls[0].library)

    @property
    def key(self) -> str:
        """Names and neighbouring memory differ from run to run, and make no other link."""

        def content(call: Call) -> str | None:
            stored = call.stored.get("data") or call.stored.get("options")
            return stored.name if stored else None

        return digest(
            [(call.function, call.input_type, content(call), call.result) for call in self.calls],
            [bool(self.beyond(call)) for call in self.calls],
            *(self.flags if self.by_driver else ()),
        )

    def beyond(self, call: Call) -> bytes:
        """What followed PTX in memory. Linkers read no other input past its size."""
        return call.content("beyond") if self.labels.get(call.input_type) == "ptx" else b""

    @property
    def stopped_early(self) -> bool:
        """Whether the program may have had more inputs, which it never came to add."""
        return self.ending != "linked" and "complete" not in map(_suite_call, self.calls)

    @property
    def typed_options(self) -> dict[str, int | bool]:
        """The driver's options that nvJitLink has too."""
        given = dict(flag.removeprefix("CU_JIT_").split("=") for flag in self.flags)
        return {
            name: bool(int(given[key])) if name in BOOLEANS else int(given[key])
            for name in ("max_registers", "debug", "lineinfo")
            if (key := SPELLINGS[name].driver) in given
        }

    def sequence(self) -> dict[str, Any]:
        """The `output`, and the `calls` where they are not the usual ones."""
        made = list(map(_suite_call, self.calls))
        fetches = [(c.result, n) for c, n in zip(self.calls, made, strict=True) if n in _OUTPUTS]
        fetched = [name for result, name in fetches if result == 0] or [n for _, n in fetches]
        output = fetched[-1] if fetched else "ptx" if "-ptx" in self.flags else "cubin"
        sequence: dict[str, Any] = {"output": output} if output != "cubin" else {}

        usual = re.fullmatch(rf"create( add)*( complete( {output})*)?", " ".join(made))
        if not usual or any(call.result != 0 for call in self.calls[:-1]):
            positions = iter(range(1, len(made)))
            listed = [f"add:{next(positions)}" if name == "add" else name for name in made]
            return sequence | {"calls": listed + ([] if "destroy" in made else ["logs"])}
        if self.ending == "rejected" and self.stopped_early:
            # To complete it without the later inputs would be refused for a reason of our making.
            return sequence | {"calls": ["create", *["add"] * bool(self.adds), "logs"]}
        return sequence

    def _ending(self) -> tuple[Ending, str]:
        for call in self.calls:
            if call.result is None:
                return "unfinished", f"never returned from {call.function}"
        refusal = next((call for call in self.calls if call.result), None)
        giving = ("complete",) if self.by_driver else _OUTPUTS
        if refusal and not any(c.result == 0 and _suite_call(c) in giving for c in self.calls):
            code = self._result_name(refusal.result or 0)
            return "rejected", f"was rejected in {refusal.function} with {code}"
        return "linked", "linked"

    def _result_name(self, code: int) -> str:
        if self.by_driver:
            return _DRIVER_RESULTS.get(code, f"RESULT_{code}")
        return nvjitlink_api.result_name(code)

    def _nvjitlink_flags(self) -> list[str]:
        if "options" not in self.calls[0].stored:
            raise Unsupported("a link with a null pointer among its options")
        try:
            return [flag.decode() for flag in self.calls[0].strings("options")]
        except UnicodeDecodeError:
            raise Unsupported("a link whose options are not UTF-8") from None

    def _driver_flags(self) -> list[str]:
        flags = _jit_flags(self.calls[0])
        if any("GLOBAL_SYMBOL" in flag for flag in flags):
            raise Unsupported("a link that binds symbols to addresses of its process")
        if any(flag not in flags for call in self.adds for flag in _jit_flags(call)):
            raise Unsupported("a link that gives one input options of its own")
        return flags


def _suite_call(call: Call) -> str:
    return _SUITE_CALLS[call.function.partition("Link")[2]]


def _jit_flags(call: Call) -> list[str]:
    known = dict(enumerate(culink_api.JIT_OPTIONS))
    keys = struct.iter_unpack("I", call.content("keys"))
    values = struct.iter_unpack("Q", call.content("values"))
    return [
        # Each is an int in a pointer's place, whose upper half may be anything.
        f"CU_JIT_{known.get(key, key)}={value % 2**32}"
        for (key,), (value,) in zip(keys, values, strict=False)
        if not _UNNEEDED_KEY.fullmatch(known.get(key, ""))
    ]


def _fetched_cubin(history: History) -> cubin.Cubin | None:
    for call in reversed(history):
        with suppress(FormatError):
            if output := call.content("output"):
                return cubin.read(output)
    return None
