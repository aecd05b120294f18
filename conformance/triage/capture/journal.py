"""Read the recorder's journal into links."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

JOURNAL = "journal"
CREATE = "nvJitLinkCreate"
ADD_FILE = "nvJitLinkAddFile"
DESTROY = "nvJitLinkDestroy"

_NULL = "-"
_UNWRITTEN = "!"


@dataclass
class Call:
    function: str
    input_type: int
    data: Path | None
    """The options of a create, or the bytes of an input. None for a null pointer or no file."""
    name: str
    """The library of a create, or the name of an input."""
    beyond: Path | None
    intact: bool
    result: int | None = None
    """None if the call never returned."""
    cubin: Path | None = None


Link = list[Call]
"""The calls on one handle, its create first."""


@dataclass
class Journal:
    links: list[Link] = field(default_factory=list)
    loaded: list[Path] = field(default_factory=list)
    """Every program and library that the loader mapped."""
    losses: Counter[str] = field(default_factory=Counter)
    """What could not be recorded, and how often."""


def read(spool: Path) -> Journal:
    reader = _Reader(spool)
    with (spool / JOURNAL).open(errors="replace") as lines:
        for line in lines:
            try:
                reader.take(line)
            except (ValueError, KeyError, OSError):
                reader.journal.losses["a damaged record; the disk may be full"] += 1
    reader.journal.loaded = [Path(reader.text(name)) for name in reader.loaded]
    return reader.journal


class _Reader:
    def __init__(self, spool: Path) -> None:
        self.spool = spool
        self.journal = Journal()
        self.loaded: dict[str, None] = {}
        # Both by process. A later process with the same id, or the same handle, replaces its entry.
        self.under_way: dict[tuple[str, str], tuple[Link, Call]] = {}
        self.by_handle: dict[tuple[str, str], Link] = {}

    def take(self, line: str) -> None:
        match line.split() if line.endswith("\n") else None:
            case [_, "load", path]:
                self.loaded[path] = None
            case [process, "call", serial, function, handle, input_type, data, name, beyond]:
                intact = _UNWRITTEN not in (data, name, beyond)
                stored = self._path(data), self.text(name), self._path(beyond)
                call = Call(function, int(input_type), *stored, intact)
                link = self._link_for(call, process, handle)
                link.append(call)
                self.under_way[process, serial] = link, call
            case [process, "return", serial, result, created, cubin]:
                link, call = self.under_way.pop((process, serial))
                call.result, call.cubin = int(result), self._path(cubin)
                if call.function == CREATE and created != "0":
                    self.by_handle[process, created] = link
            case [_, "full"]:
                self.journal.losses["a function of one nvJitLink too many in a process"] += 1
            case _:
                raise ValueError(line)

    def _link_for(self, call: Call, process: str, handle: str) -> Link:
        if call.function == CREATE:
            self.journal.links.append([])
            return self.journal.links[-1]
        if call.function == DESTROY:
            return self.by_handle.pop((process, handle), [])
        if (process, handle) not in self.by_handle:
            self.journal.losses["a call on a handle that its process did not create"] += 1
        return self.by_handle.get((process, handle), [])

    def _path(self, name: str) -> Path | None:
        return None if name in (_NULL, _UNWRITTEN) else self.spool / name

    def text(self, name: str) -> str:
        path = self._path(name)
        return os.fsdecode(path.read_bytes()) if path else ""
