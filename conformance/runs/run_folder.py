"""Read a run folder."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from conformance.model.errors import UsageError
from conformance.model.failure import Failure
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue
from conformance.model.launch import Launched
from conformance.model.library import Library
from conformance.model.plain import from_plain
from conformance.model.result import FORMAT, Outcome, Result, Status
from conformance.runs import migration

_MOST_BYTES_HELD = 96 << 20
"""The results of a smaller file stay in memory, where they take a few times as much."""
RESULTS = "results.jsonl"
WITNESSES = "witnesses"
ARTIFACT_NAME = re.compile(r"[0-9a-f]{24}(\.\w+)*")


@dataclass(kw_only=True)
class Header:
    format: int = FORMAT
    tool: str = ""
    started: str = ""
    host: dict[str, str] = field(default_factory=dict)
    driver: str | None = None
    gpu: str | None = None
    libraries: list[Library] = field(default_factory=list)
    cells: int = 0
    """How many results the run has when it is complete, or 0 if that is not known ahead."""
    plan: str = ""
    """A hash of the cases, inputs, targets and libraries; the same in every shard of a run."""
    rules: str = ""
    """A hash of this program's own rules, cases and known issues."""
    records: str = ""
    """A hash of the suites' launch records."""
    screens: bool = False
    """Whether users' kernels were screened against an unoptimised build."""
    shard: list[int] | None = None
    """Which part this is, and of how many."""
    known_issues: list[KnownIssue] = field(default_factory=list)
    """The user's own, so that `execute` can apply them on another machine."""
    suites: list[str] = field(default_factory=list)
    """The suite files, as they were named."""
    issue_files: list[str] = field(default_factory=list)
    """The files of known issues, as they were named."""


@dataclass(kw_only=True)
class Execution:
    """What `execute` appends for a cell: the fields of its result that launching can change."""

    cell: str
    outcome: Outcome
    status: Status
    failures: tuple[Failure, ...]
    signature: str
    reason: str
    known_issue: str
    fault: str = ""
    grade: Grade | None = None
    executed: bool = True
    executed_on: str
    launched: list[Launched] = field(default_factory=list)
    why_unchecked: str = ""


@dataclass
class Run:
    """A run folder, or just its `results.jsonl`, plain or compressed with xz."""

    path: Path
    header: Header
    executions: dict[str, Execution]
    count: int
    finished: bool
    """Whether a footer closes it."""
    intact_bytes: int
    """The length of the file up to the end of its last whole line."""
    withdrawn: set[int]
    """The lines of errors that were tried again."""
    held: list[Result] | None = None
    """Its results, if they are in memory."""

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def shortfall(self) -> str | None:
        """Why this run is incomplete, if it is."""
        if self.finished and self.count >= self.header.cells:
            return None
        announced = f" of {self.header.cells:,}" if self.header.cells else ""
        return f"it was cut short after {self.count:,}{announced} cells"

    def hold(self) -> None:
        """Keeps the results in memory for many readers, unless the run is too large for that."""
        if self.held is None and self.intact_bytes <= _MOST_BYTES_HELD:
            self.held = list(self.results())

    def results(self) -> Iterator[Result]:
        return self._stored_results() if self.held is None else iter(self.held)

    def _stored_results(self) -> Iterator[Result]:
        for number, record, _ in _records(self.path):
            if record.get("type") == "result" and number not in self.withdrawn:
                result = _typed(Result, migration.readable(record), self.path, number)
                if execution := self.executions.get(result.cell):
                    result = replace(result, **vars(execution))
                yield migration.up_to_date(result)

    def artifact(self, name: str) -> bytes | None:
        """`None` when it is not there, as in a run that was kept without its artifacts."""
        path = Path(name)
        if len(path.parts) != 2 or path.parts[0] != "artifacts":
            return None
        try:
            return (self.folder / path).read_bytes()
        except (OSError, ValueError):
            return None

    def intact_artifact(self, name: str) -> bytes:
        data = self.artifact(name)
        if data is None or artifact_name(data, Path(name).suffix) != name:
            raise UsageError(f"{self.folder / name} is missing or damaged")
        return data


def artifact_name(data: bytes, suffix: str) -> str:
    return f"artifacts/{hashlib.sha256(data).hexdigest()[:24]}{suffix}"


def read(location: Path) -> Run:
    path = _results_file(location)
    header: Header | None = None
    executions: dict[str, Execution] = {}
    lines: dict[object, int] = {}
    withdrawn: set[int] = set()
    suites: dict[str, None] = {}
    finished, intact_bytes = False, 0
    for number, record, end in _records(path):
        kind, cell = record.get("type"), str(record.get("cell"))
        if header is None:
            header = _header(record, path)
        elif problem := _inconsistency(record, lines.get(cell), not 0 < header.cells <= len(lines)):
            raise UsageError(f"{path} is damaged at line {number}: {problem}")
        elif kind == "result":
            lines[cell] = number
            if header.known_issues and record.get("suite"):
                suites[str(record["suite"])] = None
        elif kind == "retry":
            withdrawn.add(lines.pop(cell))
            executions.pop(cell, None)
        elif kind == "execution":
            executions[cell] = _typed(Execution, migration.readable(record), path, number)
        finished, intact_bytes = kind == "footer", end
    if header is None:
        raise UsageError(f"{path} is empty: the run ended before it had written anything")
    header.suites = header.suites or list(suites)  # if only the results name them
    header.issue_files = header.issue_files or migration.issue_files(
        header.known_issues, header.suites
    )
    return Run(path, header, executions, len(lines), finished, intact_bytes, withdrawn)


def _inconsistency(record: dict[str, Any], earlier: int | None, has_room: bool) -> str | None:
    """`earlier` is the line of the same cell's result. Any of these could hide a failure."""
    kind, cell = record.get("type"), record.get("cell")
    if kind == "header":
        return "a second run begins here; `conformance report` merges runs"
    if kind == "result" and earlier:
        return f"{cell} has a result at line {earlier} already"
    if kind == "result" and not has_room:
        return "there are more results than the header announces"
    if kind in ("retry", "execution") and not earlier:
        return f"there is no result of {cell} before it"
    if kind == "result" and (lacking := {"cell", "outcome", "status"} - record.keys()):
        return f"{min(lacking)!r} is missing"
    return None if isinstance(kind, str) else "'type' is missing"


def _results_file(location: Path) -> Path:
    for path in (location, location / RESULTS, location / f"{RESULTS}.xz"):
        if path.is_file():
            return path
    problem = f"it has no {RESULTS}" if location.exists() else "it does not exist"
    raise UsageError(f"{location} is not a run folder: {problem}")


def _header(record: dict[str, Any], path: Path) -> Header:
    if record.get("type") != "header" or not isinstance(record.get("format"), int):
        raise UsageError(f"{path} is damaged, or not a run: it does not start with a header")
    if record["format"] > FORMAT:
        raise UsageError(
            f"{path} has format {record['format']}, and this version reads up to {FORMAT}; "
            "upgrade cuda-link-conformance"
        )
    if "cells" not in record:  # without it, nothing shows that results are missing
        raise UsageError(f"{path} is damaged at line 1: 'cells' is missing")
    header: Header = _typed(Header, record, path, 1)
    return header


def _typed(cls: type[Any], record: dict[str, Any], path: Path, number: int) -> Any:
    try:
        return from_plain(cls, record)
    except UsageError as error:
        raise UsageError(f"{path} is damaged at line {number}: {error}") from None


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any], int]]:
    """Each line's number, record and end. A last line without its newline was cut off."""
    import lzma

    end = 0
    try:
        with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as file:
            for number, line in enumerate(file, 1):
                end += len(line)
                try:
                    record = json.loads(line) if line.strip() else {}
                except ValueError:
                    if not line.endswith(b"\n"):
                        return
                    record = None
                if not isinstance(record, dict):
                    raise UsageError(f"{path} is damaged at line {number}: it is not a record")
                if record:
                    yield number, record, end
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
