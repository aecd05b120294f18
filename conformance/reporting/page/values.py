"""What a step's kernels had to compute, and what they did."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from conformance.binaries.names import demangle
from conformance.checks.values import first_difference, judge_launch
from conformance.model.errors import UsageError
from conformance.model.launch import Argument, Launch, Launched, pack, unpack
from conformance.model.result import Result
from conformance.reporting.page.programs import spelled
from conformance.runs import arrays

_MOST_ELEMENTS = 256
"""The most elements shown of one argument: the wrong ones, or else the first."""
_FIRST_RIGHT = 8


def launches_of(result: Result, step: int, read: Callable[[str], bytes]) -> list[dict[str, Any]]:
    """`step` counts from 1, and `read` gives an artifact."""
    replies = {one.number: one for one in result.launched if one.step == step}
    record = result.launchable_steps.get(step)
    numbered = enumerate(record.launches if record else (), 1)
    return [_launch(launch, replies.get(number), read) for number, launch in numbered]


def _launch(launch: Launch, done: Launched | None, read: Callable[[str], bytes]) -> dict[str, Any]:
    described: dict[str, Any] = {"kernel": demangle(launch.kernel), "mustEnd": launch.error}
    if not done:
        return described
    reply = done.reply
    try:
        given, computed = arrays.whole(launch.arguments, read), arrays.whole(reply.computed, read)
        outputs = list(_outputs(given, computed))
        whole = replace(launch, arguments=given), replace(reply, computed=computed)
        described["failed"] = judge_launch(*whole) is not None
    except UsageError:
        outputs = None
    return described | {
        "evidence": done.evidence,
        "gpu": reply.gpu,
        "ending": reply.ending,
        "steady": reply.steady,
        "unwritten": reply.unwritten,
        "outputs": outputs,
    }


def _outputs(
    given: tuple[Argument, ...], computed: tuple[Argument, ...]
) -> Iterator[dict[str, Any]]:
    """Numbers go as text, which keeps all 64 bits, the sign of zero and NaN."""
    for place, (argument, after) in enumerate(zip(given, computed, strict=False), 1):
        dtype, got = argument.dtype, after.values
        expect = unpack(dtype, pack(dtype, argument.expect or ()))
        if not got or (not expect and pack(dtype, got) == pack(dtype, argument.values or ())):
            continue
        wrong = list(islice(wrong_places(argument, after), _MOST_ELEMENTS + 1))
        first = range(min(len(got), _FIRST_RIGHT if expect else _MOST_ELEMENTS))
        inputs = argument.values or ()
        yield {
            "name": f"{argument.title(place)}: {dtype}[{len(got)}]",
            "length": len(got),
            "tolerance": argument.tolerance,
            "wrong": wrong[:_MOST_ELEMENTS],
            "moreWrong": len(wrong) > _MOST_ELEMENTS,
            "elements": {
                at: [
                    spelled(own[at], dtype) if at < len(own) else None
                    for own in (inputs, expect, got)
                ]
                for at in wrong[:_MOST_ELEMENTS] or first
            },
        }


def wrong_places(argument: Argument, after: Argument) -> Iterator[int]:
    got, margins = after.values or (), after.margins
    if argument.expect and first_difference(argument, argument.expect, got, margins):
        for at, (wanted, computed) in enumerate(zip(argument.expect, got, strict=False)):
            if first_difference(argument, [wanted], [computed], margins and [margins[at]]):
                yield at
