"""What each instruction means. Importing a module enters its instructions in the table."""

from conformance.emulator.isa import (  # noqa: F401
    approximations,
    atomics,
    bits,
    control,
    conversions,
    floats,
    halves,
    integers,
    lanes,
    moves,
    packed,
    transfers,
)
from conformance.emulator.isa.table import Flow, execute, meaning_of

__all__ = ["Flow", "execute", "meaning_of"]
