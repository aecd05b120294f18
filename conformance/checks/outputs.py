"""A step's outputs, parsed."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from conformance.binaries import cubin, ptx
from conformance.binaries.names import demangle, matching, parts
from conformance.model.kinds import Kind
from conformance.model.observation import Observation

_read_ptx = lru_cache(maxsize=16)(ptx.read)


class NoOutput(Exception):
    """A check asked for an output that the step does not have."""


def output(step: Observation, kind: Kind) -> bytes:
    if kind not in step.outputs:
        raise NoOutput(f"there is no {kind} output")
    return step.outputs[kind]


def cubin_of(step: Observation) -> cubin.Cubin:
    return cubin.read(output(step, Kind.CUBIN))


def ptx_of(step: Observation) -> ptx.Ptx:
    return _read_ptx(output(step, Kind.PTX))


def module_of(step: Observation) -> cubin.Cubin | ptx.Ptx:
    """The cubin, or else the PTX."""
    only_ptx = Kind.PTX in step.outputs and Kind.CUBIN not in step.outputs
    return ptx_of(step) if only_ptx else cubin_of(step)


def named(pattern: str, names: Iterable[str]) -> list[str]:
    """The symbols that `pattern` stands for: a C++ name, or a symbol with `*` as a wildcard.

    A bare word is a symbol, so that a check for `f` still notices a lost `extern "C"`.
    """
    if any(mark in pattern for mark in ("(", "<", "::")):
        names = list(names)
        # Inside brackets, `*` makes a pointer.
        is_wild = "*" in re.split("[(<]", pattern)[0]
        wild = (name for name in names if is_wild and fnmatchcase(_qualified(name), pattern))
        return matching(pattern, names) or list(wild)
    return [
        name for name in names if name == pattern or ("*" in pattern and fnmatchcase(name, pattern))
    ]


def possibly_named(pattern: str, names: Iterable[str]) -> list[str]:
    """The symbols that a denial of `pattern` covers: also C++ names that only end in it."""
    names = list(names)
    strictly = named(pattern, names)
    if pattern.startswith("::"):
        return strictly

    def is_meant(symbol: str) -> bool:
        scope, base, *_ = parts(symbol)
        inner = [scope[at.end() :] for at in re.finditer("::", scope)]
        if "*" in re.split("[(<]", pattern)[0]:
            return any(fnmatchcase(start + base, pattern) for start in (scope, *inner))
        return base in pattern and any(
            matching(scope.removesuffix(start) + pattern, [symbol]) for start in (scope, *inner)
        )

    return [name for name in names if name in strictly or is_meant(name)]


def _qualified(symbol: str) -> str:
    return "".join(parts(symbol))


def the_one_named(pattern: str, names: Iterable[str]) -> str:
    """The only symbol that `pattern` stands for, or else `pattern`."""
    found = named(pattern, names)
    return found[0] if len(found) == 1 else pattern


def demangled(symbols: Sequence[str]) -> str:
    return listed([demangle(symbol) for symbol in symbols])


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:12]) or "nothing"
    return shown if len(names) <= 12 else f"{shown} and {len(names) - 12} more"


def excerpt(text: str, length: int = 300) -> str:
    text = text.strip()
    return repr(text if len(text) <= length else f"{text[:length]}...")
