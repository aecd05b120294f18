"""Judge what a kernel computed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from conformance.checks.outputs import excerpt
from conformance.model.failure import Failure
from conformance.model.launch import Argument, Launch, Number, Reply, pack, unpack

UNWRITTEN = "depends on a register or on memory that nothing wrote"


def judge_launch(launch: Launch, reply: Reply) -> Failure | None:
    """A kernel that faults, hangs or takes the driver down is a wrong link like any other."""
    failure = _failure(launch, reply)
    if failure and reply.unwritten:
        return replace(failure, seen=f"{failure.seen}; that {UNWRITTEN}".removeprefix("; "))
    return failure


def doubt_about(launch: Launch, reply: Reply) -> str | None:
    """Why an emulated launch that did not fail is no pass either."""
    if reply.unwritten:
        return f"what {launch.kernel} computes {UNWRITTEN}"
    if any(one.margins for one in reply.computed):
        exact = tuple(replace(one, margins=None) for one in reply.computed)
        if failure := _failure(launch, replace(reply, computed=exact)):
            return (
                f"in {launch.kernel}, {failure.seen}, which the last bits of an approximate "
                "instruction could explain; give it a tolerance"
            )
    return None


def _failure(launch: Launch, reply: Reply) -> Failure | None:
    failure = partial(Failure, where=launch.kernel)
    if reply.ending != (launch.error or ""):
        ending, call = reply.ending or "success", f"in {reply.call}" if reply.call else ""
        return failure(check="launch", wanted=launch.error or "", code=ending, seen=call)
    if launch.prints is not None and launch.prints not in reply.printed:
        printed = f"it printed {excerpt(reply.printed)}"
        return failure(check="prints", wanted=repr(launch.prints), seen=printed)
    wrong = {
        argument.title(place): difference
        for place, (argument, got) in enumerate(
            zip(launch.arguments, reply.computed, strict=False), 1
        )
        if argument.expect
        and (difference := first_difference(argument, argument.expect, got.values, got.margins))
    }
    for title, difference in wrong.items():
        return failure(check="values", names=tuple(wrong), seen=title + difference)
    return None


def first_difference(
    argument: Argument,
    wanted: Sequence[Number],
    got: Sequence[Number] | None,
    margins: Sequence[float] | None = None,
) -> str | None:
    """The first wrong value, as in `[3] is 1, not 0`. One within its margin is not wrong."""
    # Through the type, so that 0.1 is compared as the nearest f32.
    data = pack(argument.dtype, wanted)
    if len(got or ()) != len(wanted):
        return f" has {len(got or ())} elements, not {len(wanted)}"
    if data == pack(argument.dtype, got or ()):
        return None
    for index, (want, have) in enumerate(zip(unpack(argument.dtype, data), got or (), strict=True)):
        if not _agree(want, have, argument.tolerance, margins[index] if margins else 0):
            return f"[{index}] is {have!r}, not {want!r}"
    return None


def _agree(want: Number, got: Number, tolerance: float, margin: float) -> bool:
    if margin and (
        margin == math.inf or abs(want - got) <= margin + tolerance * abs(got) < math.inf
    ):
        return True
    if math.isnan(want):
        return math.isnan(got)
    if tolerance:
        return math.isclose(want, got, rel_tol=tolerance)
    return want == got and math.copysign(1, want) == math.copysign(1, got)
