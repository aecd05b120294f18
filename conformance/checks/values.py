"""Judge what a kernel computed."""

import math
from collections.abc import Sequence

from conformance.checks.outputs import excerpt
from conformance.checks.verdict import Failure
from conformance.model.launch import Argument, Launch, Number, pack, unpack
from conformance.model.observation import Observation


def judge_launch(launch: Launch, seen: Observation, buffers: Sequence[bytes]) -> Failure | None:
    """A kernel that faults, hangs or takes the driver down is a wrong link like any other."""
    if seen.result.died or seen.code != launch.error:
        ending = seen.code or ("a time-out" if seen.result.died else "success")
        wanted = f" instead of {launch.error}" if launch.error else ""
        return Failure(f"launch of {launch.kernel} ends with {ending}{wanted}", seen.describe())
    if launch.prints is not None and launch.prints not in seen.stdout:
        signature = f"{launch.kernel} must print {launch.prints!r}"
        return Failure(signature, f"it printed {excerpt(seen.stdout)}")
    for position, (argument, data) in enumerate(zip(launch.arguments, buffers, strict=False), 1):
        if difference := _first_difference(argument, data):
            where = argument.variable or f"argument {position}"
            return Failure(f"{launch.kernel} computes wrong values", f"{where}{difference}")
    return None


def _first_difference(argument: Argument, data: bytes) -> str | None:
    # Through the type, so that 0.1 is compared as the nearest f32.
    wanted = unpack(argument.dtype, pack(argument.dtype, argument.expect or ()))
    for index, (want, got) in enumerate(zip(wanted, unpack(argument.dtype, data), strict=True)):
        if not _agree(want, got, argument.tolerance):
            return f"[{index}] is {got!r}, not {want!r}"
    return None


def _agree(want: Number, got: Number, tolerance: float) -> bool:
    if math.isnan(want):
        return math.isnan(got)
    return math.isclose(want, got, rel_tol=tolerance) if tolerance else want == got
