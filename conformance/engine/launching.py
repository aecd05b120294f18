"""One launch whose reply can be trusted: with stack enough, and on a GPU a limit and a repeat."""

from collections.abc import Callable
from dataclasses import replace

from conformance.binaries import cubin
from conformance.checks.values import judge_launch
from conformance.model.conditions import Conditions
from conformance.model.errors import HarnessError
from conformance.model.launch import Argument, Launch, Reply, unpack
from conformance.model.observation import Observation, StepResult
from conformance.worker import gpu

SECONDS = 5.0
"""A kernel's time limit, unless its launch or the conditions give one."""
TIME_OUT = "a time-out"
STACKS = (4 << 10, 32 << 10, 128 << 10)
"""Stack sizes to try for a recursive kernel. A large GPU sets aside 35 GB for the last."""
_OVERFLOW_CAN_END_WITH = ("ILLEGAL_ADDRESS", "HARDWARE_STACK_ERROR", "INVALID_ADDRESS_SPACE")


def time_limit(launch: Launch, conditions: Conditions) -> float:
    stated = conditions.timeout != Conditions().timeout
    return launch.seconds or (conditions.timeout if stated else SECONDS)


def on_gpu(data: bytes, launch: Launch, conditions: Conditions) -> Reply:
    """A launch that ends well is made twice, to learn whether it always gives the same."""
    seen: list[Observation] = []

    def attempt(sized: Launch) -> Reply:
        seen.append(gpu.launch(data, sized, conditions, time_limit(launch, conditions)))
        return _reply(launch, seen[-1])

    sized, reply = with_stack_enough(data, launch, attempt)
    if reply.ending:
        return reply
    second = attempt(sized)
    once, again = ((one.code, one.stdout, one.buffers) for one in seen[-2:])
    if once == again:
        return reply
    return replace(second if judge_launch(launch, second) else reply, steady=False)


def with_stack_enough(
    data: bytes, launch: Launch, attempt: Callable[[Launch], Reply]
) -> tuple[Launch, Reply]:
    """The last attempt and its reply. Raises `HarnessError` if an overflow cannot be ruled out."""
    if not cubin.read(data).has_unbounded_stack(launch.kernel):
        return launch, attempt(launch)
    first = launch.stack_bytes or STACKS[0]
    sized = replace(launch, stack_bytes=first)
    reply = attempt(sized)
    for larger in (size for size in STACKS if size > first):
        if not _may_have_overflowed(launch, reply):
            break
        sized, before = replace(launch, stack_bytes=larger), reply
        reply = attempt(sized)
        if launch.stack_bytes and not judge_launch(launch, reply):
            raise HarnessError(
                f"{launch.kernel} overflows its stack_bytes of {first:,}; {larger:,} are enough"
            )
        if not reply.ending and reply == before:
            break
    if not launch.stack_bytes and reply.ending and _may_have_overflowed(launch, reply):
        raise HarnessError(
            f"{launch.kernel} is recursive, and ends with {reply.ending} even on "
            f"{sized.stack_bytes:,} bytes of stack; if it needs no more than that, say so with "
            "stack_bytes"
        )
    return sized, reply


def _may_have_overflowed(launch: Launch, reply: Reply) -> bool:
    return reply.ending in ("", *_OVERFLOW_CAN_END_WITH) and bool(judge_launch(launch, reply))


def _reply(launch: Launch, seen: Observation) -> Reply:
    computed = tuple(
        Argument(dtype=argument.dtype, values=tuple(unpack(argument.dtype, data)) or None)
        for argument, data in zip(launch.arguments, seen.buffers, strict=False)
    )
    return Reply(
        gpu=gpu.require_gpu().arch,
        ending=TIME_OUT if seen.result == StepResult.TIMEOUT else seen.code or "",
        call=seen.call or "",
        printed=seen.stdout,
        computed=computed,
    )
