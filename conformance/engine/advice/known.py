"""The known faults that a link's own inputs and answer show it to have met."""

import re
from collections.abc import Callable
from functools import lru_cache

from conformance.cases import faults
from conformance.engine.advice import undefined
from conformance.engine.advice.link import Link, modules
from conformance.model.conditions import Cache
from conformance.model.host import PLATFORM
from conformance.model.kinds import Kind
from conformance.model.known import KnownIssue
from conformance.model.observation import StepResult
from conformance.model.signs import LinkAnswer, Shape


def met_by(link: Link) -> dict[str, str]:
    """A line about each fault that the link shows, by the fault's name."""
    found = {}
    for issue in _possible(link):
        if issue.answer and all(_ANSWERS[one](link) for one in issue.answer):
            grade = f" ({issue.grade})" if issue.grade else ""
            cure = _missing(link) if LinkAnswer.MISSED_VARIABLE in issue.answer else issue.cure
            found[issue.bug] = f"known fault{grade}: {issue.reason} {cure}".strip()
    return found


def met_by_shape(link: Link) -> list[str]:
    """The names of the faults that any link of this shape meets, even if they did not show."""
    return [issue.bug for issue in _possible(link) if issue.shape]


def _possible(link: Link) -> list[KnownIssue]:
    return _possible_in(tuple(link.versions.items()), link.arch or "", link.shape)


@lru_cache(maxsize=256)
def _possible_in(
    versions: tuple[tuple[str, str], ...], arch: str, shape: frozenset[Shape]
) -> list[KnownIssue]:
    recognisable = (issue for issue in faults.built_in() if issue.answer or issue.shape)
    fitting = (issue for issue in recognisable if set(issue.shape) <= shape)
    return [issue for issue in fitting if issue.is_in(dict(versions), arch, PLATFORM)]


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


_ANSWERS: dict[LinkAnswer, Callable[[Link], object]] = {
    LinkAnswer.LINKED: lambda link: link.seen.result == StepResult.SUCCEEDED,
    LinkAnswer.CRASH_IN_ADD: lambda link: _crashed(link, "Add"),
    LinkAnswer.CRASH_IN_COMPLETE: lambda link: _crashed(link, "Complete"),
    LinkAnswer.CACHE_ACTIVE: lambda link: link.cell.conditions.cache != Cache.OFF,
    LinkAnswer.ARCHIVE: lambda link: any(one.kind == Kind.ARCHIVE for one in link.request.inputs),
    LinkAnswer.UNPACKED: _unpacks_machine_code,
    LinkAnswer.OPTION_REFUSED: lambda link: (
        link.seen.code == "NVVM_COMPILE" and re.search("INVALID_OPTION|-O", link.said)
    ),
    LinkAnswer.DEFINED_TWICE: lambda link: "Multiple definition" in link.said,
    LinkAnswer.MISSED_NATIVE_VARIABLE: lambda link: _misses_a_variable(link, defined_natively=True),
    LinkAnswer.MISSED_VARIABLE: lambda link: _misses_a_variable(link, defined_natively=False),
}
