"""Launches that take the same way through the code as a given one, on other numbers."""

import math
import random
from dataclasses import replace

from conformance.model.launch import Argument, Launch, is_float, pack, size_of, unpack
from conformance.screen import runs
from conformance.screen.builds import KernelCode

_MOST_LAUNCHES, _MOST_THREADS, _MOST_NUMBERS = 64, 1024, 1 << 17
_EDGES = (0, 0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x8000)


def variations(old: KernelCode, new: KernelCode, launch: Launch) -> list[Launch]:
    """Only those are kept on which each build takes as many steps as on `launch`."""
    chance = random.Random(0)
    numbers = sum(one.length for one in launch.arguments)
    room = _MOST_THREADS // math.prod(launch.shape), _MOST_NUMBERS // (numbers + 1)
    launches = [launch]
    for number in range(min(_MOST_LAUNCHES, *room)):
        # A scalar is often a size, so half of the launches leave those alone.
        varied = (
            one if one.scalar and (number % 2 or chance.random() < 0.25) else _varied(one, chance)
            for one in launch.arguments
        )
        launches.append(replace(launch, arguments=tuple(varied)))
    kept = range(1, len(launches))
    chosen = set(kept)
    for build in (old, new):
        steps = runs.run(build, [launch], math.inf).outcomes[0].steps
        outcomes = runs.run(build, launches, steps).outcomes
        alike = (at for at in kept if outcomes[at].steps == steps and not outcomes[at].miss)
        chosen &= {at for at in alike if not outcomes[at].is_over}
    return [launches[at] for at in sorted(chosen)]


def _varied(one: Argument, chance: random.Random) -> Argument:
    if not one.values:
        return one
    count, kind = len(one.values), chance.randrange(4)
    if kind == 0:
        values = chance.choices(one.values, k=count)
    elif is_float(one.dtype):
        values = [chance.randint(-64, 64) / 4 for _ in range(count)]
    elif kind == 1:
        values = [chance.randrange(32) for _ in range(count)]
    elif kind == 2:
        words = chance.choices(_EDGES, k=2 * count)
        values = unpack(one.dtype, pack("u32", words))[:count]
    else:
        values = unpack(one.dtype, chance.randbytes(count * size_of(one.dtype)))
    return replace(one, values=tuple(values))
