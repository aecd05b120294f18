"""Private: pure functions that judge observations."""

from conformance.checks import calls, code, logic, symbols  # noqa: F401  (they define the keys)
from conformance.model.check import Check
from conformance.model.failure import BLOCKING, OF_LAUNCHES, RULES

KEYS = tuple(Check.by_key)
"""The keys that `expect` takes in a suite file."""
NAMES = (*KEYS, *RULES, *sorted(BLOCKING | OF_LAUNCHES))
"""Every check that a failure can name."""
