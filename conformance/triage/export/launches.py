"""A case's launches, with each argument as the files that the exported programs read."""

from dataclasses import dataclass

from conformance.binaries import cubin
from conformance.checks.outputs import named
from conformance.engine import launching
from conformance.engine.runner import Finished
from conformance.model.case import Case
from conformance.model.launch import DTYPES, Argument, Pointer, pack
from conformance.suites.file_set import Files


@dataclass(frozen=True)
class PlannedArgument:
    format: str
    before: str
    after: str
    tolerance: float
    scalar: bool
    variable: str
    indirect: bool
    pointers: tuple[Pointer, ...]


@dataclass(frozen=True)
class PlannedLaunch:
    step: int
    number: int
    """The launch's place in its step."""
    kernel: str
    shape: tuple[int, ...]
    shared_bytes: int
    stack_bytes: int
    seconds: float
    error: str
    arguments: list[PlannedArgument]


def planned_launches(case: Case, finished: Finished, files: Files) -> list[PlannedLaunch]:
    planned = []
    for step, record in finished.result.launchable_steps.items():
        module = cubin.read(finished.artifacts[record.artifacts["cubin"]])
        for number, launch in enumerate(case.steps[step - 1].launches, 1):
            kernel = next(iter(named(launch.kernel, module.kernels)), launch.kernel)
            stack_bytes = launching.STACKS[1] if module.has_unbounded_stack(kernel) else 0
            arguments = [
                _planned(argument, f"step{step}-launch{number}-argument{place}", files)
                for place, argument in enumerate(launch.arguments, 1)
            ]
            planned.append(
                PlannedLaunch(
                    step=step,
                    number=number,
                    kernel=kernel,
                    shape=launch.shape,
                    shared_bytes=launch.shared_bytes,
                    stack_bytes=launch.stack_bytes or stack_bytes,
                    seconds=launch.seconds or launching.SECONDS,
                    error=launch.error or "",
                    arguments=arguments,
                )
            )
    return planned


def _planned(argument: Argument, name: str, files: Files) -> PlannedArgument:
    dtype = argument.dtype
    after = pack(dtype, argument.expect or ())
    return PlannedArgument(
        format=DTYPES[dtype],
        before=files.add("inputs", f"{name}.{dtype}", argument.before()),
        after=files.add("inputs", f"{name}-right.{dtype}", after) if after else "",
        tolerance=argument.tolerance,
        scalar=argument.scalar,
        variable=argument.variable or "",
        indirect=argument.indirect,
        pointers=argument.pointers,
    )
