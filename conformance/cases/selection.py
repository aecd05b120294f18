"""The cases that a command works on, with their known issues."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.cases import faults
from conformance.model.arch import parse_arch
from conformance.model.case import Case
from conformance.model.errors import UsageError, unknown
from conformance.model.keywords import matcher
from conformance.model.suite import Suite
from conformance.suites import known_issues


def gather(
    suites: Sequence[Path] = (),
    issue_files: Sequence[Path] = (),
    admit: Callable[[int], None] | None = None,
) -> Suite:
    """The given suites, or without any the built-in catalogue."""
    # Each of the two takes a while to import, and a command needs only one.
    if suites:
        from conformance.suites import reader

        loaded = [reader.load(path, admit) for path in suites]
    else:
        from conformance.cases.catalogue import all_cases

        loaded = [Suite(all_cases(), [*faults.built_in()])]
    cases = [case for each in loaded for case in each.cases]
    issues = [issue for each in loaded for issue in each.known_issues]
    issues += [issue for path in issue_files for issue in known_issues.load(path)]
    ids = [case.id for case in cases]
    for case_id, count in Counter(ids).items():
        if count > 1:
            homes = dict.fromkeys(
                case.suite or "the catalogue" for case in cases if case.id == case_id
            )
            raise UsageError(f"the case id {case_id!r} is used twice, in {' and '.join(homes)}")
    if not cases:
        raise UsageError(f"there is no [[case]] in {', '.join(map(str, suites))}")
    known_issues.require_matches(issues, ids)
    return Suite(cases, issues, tuple(map(str, suites)), tuple(map(str, issue_files)))


def narrow(whole: Suite, expression: str = "", ids: Sequence[str] = ()) -> Suite:
    """The cases that match a `-k` expression, and have one of `ids` if any are given."""
    all_ids = [case.id for case in whole.cases]
    offered = [*whole.cases, *_moved(whole.cases, set(ids) - set(all_ids))]
    offered_ids = [case.id for case in offered]
    named = {case_id for wanted in ids for case_id in _named_by(wanted, offered_ids)}
    matches = matcher(expression)
    cases = [case for case in offered if matches(case.id) and (not ids or case.id in named)]
    if not cases:
        words = sorted({word for case_id in all_ids for word in (case_id, *case_id.split("/"))})
        raise UsageError(f"no case is selected: {unknown('-k expression', expression, words)}")
    return replace(whole, cases=cases)


def _moved(cases: Sequence[Case], ids: Iterable[str]) -> Iterator[Case]:
    """Reports call a case that `--arch` moved `ID/arch=sm_80`, so that id selects it too."""
    movable = {case.id: case for case in cases if case.arch is None}
    for wanted in sorted(ids):
        plain, _, arch = wanted.rpartition("/arch=")
        if plain in movable:
            yield replace(movable[plain], id=wanted, arch=parse_arch(arch))


def _named_by(wanted: str, all_ids: Sequence[str]) -> list[str]:
    """A case that lists architectures goes by its plain id too, as in known issues."""
    if wanted in all_ids:
        return [wanted]
    if variants := [case_id for case_id in all_ids if case_id.startswith(f"{wanted}/arch=")]:
        return variants
    raise unknown("case", wanted, all_ids)
