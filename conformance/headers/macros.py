"""Which files an `#include` can name through macros.

No `#if` is evaluated, so a macro may have several definitions, and each is tried. A name too many
costs nothing: it only matters if such a file exists.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

Tokens = tuple[str, ...]

_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)\n]*)\))?(.*)", re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/|//.*")
_TOKEN = re.compile(r'"[^"]*"|\w+|##|\S')
_HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^<>]+)>)')
_MOST_STEPS = 5000


class _Macro(NamedTuple):
    parameters: Tokens | None
    body: str


class Macros:
    def __init__(self) -> None:
        self._defined: dict[str, dict[_Macro, None]] = defaultdict(dict)
        self._steps = 0

    def learn(self, text: str) -> None:
        for found in _DEFINITION.finditer(text):
            name, listed, body = found.groups()
            parameters = None if listed is None else tuple(re.findall(r"\w+|\.\.\.", listed))
            self._defined[name][_Macro(parameters, body)] = None

    def names(self, operand: str) -> list[str]:
        self._steps = 0
        spellings = map("".join, self._expansions(_tokens(operand), frozenset()))
        return [name for spelled in dict.fromkeys(spellings) for name in _header_name(spelled)]

    def _expansions(self, tokens: Tokens, open_macros: frozenset[str]) -> Iterator[Tokens]:
        at = next((n for n, token in enumerate(tokens) if token in self._defined), None)
        self._steps += 1
        if at is None or self._steps > _MOST_STEPS or len(tokens) + len(open_macros) > 200:
            yield tokens
            return
        before, name, after = tokens[:at], tokens[at], tokens[at + 1 :]
        for macro in () if name in open_macros else self._defined[name]:
            for body, rest in self._uses(macro, after, open_macros):
                for head in self._expansions(body, open_macros | {name}):
                    # Its last token may be a macro whose arguments follow.
                    kept = len(head) - (rest[:1] == ("(",) and head[-1:] != (name,))
                    for tail in self._expansions(head[kept:] + rest, open_macros):
                        yield before + head[:kept] + tail
        for tail in self._expansions(after, open_macros):  # it may not be defined at that point
            yield (*before, name, *tail)

    def _uses(
        self, macro: _Macro, after: Tokens, open_macros: frozenset[str]
    ) -> Iterator[tuple[Tokens, Tokens]]:
        """The macro's body with its arguments put in, and the tokens that follow them."""
        if macro.parameters is None:
            yield _substituted(_tokens(macro.body), {}, {}), after
        elif call := _arguments(after):
            given, rest = call
            names = ["__VA_ARGS__" if name == "..." else name for name in macro.parameters]
            choices = [dict.fromkeys(self._expansions(one, open_macros)) for one in given]
            for chosen in itertools.islice(itertools.product(*choices), _MOST_STEPS):
                plain, expanded = (dict(zip(names, x, strict=False)) for x in (given, chosen))
                yield _substituted(_tokens(macro.body), plain, expanded), rest


def _tokens(text: str) -> Tokens:
    return tuple(_TOKEN.findall(_COMMENT.sub("", text)))


def _header_name(text: str) -> list[str]:
    found = _HEADER_NAME.match(text)
    return [found[1] or found[2]] if found else []


def _arguments(tokens: Tokens) -> tuple[list[Tokens], Tokens] | None:
    """The arguments of a macro call that starts here, and the tokens that come after it."""
    arguments, depth, start = [], 0, 1
    for at, token in enumerate(tokens if tokens[:1] == ("(",) else ()):
        depth += (token == "(") - (token == ")")
        if depth == 0 or (depth == 1 and token == ","):
            arguments.append(tokens[start:at])
            start = at + 1
        if depth == 0:
            return arguments, tokens[start:]
    return None


def _substituted(body: Tokens, plain: dict[str, Tokens], expanded: dict[str, Tokens]) -> Tokens:
    """The operands of `#` and `##` go in as they were written, and other arguments expanded."""
    made: list[str] = []
    for previous, token, following in zip(("", *body), body, (*body[1:], ""), strict=False):
        if token in ("#", "##"):
            continue
        is_operand = previous in ("#", "##") or following == "##"
        value = list((plain if is_operand else expanded).get(token, (token,)))
        if previous == "#":
            value = [f'"{"".join(value)}"']
        elif previous == "##" and made and value:
            value[0] = made.pop() + value[0]
        made += value
    return tuple(made)
