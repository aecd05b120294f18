"""A cubin and a launch in, a reply out."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from conformance.emulator import addresses, disassembly, machine
from conformance.emulator.errors import Unmodelled
from conformance.emulator.ieee import Array
from conformance.emulator.image import Image, load
from conformance.emulator.state import State
from conformance.emulator.trial import Trial
from conformance.model.errors import HarnessError, Unsupported
from conformance.model.launch import Argument, Launch, Reply, is_float, pack

_USUAL_SECONDS = 5.0
_NUDGES = (1, -1, 2, 3, 4, 5)
_NUDGES_OF_A_LARGE_LAUNCH = (1, -1)
_LARGE = 1 << 14
_SAFETY_FACTOR = 2
"""A few nudges do not find the worst case, so a margin is wider than the spread that they show."""


def prepare(cubins: Iterable[bytes], on_disk: bool = True) -> None:
    """Disassemble many cubins with one start of `nvdisasm` for each architecture.

    For code that will never be met again, the store on disk costs more than it saves.
    """
    words: defaultdict[str, list[bytes]] = defaultdict(list)
    for data in cubins:
        with suppress(Unsupported):  # `emulate` will say why
            image = load(data)
            words[image.module.arch] += image.words
    for arch, all_words in words.items():
        with suppress(Unsupported):
            disassembly.texts(arch, all_words, on_disk)


def emulate(cubin: bytes, launch: Launch) -> Reply:
    """What a GPU would answer. Raises `Unsupported`, with the reason, where that is not known."""
    return reply_to(load(cubin), launch)


def reply_to(image: Image, launch: Launch) -> Reply:
    reply = Reply(gpu=image.module.arch)
    if launch.kernel not in image.module.kernels or launch.kernel not in image.functions:
        return replace(reply, ending="NOT_FOUND", call="cuModuleGetFunction")
    if any(one.variable and one.variable not in image.variables for one in launch.arguments):
        return replace(reply, ending="NOT_FOUND", call="cuModuleGetGlobal")
    trial = trial_of(image, launch)
    budget = machine.BUDGET * (launch.seconds or _USUAL_SECONDS) / _USUAL_SECONDS
    # A second trial with another fill shows whether anything unwritten matters.
    state = machine.run(State(image, launch.kernel, [trial, replace(trial, fill=0)]), budget)
    main = 1 if state.outcomes[0].gave_up else 0
    outcome = state.outcomes[main]
    if outcome.gave_up:
        raise outcome.gave_up
    both = [seen(state, number, launch) for number in (0, 1)]
    reply = replace(reply, printed=outcome.printed, unwritten=both[0] != both[1])
    if outcome.ending:
        call = "cuCtxSynchronize" if outcome.steps else "cuLaunchKernel"
        return replace(reply, ending=outcome.ending, call=call)
    if outcome.overran:
        raise Unmodelled("what a write just outside a buffer hits, which a GPU does not report")
    values = [
        numbers(one.dtype, data)
        for one, data in zip(launch.arguments, both[main].contents, strict=True)
    ]
    margins: list[Array | None] = [None] * len(values)
    if outcome.approximate and not all(map(_is_settled, launch.arguments, both[main].contents)):
        margins[:] = _margins(image, launch, state.trials[main], values, budget)
    computed = (
        Argument(
            dtype=one.dtype,
            values=tuple(own.tolist()) or None,
            margins=tuple(margin.tolist()) if margin is not None and margin.any() else None,
        )
        for one, own, margin in zip(launch.arguments, values, margins, strict=True)
    )
    return replace(reply, computed=tuple(computed))


def trial_of(image: Image, launch: Launch) -> Trial:
    """Argument `n`, counted from 0, is buffer `n`."""

    def address(number: int) -> int:
        if name := launch.arguments[number].variable:
            region, offset, _ = image.variables[name]
            return addresses.start_of(region) + offset
        return addresses.of_buffer(number)

    buffers, variables, passed = [], {}, []
    for number, one in enumerate(launch.arguments):
        data = one.before()
        for pointer in one.pointers:
            target = (address(pointer.to - 1) + pointer.offset).to_bytes(8, "little")
            data = data[: pointer.at] + target + data[pointer.at + 8 :]
        buffers.append(b"" if one.scalar or one.variable else data)
        if one.variable:
            if one.size > (size := image.variables[one.variable][2]):
                raise HarnessError(
                    f"{one.variable} has {size} bytes, and the launch gives {one.size}"
                )
            variables[one.variable] = data
        elif one.is_passed:
            passed.append(data if one.scalar else address(number).to_bytes(8, "little"))

    parameters = b""
    for at, (offset, size) in enumerate(image.interface(launch.kernel).parameters):
        given = passed[at] if at < len(passed) else b""
        if len(given) < size:
            raise HarnessError(
                f"parameter {at + 1} of {launch.kernel} takes {size} bytes, "
                f"and the launch gives {len(given)}"
            )
        parameters = parameters.ljust(offset, b"\0") + given[:size]
    return Trial(
        grid=launch.shape[:3],
        block=launch.shape[3:],
        shared_bytes=launch.shared_bytes,
        stack_bytes=launch.stack_bytes or 0,
        parameters=parameters,
        buffers=buffers,
        variables=variables,
    )


def numbers(dtype: str, data: bytes) -> Array:
    if dtype == "bf16":
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, f"<{dtype[0]}{int(dtype[1:]) // 8}")


class Seen(NamedTuple):
    """What a trial leaves behind."""

    ending: str
    printed: str
    contents: list[bytes]
    """The bytes of each argument, unless the trial ended badly."""


def seen(state: State, trial: int, launch: Launch) -> Seen:
    outcome, contents = state.outcomes[trial], []
    for number, one in enumerate(() if outcome.is_over else launch.arguments):
        if one.variable:
            region, offset, _ = state.image.variables[one.variable]
            held = state.memory.region(trial, region)[offset : offset + one.size]
        else:
            held = state.memory.region(trial, addresses.FIRST_BUFFER + number)
        data = held.tobytes()
        for pointer in one.pointers if data else ():
            data = data[: pointer.at] + one.before()[pointer.place] + data[pointer.at + 8 :]
        contents.append(data)
    return Seen(outcome.ending or str(outcome.gave_up or ""), outcome.printed, contents)


def _is_settled(argument: Argument, contents: bytes) -> bool:
    """Whether nobody will ask for its margins: it is as expected, or the kernel left it alone."""
    wanted = pack(argument.dtype, argument.expect) if argument.expect else argument.before()
    return not contents or contents == wanted


def _margins(
    image: Image, launch: Launch, trial: Trial, exact: list[Array], budget: float
) -> list[Array]:
    """How far each value moves when approximate instructions err as much as they may."""
    nudges = _NUDGES if trial.threads < _LARGE else _NUDGES_OF_A_LARGE_LAUNCH
    trials = [replace(trial, nudge=nudge) for nudge in nudges]
    state = machine.run(State(image, launch.kernel, trials), budget * len(nudges) / 2)
    margins = [np.zeros(len(own)) for own in exact]
    for number, outcome in enumerate(state.outcomes):
        if outcome.is_over:
            raise outcome.gave_up or Unmodelled("the last bits that decide whether it faults")
        moved = seen(state, number, launch).contents
        for one, own, data, margin in zip(launch.arguments, exact, moved, margins, strict=True):
            np.maximum(
                margin, _SAFETY_FACTOR * _distance(own, numbers(one.dtype, data), one), out=margin
            )
    return margins


def _distance(a: Array, b: Array, argument: Argument) -> Array:
    with np.errstate(all="ignore"):
        if not is_float(argument.dtype):
            return (np.maximum(a, b) - np.minimum(a, b)).view(f"u{a.itemsize}").astype(np.float64)
        gap = np.nan_to_num(np.abs(a.astype(np.float64) - b), nan=np.inf, posinf=np.inf)
        return np.where((a == b) | np.isnan(a) & np.isnan(b), 0, gap)
