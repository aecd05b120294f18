"""Write a difference as a small launch that anyone can repeat, on a GPU too."""

import math
from dataclasses import replace

import numpy as np

from conformance.checks.values import first_difference
from conformance.emulator import launch as emulator
from conformance.model.launch import Argument, Launch, Pointer, Reply, is_float, size_of, unpack
from conformance.model.screening import Witness
from conformance.screen.builds import KernelCode
from conformance.screen.differences import Mismatch
from conformance.screen.hazards import logged
from conformance.screen.layout import Raw

_SLACK = 16
"""Kept after the last byte that was used, for a build that loads more widely."""


def witness_of(old: KernelCode, new: KernelCode, difference: Mismatch) -> Witness | None:
    """The witness, or `None` if the difference does not show again in its own launch."""
    launch, places = difference.launch, list(range(len(difference.launch.arguments)))
    if any(isinstance(one, Raw) for one in launch.arguments):
        launch, places = _written_out(old, new, difference)
    before, after = (
        emulator.reply_to(one.image, replace(launch, kernel=one.kernel)) for one in (old, new)
    )
    arguments = [
        replace(one, expect=None, count=None if one.values else one.length)
        for one in launch.arguments
    ]
    said = _how_they_end(before, after)
    for at, number in enumerate(places) if not (before.ending or after.ending) else ():
        if difference.open_bytes[number].any():
            wanted, got = before.computed[at], after.computed[at]
            arguments[at] = replace(
                arguments[at], expect=wanted.values, count=None, tolerance=_tolerance(wanted)
            )
            if not said and (
                where := first_difference(arguments[at], wanted.values or (), got.values)
            ):
                said = arguments[at].title(at + 1) + where
    prints = before.printed if before.printed != after.printed and before.printed else None
    launch = replace(
        launch,
        kernel=new.kernel,
        arguments=tuple(arguments),
        error=before.ending or None,
        prints=prints,
    )
    return Witness(launch=launch, old=before, new=after, difference=said) if said else None


def _how_they_end(old: Reply, new: Reply) -> str:
    if old.ending != new.ending:
        return f"it ends with {new.ending or 'success'}, not {old.ending or 'success'}"
    if sorted(old.printed.splitlines()) != sorted(new.printed.splitlines()):
        pairs = zip([*new.printed.splitlines(), ""], [*old.printed.splitlines(), ""], strict=False)
        return next((f"it prints {a!r}, not {b!r}" for a, b in pairs if a != b), "")
    return ""


def _tolerance(computed: Argument) -> float:
    """Enough for a GPU's approximate instructions, which need not give the emulator's bits."""
    pairs = zip(computed.values or (), computed.margins or (), strict=False)
    shares = [
        margin / abs(value) for value, margin in pairs if value and math.isfinite(margin / value)
    ]
    return min(2 * max(shares, default=0.0), 1e-3)


def _written_out(
    old: KernelCode, new: KernelCode, difference: Mismatch
) -> tuple[Launch, list[int]]:
    """The launch with numbers in place of bytes, and for each argument the number that it had."""
    launch = difference.launch
    given = [one for one in launch.arguments if isinstance(one, Raw)]
    used = _bytes_used(old, new, launch)
    # A parameter that is one pointer is written in the usual way, as its buffer.
    inlined = {
        number: one.pointers[0].to - 1
        for number, one in enumerate(given)
        if one.scalar and one.size == 8 and one.pointers and not one.pointers[0].offset
    }
    inlined = {
        number: to for number, to in inlined.items() if list(inlined.values()).count(to) == 1
    }
    places = [
        inlined.get(number, number)
        for number, one in enumerate(given)
        if number not in inlined.values() and (used[number] or not one.variable)
    ]
    arguments = []
    for number in places:
        one = given[number]
        size = one.size if one.scalar or one.variable else min(one.size, used[number] + _SLACK & -8)
        data = one.data[:size]
        dtype = _dtype(one, size)
        arguments.append(
            Argument(
                dtype=dtype,
                values=tuple(unpack(dtype, data)) or None,
                count=None if data else size // size_of(dtype),
                scalar=one.scalar,
                variable=one.variable,
                indirect=one.indirect and number not in inlined.values(),
                pointers=tuple(
                    Pointer(at=p.at, to=places.index(p.to - 1) + 1, offset=p.offset)
                    for p in one.pointers
                    if p.at + 8 <= size
                ),
            )
        )
    return replace(launch, arguments=tuple(arguments)), places


def _bytes_used(old: KernelCode, new: KernelCode, launch: Launch) -> list[int]:
    """For each argument, how far into it either build reaches. A constant counts as read."""
    used = [one.size if one.variable and one.before() else 0 for one in launch.arguments]
    for one in launch.arguments:
        for pointer in one.pointers:
            used[pointer.to - 1] = max(used[pointer.to - 1], pointer.offset)
    for build in (old, new):
        run, log = logged(build, [launch], math.inf)
        accesses = log.of_trial(0)
        for number in range(len(used)):
            start, size = run.span(0, number)
            ends = accesses["places"] + accesses["size"] - start
            used[number] = int(ends[(ends > 0) & (ends <= size)].max(initial=used[number]))
    return used


def _dtype(argument: Raw, size: int) -> str:
    """The type that reads best, among those that keep every bit."""
    dtype = next(of for of in (argument.used_as, "i32", "u8") if of and size % size_of(of) == 0)
    if is_float(dtype) and np.isnan(emulator.numbers(dtype, argument.data[:size])).any():
        return f"u{8 * size_of(dtype)}"
    return dtype
