"""Run a job's steps, each in the process that it asks for."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from conformance.model.conditions import Cache, Conditions
from conformance.model.job import Job, JobStep, Request, ToolSpec
from conformance.model.observation import Observation
from conformance.worker.handles import Server, ServerLost
from conformance.worker.pool import POOL, new_server
from conformance.worker.process import Process
from conformance.worker.wire import Setup

CACHE_FILES = "cache_files"


def run_job(job: Job) -> list[Observation]:
    """One observation per step, until a step dies or lacks an earlier step's output."""
    try:
        return _run_in_own_folder(job)
    except ServerLost:
        # The harness failed, not the linker, so this retry hides no verdict.
        for step in (*job.steps, *_under(job.conditions, job.steps)):
            POOL.discard(step.tool)
        return _run_in_own_folder(job)


def _run_in_own_folder(job: Job) -> list[Observation]:
    with tempfile.TemporaryDirectory(prefix="conformance-", ignore_cleanup_errors=True) as folder:
        priming = []
        if job.conditions.cache == Cache.WARM:
            # Filled under gentle conditions, so that a fault of the cold path cannot stop it.
            priming = _run_steps(
                job.steps, replace(job.conditions, poison=False, threads=1), folder
            )
        seen = _run_steps(job.steps, job.conditions, folder)
        seen[0].priming = priming
        return seen


def _run_steps(
    steps: tuple[JobStep, ...], conditions: Conditions, folder: str
) -> list[Observation]:
    cache = None if conditions.cache == Cache.OFF else Path(folder, "cuda-cache")
    environment = {"CUDA_CACHE_DISABLE": "0", "CUDA_CACHE_PATH": str(cache)} if cache else {}
    setup = Setup(folder, environment, conditions.threads)
    seen: list[Observation] = []
    processes: dict[ToolSpec, Process] = {}
    with ExitStack() as stack:
        for step in _under(conditions, steps):
            request = with_earlier_outputs(step.request, seen)
            if request is None:
                break
            if step.process != "same" and step.tool in processes:
                processes.pop(step.tool).close()
            if step.tool not in processes:
                process = Process(_server_for(step, stack), setup)
                processes[step.tool] = stack.enter_context(closing(process))
            seen.append(processes[step.tool].ask(request, conditions))
            if cache:
                entries = [path for path in cache.rglob("*") if path.name != "index"]
                seen[-1].facts[CACHE_FILES] = sum(path.is_file() for path in entries)
            if seen[-1].result.died:
                break
    return seen


def _under(conditions: Conditions, steps: Sequence[JobStep]) -> Sequence[JobStep]:
    if not conditions.poison:
        return steps
    return [replace(step, tool=replace(step.tool, poisoned=True)) for step in steps]


def _server_for(step: JobStep, stack: ExitStack) -> Server:
    if step.process == "exec":
        return stack.enter_context(closing(new_server(step.tool)))
    return POOL.get(step.tool)


def with_earlier_outputs(request: Request, seen: Sequence[Observation]) -> Request | None:
    inputs = []
    for payload in request.inputs:
        if payload.from_step is not None:
            output = seen[payload.from_step].outputs.get(payload.kind)
            if output is None:
                return None
            payload = replace(payload, data=output, from_step=None)
        inputs.append(payload)
    return replace(request, inputs=tuple(inputs))
