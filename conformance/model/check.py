"""The interface of a check. One class says how it is judged, worded, read and written."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from conformance.model import tables
from conformance.model.errors import UsageError
from conformance.model.observation import Observation


class Place(NamedTuple):
    """The step that a check is about."""

    step: int
    calls: int


class Check(ABC):
    """A property of one step. `class Omits(Check, key="omits")` gives `expect` that key."""

    by_key: ClassVar[dict[str, type["Check"]]] = {}
    key: ClassVar[str]
    item: ClassVar["staticmethod[[Any], Any]"] = staticmethod(tables.name)
    """Reads one value, for a check that has a single field."""

    def __init_subclass__(cls, key: str = "") -> None:
        if key:
            cls.key, Check.by_key[key] = key, cls

    @abstractmethod
    def judge(self, step: Observation, steps: Sequence[Observation]) -> str | None:
        """What was seen instead, or `None` when the property holds."""

    @abstractmethod
    def __str__(self) -> str:
        """What the step must do. Users' known-issue files hold these words."""

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable["Check"]:
        """The checks that its key's value in a suite file stands for."""
        return map(cls, tables.some(cls.item)(value))

    def written(self) -> Any:
        """The value from which `read` makes this check again."""
        (value,) = vars(self).values()
        return value

    def culprits(self, step: Observation) -> tuple[str, ...]:
        """The symbols that the check fails for, if it is about several."""
        return ()

    def names_it_holds_without(self, negated: bool = False) -> Iterable[str]:
        """The symbols whose mere absence satisfies it, or its negation. A typo would do so too."""
        return ()

    def as_denied(self, step: Observation) -> Iterable["Check"]:
        """The checks that `not` denies: this one, for each symbol that its name may stand for."""
        return [self]

    def ptx_needed_from(self, own_step: int) -> set[int]:
        """The steps whose post-LTO PTX this check reads."""
        return set()


class OfNames(Check):
    """One check about all the names that are listed."""

    def __init__(self, *names: str) -> None:
        self.names = names

    @classmethod
    def read(cls, value: Any, place: Place) -> Iterable[Check]:
        return [cls(*tables.some(cls.item)(value))]

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.names}"


def read_checks(value: Any, place: Place) -> dict[str, tuple[Check, ...]]:
    """Read checks by key, so that a step can replace inherited ones. A list is one entry."""
    if isinstance(value, list):
        return {"": flattened(*tables.some(lambda item: read_checks(item, place))(value))}

    def reader(check: type[Check]) -> tables.Reader[tuple[Check, ...]]:
        def read(item: Any) -> tuple[Check, ...]:
            # An empty table drops the checks that a step would inherit.
            if not (found := tuple(check.read(item, place))) and item and isinstance(item, dict):
                raise UsageError("this states nothing")
            return found

        return read

    return tables.fields(**{key: reader(check) for key, check in Check.by_key.items()})(value)


def flattened(*by_key: dict[str, tuple[Check, ...]]) -> tuple[Check, ...]:
    return tuple(check for table in by_key for group in table.values() for check in group)


def as_table(check: Check) -> dict[str, Any]:
    return {check.key: check.written()}
