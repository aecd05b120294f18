"""Names for what a capture holds."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from conformance.model.arch import NATIVE, parse_arch, real
from conformance.model.errors import UsageError
from conformance.toolkits import labels

_ARCH_FLAG = re.compile(r"(?:^|\0)(?:-arch|--gpu-architecture)[= \0]([^\0]+)")


def slug(text: str, otherwise: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:48].strip("-") or otherwise


def valid_unicode(name: str) -> str:
    return name.encode(errors="replace").decode()


def function_name(symbol: str) -> str:
    """`saxpy` for `_ZN5mylib5saxpyEPf`. numba's symbols are beyond a real demangler."""
    name, rest = symbol, symbol.removeprefix("_Z").removeprefix("N")
    while symbol.startswith("_Z") and (length := re.match(r"[1-9]\d{0,3}", rest)):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:] if symbol.startswith("_ZN") else ""
    return name


def arch_in(flags: list[str], as_real: bool = False) -> str | None:
    for spelled in reversed(_ARCH_FLAG.findall("\0".join(flags))):
        with suppress(UsageError):
            if (arch := parse_arch(spelled)) != NATIVE:
                return real(arch) if as_real else arch
    return None


@cache
def version_of(component: str, library: Path) -> str:
    """A library's version, or its path if that cannot be told."""
    return labels.version_of(component, library, library.parent) or valid_unicode(str(library))
