"""Put many kernels to the screen: each distinct question once, and on all cores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from conformance.binaries.errors import FormatError
from conformance.checks.outputs import named
from conformance.engine import processes
from conformance.model.errors import Unsupported
from conformance.model.launch import Launch
from conformance.model.progress import Progress, unseen
from conformance.model.screening import Answer, Values

_KERNELS_PER_WORKER = 4
"""Fewer than this are done before another process has started."""


@dataclass(frozen=True)
class Question:
    """Whether a kernel computes the same in two cubins."""

    old: bytes
    new: bytes
    old_kernel: str
    kernel: str
    stated: tuple[Launch, ...] = ()
    same_ptx: bool = False
    """Whether both come from one PTX. That defines overflow, so more inputs can be witnesses."""

    def answer(self) -> Answer:
        from conformance import screen  # NumPy is slow to import, and often not needed

        return screen.compare(
            self.old, self.new, self.kernel, self.stated, self.old_kernel, self.same_ptx
        )

    def is_identical(self) -> bool:
        if (self.old, self.old_kernel) == (self.new, self.kernel):
            return True
        from conformance import screen

        return screen.is_identical(self.old, self.new, self.kernel, self.old_kernel)


def stated_for(kernel: str, launches: Sequence[Launch]) -> tuple[Launch, ...]:
    """The launches of this kernel, renamed to its exact symbol."""
    return tuple(replace(one, kernel=kernel) for one in launches if named(one.kernel, [kernel]))


def answers(
    questions: Sequence[Question], workers: int | None = 0, progress: Progress = unseen
) -> list[Answer]:
    """The answers, in the order asked. With `workers` as `None`, every core may be used."""
    found: dict[Question, Answer] = {}
    waiting = []
    for question in dict.fromkeys(questions):
        if question.is_identical():
            found[question] = Answer(values=Values.IDENTICAL)
        else:
            waiting.append(question)
    if waiting:
        count = processes.workers_for(len(waiting) // _KERNELS_PER_WORKER, workers)
        with progress("Screening", len(waiting)) as advance:
            _disassemble_at_once(waiting)
            answered = processes.in_order(Question.answer, waiting, count)
            for question, answer in zip(waiting, answered, strict=True):
                found[question] = answer
                advance("")
    return [found[question] for question in questions]


def _disassemble_at_once(questions: Sequence[Question]) -> None:
    from conformance import emulator

    with suppress(Unsupported, FormatError):  # each answer then gives its own reason
        emulator.prepare({data for one in questions for data in (one.old, one.new)})
