"""The page of known faults, in which anyone can look up the release that they have."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from conformance.binaries.releases import NEWEST_KNOWN
from conformance.cases.faults import Fault, listed, of_toolkit
from conformance.model.known import KnownIssue
from conformance.model.text import counted
from conformance.model.versions import in_range, spans
from conformance.reporting.page import release_map
from conformance.reporting.page.looks import GRADES, Look
from conformance.reporting.page.release_map import Line, ReleaseMap

TITLE = "Known faults of CUDA's device-code linkers"
_OF_THE_TOOLKIT = {"nvjitlink", "producer"}
_ABSENT = Look("release", "not known to have it", "·", "none")
_PRESUMED = Look("release", "not tried yet, and presumed to have it", "?", "unsure")
_UNGRADED = Look("grade", "not graded", "○", "warn")
_MOST_CASES = 4
_NOTES = (
    "A release is the version of nvJitLink. `conformance doctor` shows which one you have.",
    "`conformance run --case CASE --toolkit RELEASE` shows a fault. Some need a GPU.",
    "A poor diagnostic and a hazard of misuse break no promise. The other grades do.",
    "What counts as a fault, and its grade, are model-labelled.",
)


def _is_of_the_toolkit(issue: KnownIssue) -> bool:
    """Otherwise it depends on a wrapper or the driver."""
    return issue.versions.keys() <= _OF_THE_TOOLKIT


def as_in(releases: Sequence[str], faults: Iterable[Fault]) -> list[Fault]:
    """Those that these toolkits have, graded and told as they are there."""
    entries = (issue for fault in faults for issue in fault.issues)
    return listed(one for one in entries if any(one.is_in(of_toolkit(r)) for r in releases))


def has(release: str, fault: Fault) -> bool:
    return any(issue.is_in(of_toolkit(release)) for issue in fault.issues)


def _answer(release: str, faults: Sequence[Fault]) -> str:
    grades = Counter(_look(fault).name for fault in as_in([release], faults))
    by_grade = ", ".join(f"{count} {grade}" for grade, count in grades.items())
    verb = "has" if _was_tried(release) else "has not been tried, and is presumed to have"
    return f"{release} {verb} {counted(grades.total(), 'known fault')}" + (
        f": {by_grade}." if grades else "."
    )


def verdict(faults: Sequence[Fault], releases: Sequence[str]) -> str:
    if len(releases) == 1:
        return _answer(releases[0], faults)
    count = len(as_in(releases, faults))
    return f"{counted(count, 'known fault')} in {counted(len(releases), 'release')}."


def render(faults: Sequence[Fault], releases: Sequence[str]) -> Iterator[str]:
    """`faults` come gravest first, and `releases` oldest first."""
    whole = {fault.name: fault.issues for fault in faults}
    in_toolkits = [replace(one, issues=whole[one.name]) for one in as_in(releases, faults)]
    elsewhere = [fault for fault in faults if not any(map(_is_of_the_toolkit, fault.issues))]
    page = ReleaseMap(
        seal=Look("verdict", "faults", "!", "info"),
        verdict=f"{verdict(faults, releases)} Wrappers and the driver have {len(elsewhere)} more.",
        title=TITLE,
        noun="fault",
        releases=releases,
        groups={
            "In the toolkit's linker and compilers": [_line(f, releases) for f in in_toolkits],
            "In wrappers and the driver, whatever the release": [_line(f, ()) for f in elsewhere],
        },
        answers={release: _answer(release, faults) for release in releases},
        absent=_ABSENT,
        notes=_NOTES,
    )
    return release_map.render(page)


def _line(fault: Fault, releases: Sequence[str]) -> Line:
    affected = [release for release in releases if has(release, fault)]
    squares = [_square(release, fault) for release in releases]
    others = "; ".join(
        dict.fromkeys(_ranges(issue) for issue in fault.issues if not _is_of_the_toolkit(issue))
    )
    cases = list(dict.fromkeys(case for issue in fault.issues for case in issue.cases))
    more = f" and {len(cases) - _MOST_CASES} more" if cases[_MOST_CASES:] else ""
    return Line(
        key=fault.name,
        title=fault.reason,
        look=_look(fault),
        squares=squares,
        aside=others,
        facts=[
            ("name", fault.name),
            ("releases", spans(affected, releases)),
            ("also in" if releases else "in", others),
            ("only for", fault.archs),
            *_conditions(fault.issues),
            ("shown by", ", ".join(cases[:_MOST_CASES]) + more),
            ("affects", fault.stage.reach if fault.stage else ""),
            ("cure", fault.cure),
            ("seen", "in the emulator, and on no GPU" * all(one.emulated for one in fault.issues)),
            ("promise", fault.promise),
        ],
        links=fault.references,
    )


def _square(release: str, fault: Fault) -> Look:
    if not (there := as_in([release], [fault])):
        return _ABSENT
    return _look(there[0]) if _was_tried(release) else _PRESUMED


def _conditions(issues: Sequence[KnownIssue]) -> Iterator[tuple[str, str]]:
    """What every entry of a fault is narrowed to."""
    words = {"platforms": "only on", "cache": "only with --cache"}
    for field, name in words.items():
        if all(values := [getattr(issue, field) for issue in issues]):
            yield name, ", ".join(dict.fromkeys(one for own in values for one in own))


def _ranges(issue: KnownIssue) -> str:
    ranges = issue.versions.items()
    return " with ".join(name if wanted == "*" else f"{name} {wanted}" for name, wanted in ranges)


def _look(fault: Fault) -> Look:
    return GRADES[fault.grade] if fault.grade else _UNGRADED


def _was_tried(release: str) -> bool:
    return in_range(release, f"<={NEWEST_KNOWN}")
