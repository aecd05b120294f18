"""`-k` expressions: words to find in an id, with `and`, `or`, `not` and parentheses."""

import re
from collections.abc import Callable

from conformance.model.errors import UsageError

Matcher = Callable[[str], bool]
_OPERATORS = ("and", "or", "not", "(", ")")


def matcher(expression: str) -> Matcher:
    """The test for a `-k` expression. As in pytest, a word matches anywhere, in any case."""
    tokens = re.findall(r"[()]|[^\s()]+", expression)[::-1]
    problem = UsageError(f"cannot read -k {expression!r}; write it like 'lto and not weak'")

    def take(token: str) -> bool:
        return bool(tokens) and tokens[-1] == token and bool(tokens.pop())

    def either() -> Matcher:
        parts = [both()]
        while take("or"):
            parts.append(both())
        return lambda text: any(part(text) for part in parts)

    def both() -> Matcher:
        parts = [single()]
        while take("and"):
            parts.append(single())
        return lambda text: all(part(text) for part in parts)

    def single() -> Matcher:
        if take("not"):
            negated = single()
            return lambda text: not negated(text)
        if take("("):
            inner = either()
            if not take(")"):
                raise problem
            return inner
        if not tokens or tokens[-1] in _OPERATORS:
            raise problem
        word = tokens.pop().lower()
        return lambda text: word in text.lower()

    if not tokens:
        return lambda text: True
    whole = either()
    if tokens:
        raise problem
    return whole
