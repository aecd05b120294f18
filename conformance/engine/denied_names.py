"""Refuse a check that would pass only because it names something that no input has."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from conformance.binaries import text
from conformance.binaries.describe import Description, describe
from conformance.binaries.errors import FormatError
from conformance.binaries.names import demangle, parts
from conformance.checks.outputs import demangled, possibly_named
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.inputs import Archived, Blob, Compiled, Earlier, Recipe, StepInput
from conformance.model.kinds import Kind

_WORD = re.compile(r"[A-Za-z_$*][\w$*]*")
# A compiler or the driver may bring these in, so to deny them is a guard and no mistake.
_NEEDS_NO_INPUT = re.compile(r"__.*|malloc|free|vf?printf|(cnp|cuda)[A-Z*].*")
_TYPE_WORDS = re.compile(
    r"bool|char|short|int|long|(un)?signed|float|double|const|true|false|\w+_t"
)


@dataclass
class _Names:
    symbols: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The words of symbols and of sources, since a compiler drops what is not used."""
    is_whole: bool = True
    """Whether these are all the names. Those in ready-made LTO-IR cannot be read."""


def require_real(case: Case, bytes_of: Callable[[Recipe], bytes]) -> None:
    checks = (check for step in case.steps for check in step.checks)
    denied = [name for check in checks for name in check.names_it_holds_without()]
    if not (denied := [name for name in denied if not _NEEDS_NO_INPUT.fullmatch(name)]):
        return
    known = _Names()
    items = [item for step in case.steps for item in _leaves(step.inputs)]
    for item in items:
        known.words.update(*map(_words_in, _texts(item)))
    # Most names stand in a source, and then nothing has to be compiled to find them.
    if all(_is_plain(name) and not _unknown_words(name, known) for name in denied):
        return
    for item in items:
        _add_symbols(item, known, bytes_of)
    for name in denied if known.is_whole else ():
        _require_one(name, known)


def _require_one(name: str, known: _Names) -> None:
    if possibly_named(name, known.symbols):
        return
    idle = f"a check that {name!r} is absent could never fail"
    for word in _unknown_words(name, known):
        near = difflib.get_close_matches(word, known.words, n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise UsageError(f"{idle}, since no input has {word!r}{hint}")
    spelled = demangle(name).partition("(")[0]
    if not _is_plain(name) and (overloads := possibly_named(spelled, sorted(known.symbols))):
        raise UsageError(f"{idle}, since the inputs have only {demangled(overloads)}")


def _is_plain(name: str) -> bool:
    return "(" not in demangle(name)


def _unknown_words(name: str, known: _Names) -> list[str]:
    scope, base, arguments, _ = parts(name)
    words = _WORD.findall(scope + base) + re.findall(r"\b[A-Za-z_]\w*", arguments)
    return [
        word
        for word in words
        if not (word in known.words or _TYPE_WORDS.fullmatch(word))
        and not ("*" in word and any(fnmatchcase(one, word) for one in known.words))
    ]


def _leaves(items: Sequence[StepInput]) -> Iterator[StepInput]:
    for item in items:
        match item.recipe:
            case Archived(members) | Compiled(producer="nvfatbin", sources=members):
                yield from _leaves(members)
            case Earlier():
                pass
            case _:
                yield item


def _texts(item: StepInput) -> list[bytes]:
    if isinstance(recipe := item.recipe, Compiled):
        flags = " ".join(recipe.flags).encode(errors="replace")
        return [flags, *recipe.files.values(), *(t for one in recipe.sources for t in _texts(one))]
    return [recipe.data] if isinstance(recipe, Blob) and item.kind.is_source else []


def _words_in(source: bytes) -> set[str]:
    code = text.COMMENT_OR_STRING.sub(" ", source.decode(errors="replace"))
    return set(re.findall(r"[A-Za-z_$][\w$]*", code))


def _add_symbols(item: StepInput, known: _Names, bytes_of: Callable[[Recipe], bytes]) -> None:
    recipe = item.recipe
    if isinstance(recipe, Compiled) and item.kind == Kind.LTOIR:
        recipe = replace(recipe, kind=Kind.PTX)
    with suppress(FormatError):  # the linker will say what is wrong with it
        found = describe(bytes_of(recipe), item.name)
        known.is_whole &= isinstance(recipe, Compiled) or not _hides_names(found)
        for symbol in (*found.defined, *found.undefined):
            known.symbols.add(symbol)
            known.words.update(re.findall(r"[\w$]+", demangle(symbol)))


def _hides_names(found: Description) -> bool:
    if found.kind == Kind.ARCHIVE:
        return any(map(_hides_names, found.entries))
    return found.holds_ltoir and not found.defined
