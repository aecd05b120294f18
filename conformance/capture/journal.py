"""Read the recorder's journal into the calls on each handle."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

JOURNAL = "journal"

_COMPILERS_AND_LINKERS = ("libnvJitLink", "libnvrtc", "libnvvm")
_NULL = "-"
_UNWRITTEN = "!"
_LOSSES = {
    "full": "a function of one NVIDIA library too many in a process",
    "sealed": "the calls to a library whose symbol table could not be rewritten",
}


@dataclass
class Call:
    function: str
    library: Path
    input_type: int
    stored: dict[str, Path]
    """The files that hold its arguments and its `output`. A null pointer has none."""
    intact: bool
    result: int | None = None
    """The call's result, or None if it never returned."""
    files_read: dict[str, Path] = field(default_factory=dict)
    """What NVRTC opened meanwhile, by the path that it used."""

    def content(self, argument: str) -> bytes:
        return self.stored[argument].read_bytes() if argument in self.stored else b""

    def text(self, argument: str) -> str:
        return os.fsdecode(self.content(argument))

    def strings(self, argument: str) -> list[bytes]:
        return self.content(argument).split(b"\0")[:-1]


History = list[Call]
"""The calls on one handle, its create first."""


@dataclass
class Journal:
    links: list[History] = field(default_factory=list)
    compilations: list[History] = field(default_factory=list)
    loaded: list[Path] = field(default_factory=list)
    """Every program and library that the loader mapped."""
    asked_ir_version: set[Path] = field(default_factory=set)
    """The copies of libNVVM that were asked which version of the IR they read."""
    losses: Counter[str] = field(default_factory=Counter)
    """What could not be recorded, and how often."""


def read(spool: Path) -> Journal:
    reader = _Reader(spool)
    with (spool / JOURNAL).open(encoding="ascii", errors="replace") as lines:
        for line in lines:
            try:
                reader.take(line)
            except (ValueError, KeyError, OSError):
                reader.journal.losses["a damaged record; the disk may be full"] += 1
    reader.journal.loaded = [Path(reader.text(name)) for name in reader.loaded]
    if running := sum(map(_is_running, reader.able)):
        reader.journal.losses["the later calls of a process that outlived the program"] = running
    return reader.journal


def _is_running(process: str) -> bool:
    try:
        return Path("/proc", process, "stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    except OSError:
        return False


class _Reader:
    def __init__(self, spool: Path) -> None:
        self.spool = spool
        self.journal = Journal()
        # The same few paths come back in most lines.
        self.text, self._path = cache(self._text), cache(spool.joinpath)
        self.loaded: dict[str, None] = {}
        self.able: set[str] = set()
        """The processes that can compile or link."""
        # Both by process. A later process with the same id, or the same handle, replaces its entry.
        self.under_way: dict[tuple[str, str], tuple[History, Call]] = {}
        self.by_handle: dict[tuple[str, str], History] = {}

    def take(self, line: str) -> None:
        match line.split() if line.endswith("\n") else None:
            case [process, "load", path]:
                self.loaded[path] = None
                if Path(self.text(path)).name.startswith(_COMPILERS_AND_LINKERS):
                    self.able.add(process)
            case [process, "call", serial, function, *fields]:
                arguments = dict(pair.split("=") for pair in fields)
                library, handle = self.text(arguments.pop("library")), arguments.pop("handle", None)
                input_type, intact = int(arguments.pop("type", 0)), _UNWRITTEN not in line
                call = Call(function, Path(library), input_type, self._files(arguments), intact)
                if function == "nvvmIRVersion":
                    self.journal.asked_ir_version.add(call.library)
                history = self._history_for(call, process, handle)
                history.append(call)
                self.under_way[process, serial] = history, call
            case [process, "return", serial, result, *fields]:
                history, call = self.under_way.pop((process, serial))
                outputs = dict(pair.split("=") for pair in fields)
                if (created := outputs.pop("handle", "0")) != "0":
                    self.by_handle[process, created] = history
                call.result = int(result)
                call.stored |= self._files(outputs)
            case [process, "read", path, content]:
                # NVRTC may read on a thread of its own, so every call under way gets the file.
                for (owner, _), (_, call) in self.under_way.items():
                    if owner == process:
                        call.files_read |= self._files({self.text(path): content})
            case [_, event] if event in _LOSSES:
                self.journal.losses[_LOSSES[event]] += 1
            case _:
                raise ValueError(line)

    def _history_for(self, call: Call, process: str, handle: str | None) -> History:
        if call.function == "nvvmIRVersion":
            return []
        if handle is None:
            histories = self.journal.links if "Link" in call.function else self.journal.compilations
            histories.append([])
            return histories[-1]
        if call.function.endswith("Destroy"):
            return self.by_handle.pop((process, handle), [])
        if (process, handle) not in self.by_handle:
            self.journal.losses["a call on a handle that its process did not create"] += 1
        return self.by_handle.get((process, handle), [])

    def _files(self, names: dict[str, str]) -> dict[str, Path]:
        absent = (_NULL, _UNWRITTEN)
        return {key: self._path(name) for key, name in names.items() if name not in absent}

    def _text(self, name: str) -> str:
        return "" if name in (_NULL, _UNWRITTEN) else os.fsdecode((self.spool / name).read_bytes())
