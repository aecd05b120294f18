"""Read a user's suite file into the same cases as the built-in ones. See docs/suites.md."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.binaries import limits
from conformance.model import tables
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.suite import Suite
from conformance.model.tables import Table
from conformance.suites import known_issues, launch_records, variants
from conformance.suites.definitions import SHARED_KEYS, Definition
from conformance.suites.inputs import InputReader
from conformance.suites.launches import LaunchReader
from conformance.suites.toml_file import read_toml

FORMAT = 1
MOST_CASES = 1_000_000

_KEYS = ("format", "record_ptx", "defaults", "case", "issue")


def load(path: Path, admit: Callable[[int], None] | None = None) -> Suite:
    """`admit` is told the number of cases before they are built, and may refuse."""
    document = read_toml(path)
    try:
        # First, since a later format will have keys that this one lacks.
        tables.within("format", _require_known_format, document.get("format", FORMAT))
        top = Table(document, _KEYS)
        cases = _cases(_definitions(top, admit), path)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    if records := launch_records.beside(path):
        cases = [replace(case, records=records) for case in cases]
    return Suite(cases, known_issues.parse(top.values.get("issue", []), path))


def _require_known_format(value: Any) -> None:
    if tables.whole(1)(value) > FORMAT:
        raise UsageError(f"this release reads format {FORMAT}, not {value}; install a newer one")


def _definitions(top: Table, admit: Callable[[int], None] | None) -> list[Definition]:
    outermost = Table({"record_ptx": top.get("record_ptx", tables.boolean, True)}, SHARED_KEYS)
    defaults = top.get(
        "defaults", lambda data: Table(data, SHARED_KEYS, outermost, "defaults."), outermost
    )
    listed = top.values.get("case", [])
    if not isinstance(listed, list):
        raise UsageError("write each case under [[case]], with two brackets")
    definitions = []
    for number, data in enumerate(listed, 1):
        case_id = data.get("id") if isinstance(data, dict) else None
        with _naming(case_id if isinstance(case_id, str) else number):
            definitions.append(Definition(data, defaults))
    total = sum(variants.count(definition.axes) for definition in definitions)
    limits.require_at_most(MOST_CASES, total, "cases")
    if admit:
        admit(total)
    return definitions


def _cases(definitions: list[Definition], path: Path) -> list[Case]:
    reader, launches = InputReader(path.parent), LaunchReader(path.parent)
    cases: dict[str, Case] = {}
    for definition in definitions:
        with _naming(definition.id):
            for case in definition.cases(reader, launches, str(path)):
                if cases.setdefault(case.id, case) is not case:
                    raise UsageError(f"id: the case id {case.id!r} is used twice")
    return list(cases.values())


@contextmanager
def _naming(case: str | int) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"case {case!r:.120}: {error}") from None
    except RecursionError:
        raise UsageError(f"case {case!r:.120}: its tables are nested too deeply") from None
