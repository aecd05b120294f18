"""Say a recorded compilation as a source that the suite compiles again."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from conformance import producers
from conformance.binaries.text import BITCODE_MAGICS
from conformance.capture import include_path, names
from conformance.capture.journal import Call, History, Journal
from conformance.capture.store import Store
from conformance.engine import headers_read
from conformance.model.conditions import Conditions
from conformance.model.digest import digest
from conformance.model.errors import ConformanceError, Unsupported, UsageError
from conformance.model.host import LIBRARY_PATTERNS
from conformance.model.job import Payload, Request, ToolSpec
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.producers.interface import sets

TITLES = {"nvrtc": "NVRTC", "nvvm": "libNVVM"}

_GETTERS = {
    "nvrtcGetPTX": Kind.PTX,
    "nvrtcGetCUBIN": Kind.CUBIN,
    "nvrtcGetLTOIR": Kind.LTOIR,
    "nvrtcGetNVVM": Kind.LTOIR,
}
_INVALID_OPTION = {"nvrtc": 5, "nvvm": 7}
_DID_NOT_COMPILE, _NO_BUILTINS = 6, 7
"""Results of NVRTC."""
_header = cache(Path.read_bytes)
# numba-cuda passes it only where a trial shows that it is taken.
_NUMBA_DEBUG = "-numba-debug"
_LTO_FLAGS = ("-dlto", "--dlink-time-opt", "-gen-lto")
_OTHER_OUTPUT_FLAGS = ("-optix-ir", "--optix-ir", "-fdevice-syntax-only", "--fdevice-syntax-only")
_RDC_FLAGS = ("-rdc", "--relocatable-device-code", "-dc", "--device-c", *_LTO_FLAGS)
# These name files of the program's machine, or need a cache there, and change no code.
_LOCAL_FLAG = re.compile(r"--?(pch|create-pch|use-pch|time|fdevice-time-trace)\b")


@dataclass(eq=False)
class Compilation:
    calls: History
    compiling: Call
    journal: Journal
    optional_flags: list[str] = field(default_factory=list)
    """The flags that the program tried first, and left out because this release refused them."""

    @classmethod
    def all_in(cls, history: History, journal: Journal) -> Iterator[Self]:
        """Every compilation of one handle, which may be compiled again with other flags."""
        starts = [at for at, call in enumerate(history) if "folder" in call.stored]
        for start, end in itertools.pairwise([*starts, len(history)]):
            if "Verify" in history[start].function and history[start].result == 0:
                continue
            # Its source, and what was added to it and not refused.
            given = [c for c in history[:start] if not ("folder" in c.stored or _is_getter(c))]
            given = [c for c in given if c.result == 0 or "NameExpression" not in c.function]
            if any("data" in call.stored for call in given):
                fetched = filter(_is_getter, history[start:end])
                yield cls([*given, history[start], *fetched], history[start], journal)

    @property
    def compiler(self) -> str:
        return "nvrtc" if self.compiling.function.startswith("nvrtc") else "nvvm"

    @property
    def version(self) -> str:
        return names.version_of(self.compiler, self.compiling.library)

    @cached_property
    def flags(self) -> list[str]:
        given = self.compiling.strings("options")
        # NVRTC passes over spaces around a flag.
        return [os.fsdecode(flag.strip() if self.compiler == "nvrtc" else flag) for flag in given]

    @property
    def sources(self) -> list[Call]:
        return [call for call in self.calls if "data" in call.stored]

    @property
    def source_key(self) -> str:
        return digest([call.stored["data"].name for call in self.sources])

    @cached_property
    def key(self) -> str:
        """A digest of what the compiler was given, but for the names of sources and folders."""
        given = self.calls[0].stored
        headers = [given[part].name for part in ("headers", "header_names") if part in given]
        headers += sorted({copy.name for copy in self.compiling.files_read.values()})
        flags = [flag for flag in self.flags if not flag.startswith("-I")]
        return digest(self.source_key, flags, headers, self._name_expressions, [*self.outputs])

    @property
    def outputs(self) -> dict[Kind, bytes]:
        """The outputs that the program fetched."""
        fetched = [(call.function, call.content("output")) for call in self.calls]
        return {_GETTERS.get(name, self.usual_kind): data for name, data in fetched if data}

    @property
    def usual_kind(self) -> Kind:
        return Kind.LTOIR if sets(self.flags, *_LTO_FLAGS) else Kind.PTX

    def as_input(self, kind: Kind, store: Store) -> dict[str, Any]:
        """Raises `Unsupported` for a compilation that a suite cannot repeat."""
        if not all(call.intact for call in self.calls):
            raise Unsupported("a compilation whose source could not be stored")
        if any(names.valid_unicode(flag) != flag for flag in self.flags):
            raise Unsupported("a compilation whose options are not UTF-8")
        if self._sets(*_OTHER_OUTPUT_FLAGS):
            raise Unsupported("a compilation that makes no PTX, cubin or LTO-IR")
        if self.compiler == "nvrtc":
            entry, how = self._for_nvrtc(store)
        else:
            entry, *modules = (_module(call, store) for call in self.sources)
            if entry.get("lazy"):
                raise Unsupported("a compilation whose first module is loaded lazily")
            # The producer adds -gen-lto itself.
            flags = [flag for flag in self.flags if flag not in ("-gen-lto", _NUMBA_DEBUG)]
            how = {"flags": flags, "modules": modules}
            if (
                self.compiling.result == 0
                and self.compiling.library in self.journal.asked_ir_version
            ):
                how["settings"] = {"stamp_ir_version": True}
        if not self._sets("-arch", "--gpu-architecture"):
            how["arch"] = ""  # each release has a default of its own, and the link's is not it
        if optional := self.optional_flags + [f for f in self.flags if f == _NUMBA_DEBUG]:
            how.setdefault("settings", {})["optional_flags"] = optional
        return entry | {"compile": {"as": str(kind), **how}}

    def _for_nvrtc(self, store: Store) -> tuple[dict[str, Any], dict[str, Any]]:
        create = self.calls[0]
        source, name = create.content("data"), create.text("name") or "default_program"
        header_names = map(os.fsdecode, create.strings("header_names"))
        settings = self._settings_for_its_failure()
        flags = [flag for flag in self.flags if not _LOCAL_FLAG.match(flag)]
        # The suite would otherwise ask for relocatable code.
        flags += ["-rdc=false"] * (not self._sets(*_RDC_FLAGS))
        opened = self.compiling.files_read.items()
        reading = include_path.Reading(
            source=source,
            source_path=Path(name),
            working_folder=Path(self.compiling.text("folder")),
            flags=flags,
            in_memory=dict(zip(header_names, create.strings("headers"), strict=False)),
            read={path: _header(copy) for path, copy in opened if not path.endswith(".pch")},
        )
        failed_on = self.version if self.compiling.result == _DID_NOT_COMPILE else None
        try:
            laid = include_path.lay_out(reading, failed_on, store, self._probe)
        except UsageError as error:
            raise Unsupported(f"a compilation whose headers cannot be copied: {error}") from None
        how: dict[str, Any] = {"flags": laid.flags}
        if laid.folders:
            how |= {"include": laid.include, "headers": laid.folders}
        if laid.toolkit_headers is not None:
            settings["toolkit_headers"] = laid.toolkit_headers
        if self._name_expressions:
            settings["name_expressions"] = self._name_expressions
        how |= {"settings": settings} if settings else {}
        entry = store.entry(name, source, Kind.CUDA.suffix, laid.source_folder)
        return entry | {"kind": str(Kind.CUDA), "raw": True}, how

    def _settings_for_its_failure(self) -> dict[str, Any]:
        """A replay must not pass where the program failed for want of something else."""
        result, library = self.compiling.result, self.compiling.library
        if result in (None, 0, _INVALID_OPTION["nvrtc"], _DID_NOT_COMPILE):
            return {}
        if result == _NO_BUILTINS and any(library.parent.glob(LIBRARY_PATTERNS["nvrtc-builtins"])):
            return {"load_builtins": False}
        raise Unsupported("a compilation that failed over NVRTC's installation, and not its source")

    def _probe(
        self, asked: Collection[str], folder: str, flags: list[str], files: Mapping[str, bytes]
    ) -> set[str]:
        """Which of the headers `asked` the program's own NVRTC reads."""
        library = (("nvrtc", str(self.compiling.library)),)
        source = Payload(
            name=f"{folder}/unit.cu", kind=Kind.CUDA, data=self.calls[0].content("data")
        )
        request = Request(
            inputs=(source,), options=Options(flags=flags), output=self.usual_kind, files=files
        )
        tool = ToolSpec(factory=producers.FACTORIES["nvrtc"], libraries=library)
        try:
            return headers_read.read_among(asked, tool, request, Conditions())
        except ConformanceError:
            raise Unsupported(
                "a compilation with headers in memory, whose NVRTC cannot be asked which it read"
            ) from None

    @property
    def _name_expressions(self) -> list[str]:
        adding = (call for call in self.calls if "NameExpression" in call.function)
        return [names.valid_unicode(call.text("name")) for call in adding]

    def _sets(self, *flags: str) -> bool:
        return sets([flag.partition(" ")[0] for flag in self.flags], *flags)


def without_probes(compilations: list[Compilation]) -> list[Compilation]:
    """A library learns from a trial whether a flag is taken. Later compilations get the answer."""
    trials: dict[tuple[object, ...], list[Compilation]] = {}
    answered: set[Compilation] = set()
    for one in compilations:
        if one.compiling.result == _INVALID_OPTION[one.compiler]:
            trials.setdefault((one.compiling.library, *one.flags), []).append(one)
            continue
        for alike in (
            t for t in trials.values() if t[0].compiling.library == one.compiling.library
        ):
            trial = alike[0]
            extra = [flag for flag in trial.flags if flag not in one.flags]
            if len(extra) == 1 and set(one.flags) < set(trial.flags) and not names.arch_in(extra):
                one.optional_flags = list(dict.fromkeys(one.optional_flags + extra))
                answered.update(alike)
    return [one for one in compilations if one not in answered]


def _is_getter(call: Call) -> bool:
    return "Get" in call.function


def _module(call: Call, store: Store) -> dict[str, Any]:
    data, name = call.content("data"), call.text("name")
    lazy = {"lazy": True} if "Lazy" in call.function else {}
    is_bitcode = data.startswith(BITCODE_MAGICS)
    if is_bitcode and _is_libdevice(data, call.library):
        return {"toolkit": "libdevice.10.bc", **lazy}
    entry = store.entry(name, data, ".bc" if is_bitcode else Kind.NVVM_IR.suffix)
    return entry | {"kind": str(Kind.NVVM_IR), "raw": True, **lazy}


def _is_libdevice(data: bytes, libnvvm: Path) -> bool:
    toolkit = libnvvm.parent.parent
    files = [*toolkit.glob("libdevice/*.bc"), *toolkit.glob("nvvm/libdevice/*.bc")]
    return any(file.stat().st_size == len(data) and file.read_bytes() == data for file in files)
