"""`[[case.launch]]`: a kernel to run, and the values that it must give."""

import difflib
import math
import random
from pathlib import Path
from typing import Any

from conformance.model import tables
from conformance.model.errors import UsageError, unknown
from conformance.model.launch import (
    Argument,
    Launch,
    Number,
    Pointer,
    is_float,
    read_dtype,
    require_fit,
)
from conformance.model.tables import boolean, each, fields, name, number, some, text, whole
from conformance.suites import npy

MOST_ELEMENTS = 2**24
_MOST_THREADS = 1024
_MOST_ROWS = 65_535
_USUAL_ERRORS = (
    "ASSERT", "ILLEGAL_ADDRESS", "ILLEGAL_INSTRUCTION", "INVALID_VALUE", "LAUNCH_FAILED",
    "LAUNCH_OUT_OF_RESOURCES", "MISALIGNED_ADDRESS",
)  # fmt: skip

_read_count = whole(1, MOST_ELEMENTS)
_pointer_fields = fields(at=whole(0), to=whole(1), offset=whole(-(2**63)))


def _pointer(value: Any) -> Pointer:
    given = _pointer_fields(value)
    if "to" not in given:
        raise UsageError("the key 'to' is missing")
    return Pointer(**{"at": 0} | given)


_argument_fields = fields(
    dtype=read_dtype,
    values=lambda value: value,
    expect=lambda value: value,
    count=_read_count,
    seed=whole(0),
    range=some(number),
    tolerance=number,
    scalar=boolean,
    variable=name,
    pointers=each(_pointer),
    indirect=boolean,
)


class LaunchReader:
    """Reads a launch once, however many cases have it, and lets them share its numbers."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[int, tuple[Any, Launch]] = {}

    def __call__(self, value: Any) -> Launch:
        # Variants and defaults hand over the very same table. It is kept, so that its id is too.
        if id(value) not in self._read:
            self._read[id(value)] = value, read_launch(value, self._folder)
        return self._read[id(value)][1]


def read_launch(value: Any, folder: Path) -> Launch:
    orders: dict[str, str] = {}
    given = fields(
        kernel=name,
        arguments=each(lambda item: _argument(item, folder, orders)),
        grid=lambda item: _shape(item, 2**31 - 1),
        block=lambda item: _shape(item, _MOST_THREADS),
        shared_bytes=whole(0, 2**31 - 1),
        stack_bytes=whole(1, 512 * 1024),
        seconds=_seconds,
        prints=_printed,
        error=_error,
    )(value)
    if "kernel" not in given:
        raise UsageError("the key 'kernel' is missing")
    if {"rows", "columns"} <= orders.keys():
        raise UsageError(
            f"{orders['columns']} is stored by columns, as a transposed array is, and "
            f"{orders['rows']} by rows; save each as a.ravel(order), in the order of the kernel"
        )
    launch = Launch(**given)
    if math.prod(launch.shape[3:]) > _MOST_THREADS:
        raise UsageError(f"block: a block has at most {_MOST_THREADS:,} threads")
    if max(launch.shape[1:3]) > _MOST_ROWS:
        raise UsageError(f"grid: its second and third sizes are at most {_MOST_ROWS:,}")
    _require_sound_pointers(launch.arguments)
    return launch


def _require_sound_pointers(arguments: tuple[Argument, ...]) -> None:
    pointed_at = {pointer.to for argument in arguments for pointer in argument.pointers}
    for place, argument in enumerate(arguments, 1):
        where, free = f"arguments: item {place}", 0
        if argument.indirect and place not in pointed_at:
            raise UsageError(f"{where}: it is 'indirect', but no 'pointers' lead to it")
        for pointer in sorted(argument.pointers, key=lambda one: one.at):
            if pointer.to > len(arguments) or arguments[pointer.to - 1].scalar:
                raise UsageError(f"{where}: pointers: argument {pointer.to} is no buffer")
            if pointer.at < free or pointer.place.stop > argument.size:
                raise UsageError(
                    f"{where}: pointers: an address takes 8 bytes of its own, and there is no "
                    f"room for one at byte {pointer.at} of {argument.size}"
                )
            free = pointer.place.stop


def _shape(value: Any, most: int) -> int | tuple[int, ...]:
    sizes = some(whole(1, most))(value)
    if len(sizes) > 3:
        raise UsageError(f"give at most three dimensions, not {len(sizes)}")
    return sizes if sizes[1:] else sizes[0]


def _seconds(value: Any) -> float:
    if not 0 < number(value) <= 1_000_000:
        raise UsageError(f"expected a time above 0, found {value!r}")
    return float(number(value))


def _error(value: Any) -> str:
    """The driver has many more, so only a near miss of a usual one is a mistake."""
    error = text(value).upper().removeprefix("CUDA_ERROR_")
    is_typo = error not in _USUAL_ERRORS and difflib.get_close_matches(error, _USUAL_ERRORS, 1, 0.9)
    if is_typo or error in ("", "SUCCESS", "CUDA_SUCCESS"):
        raise unknown("error", error, _USUAL_ERRORS)
    return error


def _printed(value: Any) -> str:
    if not text(value):
        raise UsageError("every kernel prints the empty text")
    return text(value)


def _argument(value: Any, folder: Path, orders: dict[str, str]) -> Argument:
    """Adds to `orders` a file for each order in which its arrays are stored."""
    given = _argument_fields(value)
    for key in [key for key in ("values", "expect") if key in given]:
        if isinstance(given[key], str) and given[key].lower().endswith(".npy"):
            file = given[key].replace("\\", "/")
            dtype, given[key], order = tables.within(key, npy.read, folder / file)
            orders[order] = file
            if given.setdefault("dtype", dtype) != dtype:
                raise UsageError(f"{key}: the file holds {dtype}, not {given['dtype']}")
        else:
            given[key] = tables.within(key, some(number), given[key])
            require_fit(given.get("dtype", "i32"), given[key])
    if given.keys() & {"seed", "range"}:
        if "values" in given or not {"seed", "count"} <= given.keys():
            raise UsageError("seeded values take 'seed' and 'count', and no 'values'")
        dtype, bounds = given.get("dtype", "i32"), given.pop("range", None)
        given["values"] = _seeded(dtype, given["count"], given.pop("seed"), bounds)
    return _sensible(Argument(**given))


def _seeded(
    dtype: str, count: int, seed: int, bounds: tuple[Number, ...] | None
) -> tuple[Number, ...]:
    """Seeded numbers. They come from `random()`, which alone is the same in every Python."""
    bounds = bounds or ((-1, 1) if is_float(dtype) else (0, 100))
    require_fit(dtype, bounds)
    if len(bounds) != 2 or not 0 <= bounds[1] - bounds[0] < math.inf:
        raise UsageError("range: give the least and the greatest value, as in [0, 100]")
    (least, most), draw = bounds, random.Random(seed).random
    if is_float(dtype):
        return tuple(least + (most - least) * draw() for _ in range(count))
    return tuple(least + (int(draw() * 2**53) * int(most - least + 1) >> 53) for _ in range(count))


def _sensible(argument: Argument) -> Argument:
    values, expect = argument.values or (), argument.expect or ()
    if not argument.length:
        raise UsageError("give 'values', 'expect' or both, or the 'count' of an output to record")
    if values and expect and len(values) != len(expect):
        raise UsageError(f"'values' has {len(values)} numbers, and 'expect' has {len(expect)}")
    if argument.count not in (None, argument.length):
        raise UsageError(f"'count' is {argument.count}, but there are {argument.length} numbers")
    if argument.scalar and (expect or argument.variable or not values):
        raise UsageError("a scalar is passed by value, so it takes no 'expect' and no 'variable'")
    if argument.indirect and (argument.scalar or argument.variable):
        raise UsageError("only a buffer can be 'indirect'")
    if argument.pointers and not values:
        raise UsageError("'pointers' are written into 'values', so give those too")
    if not 0 <= argument.tolerance < 2:
        raise UsageError("'tolerance' must be 0 or more, and below 2, which any number would meet")
    return argument
