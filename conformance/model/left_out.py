"""Stand-ins for headers whose text was left out of what is shared.

A stand-in stops a compiler that reads it. Without one, the compiler would take another file of
that name, or `__has_include` would give another answer.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from conformance.model.errors import Unsupported

LIST = ".left-out"
"""A file among headers that names the left-out ones, one a line, from its own folder."""
_STOPPED = re.compile(r"conformance_left_out_((?:[0-9a-f]{2})+)")


class HeaderLeftOut(Unsupported):
    """A compiler has read the stand-in for a header. The argument is its path."""

    def __str__(self) -> str:
        return (
            f"this compiler reads the header {self.args[0]}, which the capture lacks because the "
            "program's compiler did not read it; capture again with --all-headers"
        )


def stand_ins(paths: Iterable[str]) -> dict[str, bytes]:
    stop = "#error conformance_left_out_{}\n"
    return {path: stop.format(os.fsencode(path).hex()).encode() for path in paths}


def with_stand_ins(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """The files, with a stand-in for each header that a list among them names."""
    listed = [
        str(PurePosixPath(path).parent / os.fsdecode(line))
        for path, data in files.items()
        if path.rpartition("/")[2] == LIST
        for line in data.splitlines()
    ]
    return stand_ins(listed) | dict(files) if listed else files


def require_none_read(log: str) -> None:
    if stopped := _STOPPED.search(log):
        raise HeaderLeftOut(os.fsdecode(bytes.fromhex(stopped[1])))
