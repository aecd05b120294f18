"""Dataclasses to and from plain data, as JSON and TOML hold it."""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from conformance.model.errors import UsageError, unknown

STORED_AS = "stored_as"
"""In a field's metadata: the key that stands for it in plain data."""
T = TypeVar("T")
_Reader = Callable[[Any], Any]
_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


def to_plain(value: Any) -> Any:
    if value is None or type(value) in _NAMES:
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): to_plain(item) for name, item in value.items()}
    keys = _keys(typing.cast(Any, type(value)))
    return {keys.get(name, name): to_plain(item) for name, item in vars(value).items()}


@cache
def _keys(cls: Any) -> dict[str, str]:
    return {one.name: one.metadata.get(STORED_AS, one.name) for one in dataclasses.fields(cls)}


def from_plain(cls: type[T], data: Any, *, strict: bool = False) -> T:
    """Build a dataclass, checking every type. `strict` also refuses unknown keys."""
    return typing.cast(T, _reader(typing.cast(Any, cls), strict)(data))


@cache
def _reader(hint: Any, strict: bool) -> _Reader:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return lambda data: data
    if dataclasses.is_dataclass(hint):
        return _dataclass_reader(hint, strict)
    if origin in (types.UnionType, typing.Union):
        return _union_reader(arguments, strict)
    if origin in (list, tuple):
        item = _reader(arguments[0], strict)
        return lambda data: origin(map(item, _of_type(data, list, "a list")))
    if origin is dict:
        member = _reader(arguments[1], strict)
        return lambda data: {k: member(v) for k, v in _of_type(data, dict, "a table").items()}
    if issubclass(hint, Enum):
        return lambda data: _member(hint, data)
    if hint is float:
        return lambda data: data if type(data) is int else _of_type(data, float, "a number")
    return lambda data: _of_type(data, hint, _NAMES[hint])


def _dataclass_reader(cls: Any, strict: bool) -> _Reader:
    hints = typing.get_type_hints(cls)
    fields = dataclasses.fields(cls)
    names = {key: name for name, key in _keys(cls).items()}
    readers = {key: _reader(hints[name], strict) for key, name in names.items()}
    required = {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}

    def read(data: Any) -> Any:
        values = {}
        for name, item in _of_type(data, dict, "a table").items():
            if name in readers:
                try:
                    values[names[name]] = readers[name](item)
                except UsageError as error:
                    raise UsageError(f"{name}: {error}") from None
            elif strict:
                raise unknown("key", name, readers)
        if missing := required - values.keys():
            raise UsageError(f"{min(missing)!r} is missing")
        return cls(**values)

    return read


def _union_reader(choices: tuple[Any, ...], strict: bool) -> _Reader:
    *others, last = [_reader(choice, strict) for choice in choices if choice is not type(None)]

    def read(data: Any) -> Any:
        if data is None and type(None) in choices:
            return None
        for reader in others:
            try:
                return reader(data)
            except UsageError:
                continue
        return last(data)

    return read


def _member(cls: type[Enum], data: Any) -> Enum:
    try:
        return cls(data)
    except ValueError:
        raise unknown(cls.__name__.lower(), str(data), [item.value for item in cls]) from None


def _of_type(data: Any, wanted: type, name: str) -> Any:
    if type(data) is not wanted:
        raise UsageError(f"expected {name}, found {data!r:.60}")
    return data
