"""The record of each known fault, one file for each family. All that recognises one reads it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from conformance.model.grade import Grade, gravity
from conformance.model.host import PLATFORM
from conformance.model.known import KnownIssue
from conformance.model.signs import FaultyStage, Shape
from conformance.suites import known_issues

_FOLDER = Path(__file__).parent
ARCHS = (75, 80, 86, 89, 90, 100, 103, 110, 120, 121)
"""The architectures on which faults of wrong code were tried."""


@dataclass(frozen=True)
class Fault:
    """One bug. Its grade and words are those of the gravest of these entries."""

    name: str
    grade: Grade | None
    reason: str
    cure: str
    stage: FaultyStage | None
    promise: str
    references: tuple[str, ...]
    issues: tuple[KnownIssue, ...]

    @property
    def reason_and_cure(self) -> str:
        return f"{self.reason} {self.cure}".strip()

    @property
    def archs(self) -> str:
        """The architectures that it is narrowed to, as in `sm_120, sm_121`. Empty for all."""
        if not all(issue.archs for issue in self.issues):
            return ""
        patterns = {pattern for issue in self.issues for pattern in issue.archs}
        named = [f"sm_{n}" for n in ARCHS if any(fnmatchcase(f"sm_{n}", one) for one in patterns)]
        return ", ".join(named or sorted(patterns))


@cache
def built_in() -> tuple[KnownIssue, ...]:
    files = sorted(_FOLDER.glob("*.toml"))
    return tuple(issue for path in files for issue in known_issues.load(path))


def is_built_in(issue: KnownIssue) -> bool:
    return issue.origin.startswith(str(_FOLDER))


def listed(issues: Iterable[KnownIssue] | None = None) -> list[Fault]:
    """The bugs behind these entries, or behind the built-in ones, gravest first."""
    by_bug: dict[str, list[KnownIssue]] = defaultdict(list)
    for issue in sorted(built_in() if issues is None else issues, key=lambda i: gravity(i.grade)):
        by_bug[issue.bug].append(issue)
    return [_fault(name, tuple(entries)) for name, entries in by_bug.items()]


def _fault(name: str, entries: tuple[KnownIssue, ...]) -> Fault:
    one = entries[0]
    return Fault(
        name, one.grade, one.reason, one.cure, one.stage, one.promise, one.references, entries
    )


def of_toolkit(release: str) -> dict[str, str]:
    """The versions of a toolkit that both compiles and links."""
    return {"nvjitlink": release, "producer": release}


def present(versions: Mapping[str, str], arch: str = "") -> list[Fault]:
    """The faults that these versions have on this platform, graded and told as they are there."""
    return listed(issue for issue in built_in() if issue.is_in(versions, arch, PLATFORM))


def wrong_code(versions: Mapping[str, str], arch: str = "") -> list[Fault]:
    """The faults with which these versions link a kernel that is wrong."""
    return [fault for fault in present(versions, arch) if fault.grade == Grade.WRONG_CODE]


def met_by_shape(shape: Set[Shape], versions: Mapping[str, str], arch: str = "") -> list[Fault]:
    """The faults that any link of this shape meets, whatever its code."""
    shaped = (issue for issue in built_in() if issue.shape and set(issue.shape) <= shape)
    return listed(issue for issue in shaped if issue.is_in(versions, arch, PLATFORM))


def named(name: str, versions: Mapping[str, str] | None = None) -> Fault | None:
    """The fault of that name, as it is with these versions, or else at its gravest."""
    return next((f for f in (present(versions) if versions else listed()) if f.name == name), None)


def fitting(
    instructions: Sequence[str],
    wrong: Mapping[str, str],
    right: Sequence[Mapping[str, str]] = (),
    arch: str = "",
) -> list[Fault]:
    """The likely causes of a wrong value, by the kernel's code and who gets it right."""
    ruled_out = {fault.name for versions in right for fault in wrong_code(versions, arch)}
    text = "\n".join(instructions)
    return [
        fault
        for fault in wrong_code(wrong, arch)
        if fault.name not in ruled_out
        and any(issue.listing and re.search(issue.listing, text) for issue in fault.issues)
    ]
