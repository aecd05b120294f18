"""The ways to learn what a launch does, and the one function that chooses among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol

from conformance.binaries.cubin import Cubin
from conformance.checks.outputs import the_one_named
from conformance.checks.values import judge_launch
from conformance.engine import launching
from conformance.engine.matrix import Cell
from conformance.model.arch import runs_on
from conformance.model.conditions import Conditions
from conformance.model.digest import digest
from conformance.model.errors import Unsupported
from conformance.model.launch import Evidence, Launch, Launched, Reply, pack
from conformance.model.versions import numbers
from conformance.suites import launch_records
from conformance.suites.launch_records import Records
from conformance.worker import gpu

_MOST_REMEMBERED = 4096
_REFUSALS_OF_NEWER_CODE = (
    "INVALID_IMAGE", "NO_BINARY_FOR_GPU", "UNSUPPORTED_PTX_VERSION", "CALL_REQUIRES_NEWER_DRIVER",
)  # fmt: skip


@dataclass(frozen=True)
class Task:
    """One launch of one step's cubin."""

    step: int
    number: int
    launch: Launch
    cubin: bytes

    @cached_property
    def module(self) -> Cubin:
        return Cubin(self.cubin)

    @cached_property
    def exact(self) -> Launch:
        """The launch with the kernel's symbol in place of a pattern."""
        return replace(self.launch, kernel=the_one_named(self.launch.kernel, self.module.kernels))

    @cached_property
    def key(self) -> str:
        return launch_records.key_of(self.cubin, self.exact)

    def timeout_key(self, conditions: Conditions) -> str:
        """The key of a time-out, which says nothing of a longer wait than its own."""
        seconds = launching.time_limit(self.launch, conditions)
        if seconds == launching.time_limit(self.launch, Conditions()):
            return self.key
        return launch_records.key_of(self.cubin, replace(self.exact, seconds=seconds))

    def answered(self, evidence: Evidence, reply: Reply) -> Launched:
        return Launched(self.step, self.number, evidence, reply)


class Launcher(Protocol):
    def answer(self, task: Task) -> Launched:
        """Raises `Unsupported`, with the reason, to be passed over."""


def first_answer(launchers: Sequence[Launcher], task: Task) -> Launched:
    """The answer of the first launcher that has one. Else `Unsupported` gives their reasons."""
    reasons = []
    for launcher in launchers:
        try:
            return launcher.answer(task)
        except Unsupported as reason:
            reasons.append(str(reason))
    raise Unsupported("; ".join(reasons))


def in_order_of_trust(cell: Cell) -> list[Launcher]:
    return [
        OnGpu(cell.conditions),
        FromRecords(cell.conditions, cell.case.records or {}),
        InEmulator(),
    ]


@dataclass(frozen=True)
class OnGpu:
    conditions: Conditions
    earlier: dict[str, Reply] = field(default_factory=dict)
    """Launchers that share this launch the same code only once."""

    def answer(self, task: Task) -> Launched:
        if why := why_no_gpu_for(task):
            raise Unsupported(why)
        launch = task.launch
        # What is expected of a launch decides whether it is tried with more stack.
        expected = [(pack(one.dtype, one.expect or ()), one.tolerance) for one in launch.arguments]
        key = digest(task.key, launch.error, launch.prints, expected, self.conditions)
        reply = self.earlier.get(key) or launching.on_gpu(task.cubin, task.exact, self.conditions)
        if reply.steady and sum(one.length for one in reply.computed) <= _MOST_REMEMBERED:
            self.earlier[key] = reply
        # A driver runs most code of a later minor release, but need not run all of it.
        if reply.ending in _REFUSALS_OF_NEWER_CODE and (why := _too_new(task, parts=2)):
            raise Unsupported(why)
        return task.answered(Evidence.LAUNCHED, reply)


def why_no_gpu_for(task: Task) -> str | None:
    found = gpu.find_gpu()
    if found is None:
        return "there is no GPU"
    if not runs_on(task.module.arch, found.arch):
        return f"this GPU cannot run {task.module.arch}"
    return _too_new(task, parts=1)


def _too_new(task: Task, parts: int) -> str | None:
    """Says so if the code's release is past the driver's, going by so many leading numbers."""
    made_by, driver = task.module.toolkit or "", gpu.require_gpu().cuda
    if numbers(made_by)[:parts] > numbers(driver)[:parts]:
        return f"the driver is for CUDA {driver}, too old for code of {made_by}"
    return None


@dataclass(frozen=True)
class FromRecords:
    conditions: Conditions
    own: Records

    def answer(self, task: Task) -> Launched:
        ended = [one for one in self._held(task.key) if one.ending != launching.TIME_OUT]
        waited = self._held(task.timeout_key(self.conditions))
        held = [*ended, *(one for one in waited if one.ending == launching.TIME_OUT)]
        if not held:
            raise Unsupported("no launch record is of the same machine code")
        for reply in held:
            launch_records.require_whole(reply, task.launch)
        wrong = (reply for reply in held if judge_launch(task.launch, reply))
        reply = next(wrong, held[0])  # wrong on any GPU is wrong
        return task.answered(Evidence.RECORDED, replace(reply, origin=""))

    def _held(self, key: str) -> Sequence[Reply]:
        return self.own.get(key) or launch_records.built_in().get(key, ())


class InEmulator:
    def answer(self, task: Task) -> Launched:
        from conformance.emulator import emulate  # NumPy is slow to import, and often not needed

        if task.exact.kernel not in task.module.kernels:
            raise Unsupported(f"there is no one kernel {task.launch.kernel} to emulate")
        _, reply = launching.with_stack_enough(task.cubin, task.exact, partial(emulate, task.cubin))
        return task.answered(Evidence.EMULATED, reply)
