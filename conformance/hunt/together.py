"""Start the disassembler, which is slow to start, once for many linked cells."""

from collections.abc import Sequence

from conformance.engine.launchers import Task, why_no_gpu_for
from conformance.engine.runner import Finished


def prepare(linked: Sequence[Finished], on_disk: bool) -> None:
    """Call it between linking and launching. `on_disk` is for code like that of earlier calls."""
    tasks = (
        Task(at, 1, step.launches[0], one.artifacts[step.artifacts["cubin"]])
        for one in linked
        for at, step in one.result.launchable_steps.items()
        if one.result.failures == ()
    )
    if cubins := [task.cubin for task in tasks if why_no_gpu_for(task)]:
        from conformance import emulator  # with NumPy, which is slow to import

        emulator.prepare(cubins, on_disk=on_disk)
