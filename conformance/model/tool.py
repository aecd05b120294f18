"""What the worker needs from anything that it hosts."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Loaded:
    """What a tool found when it loaded its libraries."""

    reported_release: tuple[int, int] | None = None
    """The version that nvJitLink says it is; compared with the toolkit's."""
    notes: list[str] = field(default_factory=list)
    """Recorded with every result."""
    mapped: dict[str, str] = field(default_factory=dict)
    """Libraries that the tool brought along itself, as component name and path."""


class Tool:
    def load(self, libraries: Mapping[str, str]) -> Loaded:
        """Import and load, once, in the process that every job is forked from.

        `libraries` are already mapped. Do not link, start threads or initialise the driver.
        Raise `Unsupported` when the tool cannot work here.
        """
        return Loaded()
