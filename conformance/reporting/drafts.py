"""Draft known issues from the surprises of a run."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import tomli_w

from conformance.model.conditions import Cache
from conformance.model.known import KnownIssue
from conformance.model.result import Outcome, Result, Status
from conformance.model.versions import numbers


def draft(results: Iterable[Result]) -> list[KnownIssue]:
    """One entry for each way of failing over each unbroken run of releases. Reasons are empty.

    A range ends at the releases that were run, so it claims nothing that was not seen.
    """
    series: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    for result in results:
        if result.outcome.is_verdict:
            key = (result.case, result.backend, result.conditions.label(), *result.pins.items())
            series[key].append(replace(result, steps=[], libraries={}))
    merged: dict[str, KnownIssue] = {}
    for members in series.values():
        for issue in _entries(members):
            key_text = repr(replace(issue, cases=()))
            earlier = merged.get(key_text)
            cases = (*(earlier.cases if earlier else ()), *issue.cases)
            merged[key_text] = replace(issue, cases=tuple(dict.fromkeys(cases)))
    return list(merged.values())


def _entries(members: list[Result]) -> Iterator[KnownIssue]:
    linker = "driver" if "driver" in members[0].versions else "nvjitlink"
    members.sort(key=lambda result: numbers(result.versions[linker]))
    for fault, grouped in itertools.groupby(members, _fault):
        if fault is None:
            continue
        alike = list(grouped)
        first, last = alike[0], alike[-1]
        oldest, newest = first.versions[linker], last.versions[linker]
        case_id, moved, arch = first.case.partition("/arch=")
        conditions = first.conditions
        yield KnownIssue(
            cases=(case_id,),
            versions={
                linker: oldest if oldest == newest else f">={oldest},<={newest}",
                **first.pins,
            },
            outcome=first.outcome,
            signatures=(first.signature,),
            reason="",
            backends=(first.backend,),
            archs=(arch,) if moved else (),
            cache=(str(conditions.cache),) if conditions.cache != Cache.OFF else (),
            poison=conditions.poison or None,
            intermittent=any(result.status == Status.FLAKY for result in alike),
        )


def _fault(result: Result) -> tuple[Outcome, str] | None:
    is_fault = result.is_surprise and result.outcome != Outcome.PASS
    return (result.outcome, result.signature) if is_fault else None


def as_table(issue: KnownIssue) -> dict[str, Any]:
    """The keys of an `[[issue]]` that say something."""
    table = {name: value for name, value in vars(issue).items() if value and name != "origin"}
    return table | {"outcome": str(issue.outcome), "reason": issue.reason}


def as_toml(issues: Iterable[KnownIssue]) -> str:
    lines = ["# Review each entry, and give it a reason: an entry without one is refused.\n"]
    for issue in issues:
        table = as_table(issue)
        ranges = ", ".join(
            tomli_w.dumps({name: wanted}).strip() for name, wanted in table.pop("versions").items()
        )
        lines.append(f"[[issue]]\nversions = {{ {ranges} }}\n{tomli_w.dumps(table)}")
    return "\n".join(lines)
