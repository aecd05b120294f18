"""Run a linked cubin's machine code on the CPU. It knows nothing of cases, runs or verdicts.

docs/emulator.md says what it models, and how that was held against hardware.
"""

from conformance.emulator.errors import Endless, Unmodelled
from conformance.emulator.launch import emulate, prepare

__all__ = ["Endless", "Unmodelled", "emulate", "prepare"]
