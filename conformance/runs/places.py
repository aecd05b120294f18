"""Where a result stands in a table of cases by targets."""

from typing import NamedTuple, Self

from conformance.model.result import DRIVER, Result
from conformance.model.versions import Numbers, numbers


class Row(NamedTuple):
    """What stays the same across an upgrade."""

    case: str
    conditions: str

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.case, result.conditions.label())

    def __str__(self) -> str:
        return f"{self.case} [{self.conditions}]" if self.conditions else self.case


class Column(NamedTuple):
    """A backend, and all that an upgrade can change about it."""

    backend: str
    toolkit: str
    toolkit_name: str
    producer: str
    """The toolkit that compiled the inputs, unless that was the linker's own."""
    pins: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, result: Result) -> Self:
        own_producer = result.producer == result.toolkit_name and result.toolkit != DRIVER
        producer = "" if own_producer else result.producer
        pins = tuple(sorted(result.pins.items()))
        return cls(result.backend, result.toolkit, result.toolkit_name, producer, pins)

    @property
    def compiler(self) -> str:
        """The toolkit that compiled the inputs, be it the linker's own."""
        return self.producer or self.toolkit_name

    @property
    def age(self) -> tuple[Numbers, ...]:
        """Sorts older releases first."""
        pinned = (version for _, version in self.pins)
        return tuple(map(numbers, (self.toolkit, self.compiler, *pinned)))

    @property
    def label(self) -> str:
        """Tells the columns of one backend apart."""
        parts = [self.toolkit]
        if self.toolkit_name not in ("", self.toolkit) and self.toolkit != DRIVER:
            parts.append(f"({self.toolkit_name})")
        parts += [f"producer={self.producer}"] if self.producer else []
        return " ".join([*parts, *(f"{name}=={version}" for name, version in self.pins)])
