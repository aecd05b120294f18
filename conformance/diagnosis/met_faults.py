"""The known faults that a user's own links met, as opposed to all that a release has."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from conformance.cases import faults
from conformance.model.grade import Grade, gravity
from conformance.model.result import Result


@dataclass(frozen=True, kw_only=True)
class Met:
    name: str
    grade: Grade | None
    reason: str
    cure: str
    releases: tuple[str, ...]
    """The releases of nvJitLink on which the fault was met."""
    where: tuple[str, ...]
    """The files or cases that met it."""


def in_result(result: Result, where: str) -> list[Met]:
    names = {name for step in result.steps for name in step.faults}
    # Where several faults fit a wrong kernel, it is not known to have met any one of them.
    names.update(*(one.faults for one in result.screened or () if len(one.faults) == 1))
    return [
        Met(
            name=fault.name,
            grade=fault.grade,
            reason=fault.reason,
            cure=fault.cure,
            releases=(result.toolkit,),
            where=(where,),
        )
        for fault in (faults.present(result.versions, result.arch) if names else ())
        if fault.name in names
    ]


def merged(found: Iterable[Met]) -> list[Met]:
    """Join the entries for each fault into one, and put the gravest first."""
    by_name: dict[str, Met] = {}
    for one in found:
        first = by_name.setdefault(one.name, one)
        by_name[one.name] = replace(
            first,
            releases=tuple(dict.fromkeys((*first.releases, *one.releases))),
            where=tuple(dict.fromkeys((*first.where, *one.where))),
        )
    return sorted(by_name.values(), key=lambda one: gravity(one.grade))
