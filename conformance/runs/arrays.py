"""Large arrays of a launch are stored as artifacts, and small ones in the result itself."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from conformance.model.launch import Argument, pack, unpack
from conformance.runs.run_folder import artifact_name

_MOST_INLINE = 256


def stowed(arguments: Iterable[Argument], artifacts: dict[str, bytes]) -> tuple[Argument, ...]:
    def stow(argument: Argument) -> Argument:
        stored = {}
        for field, dtype in _arrays_of(argument).items():
            if len(numbers := getattr(argument, field) or ()) > _MOST_INLINE:
                data = pack(dtype, numbers)
                stored[field] = artifact_name(data, f".{dtype}")
                artifacts[stored[field]] = data
        emptied: dict[str, Any] = dict.fromkeys(stored)
        return replace(argument, stored=stored, **emptied) if stored else argument

    return tuple(map(stow, arguments))


def whole(arguments: Iterable[Argument], read: Callable[[str], bytes]) -> tuple[Argument, ...]:
    """The arguments with their stored arrays back in place. `read` gives an artifact."""

    def restore(argument: Argument) -> Argument:
        arrays: dict[str, Any] = {
            field: tuple(unpack(dtype, read(name)))
            for field, dtype in _arrays_of(argument).items()
            if (name := (argument.stored or {}).get(field))
        }
        return replace(argument, stored=None, **arrays)

    return tuple(map(restore, arguments))


def _arrays_of(argument: Argument) -> dict[str, str]:
    """The fields that can be large, with the dtype of each."""
    return {"values": argument.dtype, "expect": argument.dtype, "margins": "f64"}
