"""Run cells so that the disassembler, which is slow to start, starts once for them all."""

from collections.abc import Sequence

from conformance.engine.runner import Finished


def prepare(linked: Sequence[Finished]) -> None:
    """Call it between linking and launching."""
