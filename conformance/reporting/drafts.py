"""Draft known issues from the surprises of a run."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from conformance.model.conditions import Cache
from conformance.model.failure import OF_LAUNCHES, Failure, foremost
from conformance.model.known import Foreseen, KnownIssue
from conformance.model.result import Outcome, Result, Status
from conformance.model.versions import numbers
from conformance.suites import toml_file

_CHANGEABLE = re.compile(r"0x[0-9a-f]{9,}|conformance-\w{8}|tmpxft_\w+|(?<=' in )'.*")
"""Addresses, temporary names, and the name of an input, which wrappers may have freed."""


def draft(results: Iterable[Result]) -> list[KnownIssue]:
    """One entry for each way of failing over each unbroken run of releases. Reasons are empty.

    A range ends at the releases that were run, so it claims nothing that was not seen.
    """
    judged = [replace(r, steps=[], libraries={}) for r in results if r.outcome.is_verdict]
    producer_held = any(result.producer != result.toolkit_name for result in judged)
    series: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    settings: dict[str, set[tuple[str, Cache, bool]]] = defaultdict(set)
    for result in judged:
        compiler = result.producer if producer_held else None
        target = (result.backend, result.conditions.label(), compiler, *result.pins.items())
        series[result.case, *target].append(result)
        conditions = result.conditions
        settings[_bare_id(result)].add((result.arch, conditions.cache, conditions.poison))
    merged: dict[str, KnownIssue] = {}
    for members in series.values():
        for issue in _entries(members, producer_held, len(settings[_bare_id(members[0])]) > 1):
            key_text = repr(replace(issue, cases=()))
            earlier = merged.get(key_text)
            cases = (*(earlier.cases if earlier else ()), *issue.cases)
            merged[key_text] = replace(issue, cases=tuple(dict.fromkeys(cases)))
    return list(merged.values())


def _bare_id(result: Result) -> str:
    return result.case.partition("/arch=")[0]


def _entries(members: list[Result], producer_held: bool, narrow: bool) -> Iterator[KnownIssue]:
    """`narrow` states even the default settings, since the case also ran with others."""
    linker = next(n for n in ("driver", "cubinlinker", "nvjitlink") if n in members[0].versions)
    members.sort(key=lambda result: numbers(result.versions[linker]))
    for fault, grouped in itertools.groupby(members, _fault):
        if fault is None:
            continue
        alike = list(grouped)
        first, last = alike[0], alike[-1]
        oldest, newest = first.versions[linker], last.versions[linker]
        conditions = first.conditions
        by_chance = any(result.status == Status.FLAKY for result in alike)
        seen = (_foreseen(one, by_chance) for result in alike for one in foremost(result.failures))
        yield KnownIssue(
            cases=(_bare_id(first),),
            versions={
                linker: oldest if oldest == newest else f">={oldest},<={newest}",
                **({"producer": first.versions["producer"]} if producer_held else {}),
                **first.pins,
            },
            outcome=first.outcome,
            failures=tuple(dict.fromkeys(seen)),
            reason="",
            backends=(first.backend,),
            archs=(first.arch,) if narrow or first.case != _bare_id(first) else (),
            cache=(str(conditions.cache),) if narrow or conditions.cache != Cache.OFF else (),
            poison=conditions.poison if narrow or conditions.poison else None,
            intermittent=by_chance,
        )


def _fault(result: Result) -> tuple[Outcome, list[Failure]] | None:
    is_fault = result.is_surprise and result.outcome != Outcome.PASS
    return (result.outcome, foremost(result.failures)) if is_fault else None


def _foreseen(failure: Failure, by_chance: bool) -> Foreseen:
    """A pattern for this failure and no other: by its symbols, or else by what was seen."""
    stated = {name: value for name, value in _stated(failure).items() if name != "launch"}
    if by_chance or (failure.names and failure.check != "values"):
        stated.pop("seen", None)  # it wanders, or lists symbols that have no bearing
    elif failure.seen:
        # A wrong value is the same whatever the brackets after it say of its evidence.
        said = failure.seen.partition(" (")[0] if failure.check in OF_LAUNCHES else failure.seen
        pieces = (re.escape(piece).replace("\\ ", " ") for piece in _CHANGEABLE.split(said))
        stated["seen"] = "^" + ".+".join(pieces) + r"(?![\w.])"
    return Foreseen(**stated)


def _stated(failure: Failure | Foreseen) -> dict[str, Any]:
    return {name: value for name, value in vars(failure).items() if value}


def as_table(issue: KnownIssue) -> dict[str, Any]:
    """The keys of an `[[issue]]` that say something."""
    table = {name: value for name, value in vars(issue).items() if value and name != "origin"}
    if issue.failures:
        table["failures"] = list(map(_stated, issue.failures))
    if issue.poison is not None:
        table["poison"] = issue.poison
    return table | {"outcome": str(issue.outcome), "reason": issue.reason}


def as_toml(issues: Iterable[KnownIssue]) -> str:
    advice = "# Review each entry, and give it a reason: an entry without one is refused.\n\n"
    return advice + toml_file.as_toml({"issue": list(map(as_table, issues))})
