"""The page of known faults, in which anyone can look up their release and architecture."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.binaries.releases import NEWEST_KNOWN, first_to_know
from conformance.cases.faults import ARCHS, Fault, listed, of_toolkit
from conformance.model.grade import Grade, gravity
from conformance.model.known import KnownIssue
from conformance.model.launch import HELD_AGAINST_HARDWARE
from conformance.model.text import counted
from conformance.model.versions import in_range
from conformance.reporting.examples import OF_THE_TOOLKIT, examples
from conformance.reporting.page.looks import GRADES, Look
from conformance.reporting.page.programs import program_of
from conformance.reporting.page.shell import Shell

TITLE = "Known faults of CUDA's device-code linkers"
MEANINGS = {
    Grade.WRONG_CODE: "The call succeeds, but its output is not the program that was asked for",
    Grade.CRASH: "The process dies where a result or an error is due",
    Grade.WRONG_ACCEPTANCE: "A link that cannot be right reports success",
    Grade.WRONG_REFUSAL: "A right program is refused",
    Grade.POOR_DIAGNOSTIC: "The answer is right, but its message is missing or misleading",
    Grade.MISUSE: "The caller breaks a rule, or relies on what nobody promised, and pays for it",
}
SHOWN_ON = Path(__file__).with_name("shown_on.json")
"""The file of the architectures on which each fault shows. docs/tools measures them."""
_SHELL = Shell("releases", ("bars", "fault", "faults"))
_ARCHS = [f"sm_{number}" for number in ARCHS]
_UNGRADED = Look("grade", "not graded", "○", "warn")
_NOTES = (
    "A release is the version of nvJitLink, with the compilers of its toolkit. "
    "`conformance doctor` shows which one you have.",
    "A fault's releases were measured on one architecture, and its architectures on one release.",
    "Only faults of values were tried on every architecture. A fault counts for each one on which "
    "it is not ruled out.",
    "A poor diagnostic and a hazard of misuse break no promise. The other grades do.",
    "What counts as a fault, and its grade, are model-labelled.",
)


def as_in(releases: Sequence[str], faults: Iterable[Fault]) -> list[Fault]:
    """The faults that these toolkits have, graded and told as they are there."""
    entries = (issue for fault in faults for issue in fault.issues)
    return listed(one for one in entries if any(one.is_in(of_toolkit(r)) for r in releases))


def has(release: str, fault: Fault) -> bool:
    return any(issue.is_in(of_toolkit(release)) for issue in fault.issues)


def verdict(faults: Sequence[Fault], releases: Sequence[str]) -> str:
    grades = Counter(_look(fault.grade).name for fault in as_in(releases, faults))
    count = counted(grades.total(), "known fault")
    if len(releases) != 1:
        return f"{count} in {counted(len(releases), 'release')}."
    verb = "has" if _was_tried(releases[0]) else "has not been tried, and is presumed to have"
    by_grade = ", ".join(f"{number} {grade}" for grade, number in grades.items())
    return f"{releases[0]} {verb} {count}" + (f": {by_grade}." if grades else ".")


def render(faults: Sequence[Fault], releases: Sequence[str]) -> Iterator[str]:
    """`releases` come oldest first."""
    programs: dict[str, object] = {}
    described = [
        _described(fault, releases, programs)
        for fault in faults
        if as_in(releases, [fault]) or not any(map(_is_of_the_toolkit, fault.issues))
    ]
    headline = f"{verdict(faults, releases)} {_about_wrong_code(as_in(releases, faults))}"
    yield _SHELL.opening(Look("verdict", "faults", "≠", "info"), headline, TITLE)
    yield _SHELL.closing(
        {
            "grades": [
                {**_look(grade)._asdict(), "meaning": MEANINGS[grade] if grade else ""}
                for grade in sorted([None, *Grade], key=gravity)
            ],
            "releases": releases,
            "untried": [one for one in releases if not _was_tried(one)],
            "archs": {
                arch: [one for one in releases if in_range(one, f"<{first_to_know(arch)}")]
                for arch in _ARCHS
            },
            "onHardware": HELD_AGAINST_HARDWARE,
            "shownOn": json.loads(SHOWN_ON.read_bytes()),
            "faults": described,
            "programs": programs,
            "notes": _NOTES,
        }
    )


def _about_wrong_code(faults: Sequence[Fault]) -> str:
    wrong = Counter(_evidence(one.issues[0]) for one in faults if one.grade == Grade.WRONG_CODE)
    ways = {
        "launched": "confirmed on a GPU",
        "emulated": "seen only in the emulator",
        "": "seen in the output, without a launch",
    }
    told = ", ".join(f"{wrong[way]} {words}" for way, words in ways.items() if wrong[way])
    return f"Wrong code: {told}." if told else ""


def _described(
    fault: Fault, releases: Sequence[str], programs: dict[str, object]
) -> dict[str, Any]:
    """The programs of its examples are added to `programs`, by case."""
    entries = []
    for issue in sorted(fault.issues, key=lambda one: (gravity(one.grade), one.intermittent)):
        shown = examples(issue, list(releases))
        programs |= {one.case.id: program_of(one.case) for one in shown}
        archs = [one for one in _ARCHS if replace(issue, versions={}).is_in({}, one)]
        entries.append(
            {
                "grade": _look(issue.grade).name,
                "reason": issue.reason,
                "releases": [one for one in releases if issue.is_in(of_toolkit(one))],
                "elsewhere": "" if _is_of_the_toolkit(issue) else _ranges(issue),
                "archs": archs if issue.archs or issue.executed else None,
                "evidence": _evidence(issue),
                "instruction": issue.instruction,
                "cure": issue.cure,
                "promise": issue.promise,
                "affects": issue.stage and issue.stage.reach,
                "examples": [
                    {**vars(one), "case": one.case.id, "arch": one.case.arch} for one in shown
                ],
            }
        )
    return {"name": fault.name, "references": fault.references, "entries": entries}


def _evidence(issue: KnownIssue) -> str:
    """How the fault's values were seen. One that needs no kernel to run has no evidence."""
    return "emulated" if issue.emulated else "launched" if issue.executed else ""


def _is_of_the_toolkit(issue: KnownIssue) -> bool:
    """Otherwise it depends on a wrapper or the driver."""
    return issue.versions.keys() <= OF_THE_TOOLKIT


def _ranges(issue: KnownIssue) -> str:
    ranges = issue.versions.items()
    return " with ".join(name if wanted == "*" else f"{name} {wanted}" for name, wanted in ranges)


def _look(grade: Grade | None) -> Look:
    return GRADES[grade] if grade else _UNGRADED


def _was_tried(release: str) -> bool:
    return in_range(release, f"<={NEWEST_KNOWN}")
