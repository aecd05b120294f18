"""docs/faults.md, from the built-in known issues. Every run holds their ranges to account."""

import re
from collections import defaultdict
from collections.abc import Iterator

from features_page import releases, span

from conformance.cases import faults
from conformance.cases.faults import Fault
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue
from conformance.reporting.examples import examples
from conformance.reporting.page.faults_page import MEANINGS

INTRODUCTION = """# The faults found

These are the {count} faults that the catalogue shows in CUDA's linkers, their compilers and their
Python wrappers. The gravest come first, and one bug is counted once.

To look up your own release, run `conformance faults --toolkit 12.6`, or open
[the same list as a map of releases](faults.html).

Each fault has a command that shows it. The command exits with 0 and counts one known issue. Add
`--json` for the details. [`conformance repro`](reproducing-a-bug.md) takes the same flags, and
writes a program that stands alone. `conformance faults --reports DIR` writes a bug report for each
defect of the newest release.

The first four grades are defects, and each cites the promise that it breaks. The last two are
things to know of, and not defects. The grades, and the reading of the vendors' documents, are
model-labelled. [Known issues](known-issues.md#what-is-no-fault) says what was left out.

`docs/tools/generate.py` makes this page from `conformance/cases/faults/`. The newest release that
was tried is {newest}. Values were launched on `sm_90` and emulated for the other architectures. The
cache was tried with CUDA 13 only.

| Grade | Meaning | Faults | In toolkit {newest} |
|---|---|---|---|"""

_OF_THE_TOOLKIT = {"nvjitlink": "nvJitLink", "producer": "Compilers of CUDA"}


def lines() -> Iterator[str]:
    listed, newest = faults.listed(), releases()[-1]
    by_grade = {grade: [fault for fault in listed if fault.grade == grade] for grade in Grade}
    yield INTRODUCTION.format(count=len(listed), newest=newest)
    remaining = faults.listed(issue for issue in faults.built_in() if newest in _affected(issue))
    for grade, graded in by_grade.items():
        still = sum(fault.grade == grade for fault in remaining)
        link = f"[{grade.capitalize()}](#{grade.replace(' ', '-')})"
        yield f"| {link} | {MEANINGS[grade]} | {len(graded)} | {still} |"
    for grade, graded in by_grade.items():
        yield f"\n## {grade.capitalize()}"
        for fault in sorted(graded, key=_place):
            yield from _section(fault)


def _place(fault: Fault) -> tuple[int, int]:
    """The toolkit's before the wrappers', and among those the ones that newer releases have."""
    at = [releases().index(one) for issue in fault.issues for one in _affected(issue)]
    return -max(at, default=-1), min(at, default=0)


def _section(fault: Fault) -> Iterator[str]:
    yield f"\n### {fault.name}\n"
    by_reason: dict[str, list[KnownIssue]] = defaultdict(list)
    for issue in fault.issues:
        by_reason[issue.reason].append(issue)
    for reason, issues in by_reason.items():
        lesser = f", {issues[0].grade}" if issues[0].grade != fault.grade else ""
        yield f"**{_where(issues)}{lesser}.** {_as_text(reason)}\n"
    if fault.stage:
        yield f"- Affects: {fault.stage.reach}"
    if fault.archs:
        yield f"- Only for: {fault.archs}"
    if instruction := fault.issues[0].instruction:
        yield f"- Wrong instruction: {instruction}"
    if all(issue.emulated for issue in fault.issues):
        yield "- Seen in the emulator, and on no GPU"
    if fault.cure:
        yield f"- Cure: {_as_text(fault.cure)}"
    if fault.promise and fault.grade and fault.grade.is_defect:
        yield f"- Promise: {_as_text(fault.promise)}"
    if fault.references:
        yield f"- See {', '.join(f'<{address}>' for address in fault.references)}"
    yield f"- {command(fault)}"


def _as_text(words: str) -> str:
    return re.sub(r"[<*\[]|(?<!\w)_+", lambda found: re.sub("(.)", r"\\\1", found[0]), words)


def _is_of_the_toolkit(issue: KnownIssue) -> bool:
    return issue.versions.keys() <= _OF_THE_TOOLKIT.keys()


def _affected(issue: KnownIssue) -> list[str]:
    return [r for r in releases() if issue.is_in(faults.of_toolkit(r))]


def _where(issues: list[KnownIssue]) -> str:
    places = []
    if own := list(filter(_is_of_the_toolkit, issues)):
        part = "nvjitlink" if any("nvjitlink" in issue.versions for issue in own) else "producer"
        places.append(f"{_OF_THE_TOOLKIT[part]} {span(r for i in own for r in _affected(i))}")
    for issue in issues:
        others = (item for item in issue.versions.items() if item[0] not in _OF_THE_TOOLKIT)
        places += [f"{name} `{wanted}`" for name, wanted in others]
    where = "; ".join(dict.fromkeys(places))
    if all(issue.platforms for issue in issues):
        platforms = dict.fromkeys(f"`{one}`" for issue in issues for one in issue.platforms)
        where += f", on {' and '.join(platforms)}"
    return where


def command(fault: Fault) -> str:
    """For the gravest entry that is certain and needs no wrapper, on its newest release."""
    gravest = [issue for issue in fault.issues if issue.grade == fault.grade]
    issue = min(gravest, key=lambda one: (one.intermittent, bool(one.backends)))
    example = examples(issue, releases())[0]
    caveats = f" ({'; '.join(example.caveats)})" if example.caveats else ""
    return f"`{example.newest_command}`{caveats}"
