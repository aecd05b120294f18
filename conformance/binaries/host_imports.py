"""Which nvJitLink a host program, shared library or object calls."""

import mmap
import re
from pathlib import Path
from typing import cast

from conformance.binaries import elf
from conformance.binaries.errors import FormatError

# nvJitLink.h turns each call into a name that holds the header's own release.
_VERSIONED_NAME = re.compile(r"__nvJitLink\w+_(\d+)_(\d+)")
_LIBRARY = re.compile(rb"\0libnvJitLink\.so\.(\d+)\0")
_FIRST_WITH_PLAIN_NAMES = (12, 3)
# A message that every nvJitLink holds, and that its callers do not.
_BUILT_IN_LINKER = b"-ptx requires that all inputs have LTOIR"


def has_linker_built_in(data: bytes | mmap.mmap) -> bool:
    return data.find(_BUILT_IN_LINKER) >= 0


def linker_needed(data: bytes) -> str | None:
    """The oldest nvJitLink that the loader accepts for it, such as "12.9".

    Later releases of the same major do too. A program that opens the library itself shows nothing.
    """
    if data[:4] != elf.MAGIC:  # a Windows object
        return None
    file = elf.Elf(data)
    loaded = file.type != elf.ET_REL
    strings = file.named(".dynstr" if loaded else ".strtab")
    if b"nvJitLink" not in strings:
        return None
    imported = [s.name for s in file.symbols(dynamic=loaded) if s.section == elf.SHN_UNDEF]
    versioned = filter(None, map(_VERSIONED_NAME.fullmatch, imported))
    floors = [(int(found[1]), int(found[2])) for found in versioned]
    library = _LIBRARY.search(strings)
    if library and any(name.startswith("nvJitLink") for name in imported):
        floors.append(max((int(library[1]), 0), _FIRST_WITH_PLAIN_NAMES))
    return "{}.{}".format(*max(floors)) if floors else None


def linker_needed_by(path: Path) -> str | None:
    """The oldest nvJitLink that a file's host code needs. Only its tables are read."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return linker_needed(cast(bytes, data))
    except (OSError, ValueError, FormatError):  # ValueError: the file is empty
        return None
