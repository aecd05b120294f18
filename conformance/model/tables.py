"""Read TOML values so that every error names the way to the value, key by key."""

import json
import re
from collections.abc import Callable, Collection, Set
from typing import Any, TypeVar

from conformance.model.errors import UsageError, unknown
from conformance.model.text import truth

T = TypeVar("T")
D = TypeVar("D")
Reader = Callable[[Any], T]

_SEVERAL_NAMES = re.compile(r"(?!operator\b|-)[\w$.*]+(?:[\s,;|]+[\w$.*]+)+[\s,;|]*|[\w$.*]+[,;]")


def within(place: str, read: Reader[T], value: Any) -> T:
    try:
        return read(value)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


class Table:
    """A table with a fixed set of keys. What it leaves out comes from `outer`."""

    def __init__(
        self, data: Any, keys: Collection[str], outer: "Table | None" = None, prefix: str = ""
    ) -> None:
        self.outer = outer
        self.prefix = prefix
        self.values: dict[str, Any] = {}
        for spelled, value in table(data).items():
            key = spelled if spelled in keys else spelled.strip().lower().replace("-", "_")
            if key not in keys:
                raise unknown("key", spelled, keys)
            if key in self.values:
                raise UsageError(f"the key {key!r} is given twice")
            self.values[key] = value
        self.stated: Set[str] = self.values.keys() | outer.stated if outer else self.values.keys()

    def get(self, key: str, read: Reader[T], default: D) -> T | D:
        if key in self.values:
            return within(self.prefix + key, read, self.values[key])
        return self.outer.get(key, read, default) if self.outer and key in self.stated else default

    def require(self, key: str, read: Reader[T]) -> T:
        found = self.get(key, read, None)
        if found is None:
            raise UsageError(f"the key {key!r} is missing")
        return found

    def merged(self, key: str, read: Reader[dict[str, T]]) -> dict[str, T]:
        """A table-valued key, laid entry by entry over that of `outer`."""
        inherited = self.outer.merged(key, read) if self.outer and key in self.outer.stated else {}
        return inherited | self.get(key, read, {}) if key in self.values else inherited


def fields(**readers: Reader[Any]) -> Reader[dict[str, Any]]:
    """Reads a table whose keys are all optional."""

    def read(value: Any) -> dict[str, Any]:
        given = Table(value, readers).values
        return {key: within(key, readers[key], item) for key, item in given.items()}

    return read


def each(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """Reads a list, for which a single item can stand."""

    def read_all(value: Any) -> tuple[T, ...]:
        if not isinstance(value, list):
            return (read(value),)
        return tuple(within(f"item {place}", read, item) for place, item in enumerate(value, 1))

    return read_all


def some(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """Read a list as `each` does, but refuse an empty one, which would say nothing."""

    def read_all(value: Any) -> tuple[T, ...]:
        if value == []:
            raise UsageError("the list is empty")
        return each(read)(value)

    return read_all


def by_name(read: Reader[T]) -> Reader[dict[str, T]]:
    """Reads a table whose keys are the user's own, such as symbol names."""
    return lambda value: {key: within(key, read, item) for key, item in table(value).items()}


def one_of(what: str, choices: Collection[str]) -> Reader[Any]:
    def read(value: Any) -> str:
        spelled = _folded(text(value))
        for choice in choices:
            if _folded(choice) == spelled:
                return choice
        raise unknown(what, value, map(str, choices))

    return read


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _expected("a table", value)
    return value


def settings(value: Any) -> dict[str, Any]:
    """Values for a Python wrapper, which may tell a tuple from a list, and bytes from text."""

    def python(item: Any) -> Any:
        match item:
            case {"tuple": list(items)}:
                return tuple(map(python, items))
            case {"bytes": str(letters)}:
                return letters.encode()
            case dict():
                return settings(item)
        return list(map(python, item)) if isinstance(item, list) else item

    return {key: python(item) for key, item in table(value).items()}


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise _expected("text in quotes", value)
    return value


def boolean(value: Any) -> bool:
    if (meant := truth(value)) is None:
        raise _expected("true or false", value)
    return meant


def name(value: Any) -> str:
    if not text(value).strip():
        raise _expected("a name", value)
    if _SEVERAL_NAMES.fullmatch(value) or value != value.strip():
        names = json.dumps(re.findall(r"[^\s,;|]+", value))
        raise UsageError(f"nothing is named {value!r}; write {names}")
    if re.fullmatch(r"(\w+|\.\*\w+)\.\*\w*", value):
        raise UsageError(f"a name is no regular expression; write {value.replace('.*', '*')!r}")
    return text(value)


def number(value: Any) -> int | float:
    value = _unquoted(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _expected("a number", value)
    return value


def whole(least: int, most: int = 2**63) -> Reader[int]:
    def read(value: Any) -> int:
        value = _unquoted(value)
        if type(value) is not int:
            raise _expected("a whole number", value)
        if not least <= value <= most:
            raise _expected(f"at least {least:,}" if value < least else f"at most {most:,}", value)
        return value

    return read


def pattern(value: Any) -> str:
    try:
        re.compile(text(value))
    except (re.error, OverflowError) as error:
        raise UsageError(f"{value!r} is not a regular expression: {error}") from None
    if re.search("[\0-\b\v\f]", value):
        raise UsageError(
            f"{value!r} holds a control character, so it cannot match; "
            "write a pattern in single quotes, where a backslash stays as it is"
        )
    return text(value)


def selective_pattern(value: Any) -> str:
    if all(re.search(pattern(value), sample) for sample in ("", "\1", "a b")):
        raise UsageError(f"{value!r} matches any text")
    return text(value)


def earlier_step(own: int) -> Reader[int]:
    """Files count steps from 1, and cases from 0."""

    def read(value: Any) -> int:
        if whole(1)(value) > own:
            raise UsageError(f"step {value} does not come before this one, step {own + 1}")
        return int(value) - 1

    return read


def _unquoted(value: Any) -> Any:
    """`"32"` as 32."""
    if isinstance(value, str) and re.fullmatch(r"\s*-?\d{1,20}(\.\d+)?\s*", value):
        return float(value) if "." in value else int(value)
    return value


def _folded(word: str) -> str:
    return re.sub("[-_]", "", word.strip().lower())


def _expected(wanted: str, value: Any) -> UsageError:
    return UsageError(f"expected {wanted}, found {value!r:.60}")
