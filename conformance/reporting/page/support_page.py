"""The page of `conformance support`: releases across, architectures and files down."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from conformance.diagnosis.support.attempts import FileLink, Standing
from conformance.diagnosis.support.survey import Obstacle, Range, Support
from conformance.model.versions import spans
from conformance.reporting.page.looks import SEALS, Look
from conformance.reporting.page.shell import Shell

TITLE = "The nvJitLink releases that take this device code"
_SHELL = Shell("releases", ("bars", "support"))
_SIGNS = {
    Standing.WRONG_CODE: ("≠", "bad"),
    Standing.MISCOMPILED: ("≠", "bad"),
    Standing.CRASHES: ("↯", "failing"),
    Standing.TIMES_OUT: ("…", "failing"),
    Standing.REFUSED: ("✕", "failing"),
    Standing.DOES_NOT_LOAD: ("∅", "warn"),
    Standing.DROPPED: ("·", "none"),
    Standing.LINKS: ("✓", "good"),
}
_LOOKS = {state: Look("release", state, *_SIGNS.get(state, ("?", "unsure"))) for state in Standing}


def render(found: Support, paths: Sequence[str]) -> Iterator[str]:
    releases = found.releases
    files = found.files if len(found.files) > 1 else {}
    met = [
        f"{', '.join(one.where)} meets a known fault on {spans(one.releases, releases)}: "
        f"{one.reason} {one.cure}"
        for one in found.met
    ]
    wrong_code = [(spans(fault.releases, releases), fault.reason) for fault in found.faults]
    groups: dict[str, Mapping[str, Range]] = {
        "The whole library": {"all files": found},
        "By architecture": found.architectures,
        "By file": files,
    }
    yield _SHELL.opening(SEALS[found.status], found.verdict, TITLE, paths)
    yield _SHELL.closing(
        {
            "looks": {state: look._asdict() for state, look in _LOOKS.items()},
            "releases": releases,
            "groups": [
                (title, [_line(*each, releases) for each in own.items()])
                for title, own in groups.items()
            ],
            "answers": {release: _answer(release, found) for release in releases},
            "requirements": found.requirements,
            "notes": [*met, *found.notes],
            "wrongCode": wrong_code,
        }
    )


def _line(name: str, own: Range, releases: Sequence[str]) -> dict[str, Any]:
    states = {release: limit.state for limit in own.limits for release in limit.releases}
    states |= dict.fromkeys(own.supported, Standing.LINKS)
    limits = [(spans(limit.releases, releases), _told(limit)) for limit in own.limits]
    return {
        "name": name,
        "states": [states.get(release, Standing.NOT_TRIED) for release in releases],
        "facts": [
            ("links on", spans(own.supported, releases) or "no release"),
            *limits,
            ("requirements", " or ".join(own.requirements)),
        ],
    }


def _answer(release: str, found: Support) -> str:
    ruling_out = {(one.file, one.state) for one in found.limits if release in one.releases}
    for attempt in found.attempts:
        if attempt.release == release and (attempt.file, attempt.state) in ruling_out:
            return f"{release} {_told(attempt)}"
    dropped = [arch for arch, own in found.architectures.items() if release not in own.supported]
    but = f", but no longer for {', '.join(dropped)}" if dropped else ""
    return f"{release} takes all files{but}."


def _told(failure: FileLink | Obstacle) -> str:
    arch = f" for {failure.arch}" if failure.arch else ""
    return f"{failure.state}: {failure.file}{arch}\n{failure.message}"
