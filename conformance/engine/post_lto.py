"""The extra link that shows an LTO link's PTX."""

from collections.abc import Sequence
from dataclasses import replace

from conformance.binaries import detect
from conformance.binaries.errors import FormatError
from conformance.model.conditions import Cache, Conditions
from conformance.model.job import Job, JobStep, Payload
from conformance.model.kinds import Kind
from conformance.model.observation import Observation, StepResult
from conformance.worker.jobs import run_job, with_earlier_outputs


def record_ptx(step: JobStep, conditions: Conditions, seen: Sequence[Observation], at: int) -> None:
    """Add the PTX to `seen[at]`, or a warning that says why there is none.

    The link is made again with `-ptx`, in a process of its own so that it disturbs no step.
    Raises `Unsupported` when the backend cannot make that link.
    """
    request = with_earlier_outputs(step.request, seen)
    assert request is not None
    warnings = seen[at].warnings
    optimised = []
    for payload in request.inputs:
        if holds_ltoir(payload):
            optimised.append(payload)
        else:
            warnings.append(left_out_warning(payload.name))
    options = replace(request.options, ptx=True)
    request = replace(request, inputs=tuple(optimised), options=options, output=Kind.PTX, times=1)
    gentle = replace(conditions, cache=Cache.OFF, poison=False, threads=1)
    (extra,) = run_job(Job((JobStep(step.tool, request),), gentle))
    if extra.result == StepResult.SUCCEEDED:
        seen[at].outputs[Kind.PTX] = extra.outputs[Kind.PTX]
    else:
        warnings.append(f"no post-LTO PTX: with -ptx the link {extra.describe()}")


def left_out_warning(name: str) -> str:
    return f"{name} holds no LTO-IR, so the post-LTO PTX leaves it out"


def holds_ltoir(payload: Payload) -> bool:
    try:
        return payload.kind == Kind.CUDA or detect.holds_ltoir(payload.data, payload.kind)
    except FormatError:
        return False
