"""Run two builds of a kernel on made-up inputs, and say whether they compute the same values.

docs/emulator.md says how the inputs are made, and which differences are harmless.
"""

from conformance.screen.answers import compare, is_identical, sides_with, where_they_part

__all__ = ["compare", "is_identical", "sides_with", "where_they_part"]
