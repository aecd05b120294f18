"""C++ names: mangled as linkers see them, and spelled as people write them."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from conformance.model.host import WINDOWS

_MANGLED = re.compile(r"(?<![\w$])_Z\w+")
_OPERATOR = re.compile(r"\boperator\s*(?:\(\)|[-+*/%^&|~!=<>,\[\]]+|\w[^(]*)")
_ABI_TAG = re.compile(r"\[abi:[^]]*\]")
_SHORT = 24
_ANONYMOUS = "(anonymous namespace)"
_LONG = "long long" if WINDOWS else "long"
_STANDARD_TYPES = {
    "int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": _LONG,
    "uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned int",
    **dict.fromkeys(("uint64_t", "size_t", "uintptr_t"), f"unsigned {_LONG}"),
    **dict.fromkeys(("ptrdiff_t", "intptr_t"), _LONG),
}  # fmt: skip
_TYPE = r"(?:(?:un)?signed\s+|long\s+(?=long|double))*[\w:]+(?:<[^<>]*>)?"
_TYPE_WORDS = "char|short|int|long|double|__int128|const|volatile|namespace"
# What may stand in a declaration, and what it is in a demangled name.
_REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"\b(?:__restrict(?:__)?|struct|class|enum)\b|(?<=\()void(?=\))", ""),
    (r"(?:\w*::)*\b(\w+_t)\b", lambda found: _STANDARD_TYPES.get(found[1], found[0])),
    (r"\bunsigned\b(?!\s+(?:char|short|int|long|__int128))", "unsigned int"),
    (r"\b(\d+)[ulUL]+\b", r"\1"),
    (r"\b(long|short)\s+int\b", r"\1"),
    (rf"(?:^|(?<=[(,<]))\s*const\s+({_TYPE})", r"\1 const "),
    (rf"(?<=[\w>*&])\s*\b(?!(?:{_TYPE_WORDS})\b)\w+(?=\s*[,)])", ""),  # a parameter's name
    (r"\bconst(?=\s*[,)])|\s+", ""),
)


class Name(NamedTuple):
    """`void ns::fill<int>(int*)` in parts. Its return type is left out."""

    scope: str
    """The namespaces and classes around it, as in `ns::`, or nothing."""
    base: str
    template_arguments: str
    parameters: str
    """The parameters in their brackets. Variables and `extern "C"` functions have none."""


@lru_cache(maxsize=4096)
def demangle(symbol: str) -> str:
    """`offset(int)` for `_Z6offseti`. Any other name is given back as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    from pycxxfilt import itanium_demangle  # most links have no C++ name to show

    try:
        return itanium_demangle(symbol) or symbol
    except ValueError:
        return symbol


def demangle_text(text: str) -> str:
    """A message, with each mangled name in it demangled."""
    return _MANGLED.sub(lambda found: demangle(found[0]), text)


def parts(symbol: str) -> Name:
    spelled = demangle(symbol)
    outline = _outline(spelled)
    opening = outline.rfind("(")
    # A static variable of a function has parameters in its scope, and none of its own.
    end = opening if opening >= 0 and "::" not in outline[opening:] else len(spelled)
    start = outline.rfind(" ", 0, end) + 1
    base = max(outline.rfind(":", start, end) + 1, start)
    arguments = found if (found := outline.find("<", base, end)) >= 0 else end
    return Name(spelled[start:base], spelled[base:arguments], spelled[arguments:end], spelled[end:])


def short_name(symbol: str) -> str:
    """The name by which people know it: no parameters, and no scope or arguments that are long."""
    scope, base, arguments, _ = parts(_ABI_TAG.sub("", demangle(symbol)))
    arguments = arguments if len(arguments) <= _SHORT else "<…>"
    return (scope if len(scope) <= _SHORT else "") + base + arguments or symbol


def matching(spelled: str, symbols: Iterable[str]) -> list[str]:
    """The symbols that a person's name stands for: the symbol itself, or its C++ name.

    `ns::fill<int>(int*)` may lose its parameters, and then its template arguments. It then
    stands for every overload and instance.
    """
    symbols = list(symbols)
    if spelled in symbols:
        return [spelled]
    wanted = _canonical(spelled.strip().removeprefix("&").removeprefix("::"))
    return [symbol for symbol in symbols if wanted in _spellings(symbol)]


def _spellings(symbol: str) -> set[str]:
    scope, base, arguments, parameters = parts(symbol)
    tails = ("", arguments, arguments + parameters)
    return {_canonical(demangle(symbol)), *(_canonical(scope + base + tail) for tail in tails)}


def _canonical(spelled: str) -> str:
    """A C++ name without the differences of spelling that do not change its meaning."""
    for pattern, replacement in _REWRITES:
        spelled = re.sub(pattern, replacement, spelled)
    return spelled


def _outline(spelled: str) -> str:
    """The same text, with operators and all that is inside brackets blanked out."""
    plain = spelled.replace(_ANONYMOUS, "_" * len(_ANONYMOUS))
    plain = _OPERATOR.sub(lambda found: "_" * len(found[0]), plain)
    outline, depth = [], 0
    for character in plain:
        depth -= character in ")>}" and depth > 0
        outline.append("_" if depth else character)
        depth += character in "(<{"
    return "".join(outline)
