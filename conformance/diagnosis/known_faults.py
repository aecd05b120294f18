"""The gravest known faults of several releases at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from conformance.cases import faults
from conformance.model.grade import Grade, gravity


@dataclass(frozen=True)
class FaultInReleases:
    name: str
    grade: Grade
    reason: str
    releases: tuple[str, ...]
    """The releases of nvJitLink that have the fault, among those that were asked about."""
    cure: str = ""


def gravest(combinations: Iterable[Mapping[str, str]]) -> list[FaultInReleases]:
    """The wrong code and the crashes that any of these sets of versions has, each bug once."""
    found: dict[str, FaultInReleases] = {}
    for versions in combinations:
        for one in faults.present(versions):
            if one.grade in (Grade.WRONG_CODE, Grade.CRASH):
                earlier = found[one.name].releases if one.name in found else ()
                in_linker = any("nvjitlink" in issue.versions for issue in one.issues)
                releases = dict.fromkeys(
                    [*earlier, *([versions["nvjitlink"]] if in_linker else [])]
                )
                found[one.name] = FaultInReleases(
                    one.name, one.grade, one.reason, (*releases,), one.cure
                )
    return sorted(found.values(), key=lambda fault: gravity(fault.grade))


def wrong_code(linkers: Sequence[str]) -> list[FaultInReleases]:
    found = gravest({"nvjitlink": release} for release in linkers)
    return [fault for fault in found if fault.grade == Grade.WRONG_CODE]
