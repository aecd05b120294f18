"""Read known-issue files."""

import difflib
import fnmatch
import glob
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from conformance import checks
from conformance.backends import registry
from conformance.model import tables
from conformance.model.arch import parse_arch
from conformance.model.case import Linker
from conformance.model.conditions import Cache
from conformance.model.errors import UsageError, unknown
from conformance.model.failure import DEATHS
from conformance.model.host import PLATFORMS
from conformance.model.known import KnownIssue
from conformance.model.plain import from_plain
from conformance.model.result import Outcome
from conformance.model.versions import possible_range
from conformance.suites.toml_file import read_toml

_PLURALS = {key: f"{key}s" for key in ("case", "signature", "backend", "arch", "platform")}
_WRAPPERS = ("cuda-bindings", "cuda-core", "numba-cuda", "pynvjitlink-cu12")
_COMPONENTS = (*get_args(Linker), "producer", *_WRAPPERS)
_COMPILERS = {"nvrtc", "nvvm", "libnvvm", "nvcc", "nvfatbin"}
_BACKENDS = [*registry.BUILT_IN]
_FAULTS = (Outcome.FAIL, Outcome.CRASH, Outcome.TIMEOUT)


def load(path: Path) -> list[KnownIssue]:
    document = read_toml(path)
    for key in document.keys() - {"issue", "fault"}:
        raise UsageError(f"{path}: {unknown('key', key, ['issue', 'fault'])}")
    issues = parse(document.get("issue", []), path)
    for fault in _tables(document.get("fault", []), path, "fault"):
        issues += _entries_of(fault, path)
    return issues


def _entries_of(fault: dict[str, Any], path: Path) -> list[KnownIssue]:
    """A `[[fault]]` gives its keys to each `[[fault.issue]]` below it, or is the only entry."""
    shared = dict(fault)
    shared["fault"] = name = shared.pop("name", None)
    if not name:
        raise UsageError(f"{path}: every [[fault]] needs a name")
    place = f"{path}, fault {name}"
    entries = _tables(shared.pop("issue", [{}]), place, "fault.issue")
    return parse([_in_plural(shared) | _in_plural(entry) for entry in entries], place)


def _tables(listed: object, place: Path | str, name: str) -> list[dict[str, Any]]:
    if not isinstance(listed, list) or not all(isinstance(table, dict) for table in listed):
        raise UsageError(f"{place}: write each known issue as an [[{name}]] table")
    return listed


def parse(listed: object, path: Path | str) -> list[KnownIssue]:
    """The `[[issue]]` tables of a known-issue file or a suite file."""
    issues = []
    for number, table in enumerate(_tables(listed, path, "issue"), 1):
        origin = f"{path}, issue {number}"
        try:
            issues.append(_issue(table, origin))
        except UsageError as error:
            raise UsageError(f"{origin}: {error}") from None
    return issues


def _in_plural(table: dict[str, Any]) -> dict[str, Any]:
    values = {_PLURALS.get(key, key): value for key, value in table.items()}
    for key in (*_PLURALS.values(), "cache", "except_backends", "references"):
        if isinstance(values.get(key), str):
            values[key] = [values[key]]
    return values


def _issue(table: dict[str, Any], origin: str) -> KnownIssue:
    """Whatever could never match a cell is a mistake."""
    values = _in_plural(table)
    issue = from_plain(KnownIssue, values | {"origin": origin}, strict=True)
    if issue.outcome not in _FAULTS:
        raise unknown("outcome for a known issue", issue.outcome, _FAULTS)
    for key in ("cases", "versions", "signatures" if "signatures" in values else "failures"):
        if not getattr(issue, key):
            raise UsageError(f"{key} must not be empty")
    if not issue.reason.strip():
        raise UsageError("reason must not be empty")
    _check_failures(issue)
    tables.pattern(issue.listing)
    for wanted in issue.versions.values():
        possible_range(wanted)
    for name in issue.versions.keys() & _COMPILERS:
        raise UsageError(f"a compiler's release is given as 'producer', not as {name!r}")
    _refuse_typos("component", issue.versions, _COMPONENTS)
    _refuse_typos("backend", (*issue.backends, *issue.except_backends), _BACKENDS)
    for name in {*issue.backends} & {*issue.except_backends}:
        raise UsageError(f"{name!r} is in both backends and except_backends")
    for state in issue.cache:
        tables.one_of("cache", list(Cache))(state)
    for pattern in issue.platforms:
        if not fnmatch.filter(PLATFORMS, pattern):
            raise unknown("platform", pattern, PLATFORMS)
    return replace(issue, archs=tuple(map(_arch, issue.archs)))


def _check_failures(issue: KnownIssue) -> None:
    for failure in issue.failures:
        if failure.check not in checks.NAMES:
            raise unknown("check", failure.check, checks.NAMES)
        if failure.step is not None and failure.step < 1:
            raise UsageError("a failure's step is counted from 1")
        if issue.outcome == Outcome.FAIL and failure.check in DEATHS:
            raise UsageError(f"a cell with the failure {failure.check!r} never has outcome 'fail'")
        tables.pattern(failure.seen or "")
    deaths = any(failure.check in DEATHS for failure in issue.failures)
    if issue.failures and issue.outcome != Outcome.FAIL and not deaths:
        raise UsageError(f"outcome '{issue.outcome}' needs a failure of {', '.join(DEATHS)}")


def _arch(spelled: str) -> str:
    if not glob.has_magic(spelled):
        return parse_arch(spelled)
    if not re.match(r"sm_|compute_|[a-z]*[*?[]", spelled):
        raise UsageError(f"no architecture matches {spelled!r}; write a pattern like 'sm_9*'")
    return spelled


def _refuse_typos(what: str, names: Iterable[str], known: Sequence[str]) -> None:
    """Other packages can add names, so only a near miss of a built-in one is a mistake."""
    for name in set(names) - set(known):
        plain = name.lower().replace("_", "-")
        if difflib.get_close_matches(plain, known, cutoff=0.85) and name not in registry.names():
            raise unknown(what, name, known)


def require_matches(issues: Iterable[KnownIssue], case_ids: Sequence[str]) -> None:
    """A pattern that names no case is a mistake, or has outlived its case."""
    exact = {*case_ids, *(case_id.partition("/arch=")[0] for case_id in case_ids)}
    for issue in issues:
        for pattern in issue.cases:
            if pattern not in exact and not fnmatch.filter(exact, pattern):
                raise UsageError(f"{issue.origin}: {unknown('case', pattern, case_ids)}")
