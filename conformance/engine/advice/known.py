"""The known faults that a link's own inputs and answer show it to have met."""

import re
from collections.abc import Callable

from conformance.cases import faults
from conformance.engine.advice import undefined
from conformance.engine.advice.link import Link, modules
from conformance.engine.post_lto import holds_ltoir
from conformance.model.conditions import Cache
from conformance.model.host import PLATFORM
from conformance.model.kinds import Kind
from conformance.model.known import KnownIssue
from conformance.model.observation import StepResult
from conformance.model.signs import Answer, Shape, shape_of


def met_by(link: Link) -> dict[str, str]:
    """A line about each, by the fault's name."""
    found = {}
    for issue in faults.built_in():
        if issue.answer and _shows(link, issue):
            grade = f" ({issue.grade})" if issue.grade else ""
            cure = _missing(link) if Answer.MISSED_VARIABLE in issue.answer else issue.cure
            found[issue.bug] = f"known fault{grade}: {issue.reason} {cure}".strip()
    return found


def names_met(link: Link) -> list[str]:
    """The names of the faults that the link met, and of those that its shape can meet."""
    shaped = faults.met_by_shape(_shape(link), link.versions, link.arch or "")
    return list(dict.fromkeys([*met_by(link), *(fault.name for fault in shaped)]))


def _shape(link: Link) -> set[Shape]:
    mixed = link.options.lto and not all(map(holds_ltoir, link.request.inputs))
    return shape_of(link.request.options, bool(mixed))


def _shows(link: Link, issue: KnownIssue) -> bool:
    return (
        issue.is_in(link.versions, link.arch or "", PLATFORM)
        and all(_ANSWERS[one](link) for one in issue.answer)
        and set(issue.shape) <= _shape(link)
    )


def _crashed(link: Link, call: str) -> bool:
    return link.seen.result == StepResult.CRASHED and call in (link.seen.call or "")


def _unpacks_machine_code(link: Link) -> bool:
    may = any(payload.kind in (Kind.OBJECT, Kind.FATBIN) for payload in link.request.inputs)
    if not may or link.seen.result == StepResult.REJECTED:
        return False
    return any(
        entry.kind == Kind.CUBIN and (item.kind == Kind.OBJECT or entry.compression)
        for item in link.inputs
        if item.kind != Kind.ARCHIVE
        for entries in modules(item)
        if not (link.options.lto and any(entry.holds_ltoir for entry in link.serving(entries)))
        for entry in link.serving(entries)
    )


def _misses_a_variable(link: Link, defined_natively: bool) -> bool:
    return "Unresolved extern variable" in link.said and defined_natively == any(
        set(link.undefined) & set(item.defined) for item in link.inputs
    )


def _missing(link: Link) -> str:
    if twin := undefined.twin(link):
        return f"Here {twin}."
    return (
        f"No input defines {', '.join(link.undefined)}, so the kernel gets a variable of its own."
    )


_ANSWERS: dict[Answer, Callable[[Link], object]] = {
    Answer.LINKED: lambda link: link.seen.result == StepResult.SUCCEEDED,
    Answer.CRASH_IN_ADD: lambda link: _crashed(link, "Add"),
    Answer.CRASH_IN_COMPLETE: lambda link: _crashed(link, "Complete"),
    Answer.CACHE_ACTIVE: lambda link: link.cell.conditions.cache != Cache.OFF,
    Answer.ARCHIVE: lambda link: any(one.kind == Kind.ARCHIVE for one in link.request.inputs),
    Answer.UNPACKED: _unpacks_machine_code,
    Answer.OPTION_REFUSED: lambda link: (
        link.seen.code == "NVVM_COMPILE" and re.search("INVALID_OPTION|-O", link.said)
    ),
    Answer.DEFINED_TWICE: lambda link: "Multiple definition" in link.said,
    Answer.MISSED_NATIVE_VARIABLE: lambda link: _misses_a_variable(link, defined_natively=True),
    Answer.MISSED_VARIABLE: lambda link: _misses_a_variable(link, defined_natively=False),
}
