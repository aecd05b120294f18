"""The findings of a hunt, as its run folder holds them: `findings/NAME/finding.json`."""

import hashlib
import itertools
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.model.plain import from_plain, to_plain
from conformance.runs.whole_file import write_whole

FORMAT = 1
FINDINGS = "findings"
RECORD = "finding.json"
_SOURCE = re.compile(r"module\d\.(cu|ptx|ll)")


class Harm(StrEnum):
    """What a finding does, gravest first."""

    WRONG_VALUE = "wrong value"
    FAILED_LAUNCH = "failed launch"
    BROKEN_RULE = "broken rule"
    CRASH = "crash"
    HANG = "hang"
    REFUSAL = "refusal"
    SUSPECT = "suspect"
    """Links that must agree do not, and no launch has said which is right."""

    @property
    def takes_a_launch(self) -> bool:
        """Such harm says nothing of its cause, as a crash's address or a refusal's words do."""
        return self in (Harm.WRONG_VALUE, Harm.FAILED_LAUNCH)


@dataclass(kw_only=True)
class Finding:
    """One cause, with the smallest program that showed it in `suite.toml` beside this."""

    format: int = FORMAT
    name: str
    harm: Harm
    symptom: str = ""
    """What the cells of one cause have in common, such as a message without its names."""
    seen: str = ""
    """The failure of the program in `suite.toml`, in full."""
    stage: str = "undecided"
    """`compiler`, `LTO`, `assembler` or `linker`."""
    crossings: dict[str, bool] = field(default_factory=dict)
    """The other routes that were tried to find the stage, and whether each failed too."""
    traits: list[str] = field(default_factory=list)
    """What the program and its route are made of."""
    route: list[str] = field(default_factory=list)
    """Those of the route alone."""
    fault: str = ""
    """The name of the known fault that this is taken for."""
    reason: str = ""
    """What that fault does."""
    reduced: bool = False
    """Whether reducing went on until nothing more could go."""
    lines: int = 0
    backend: str = ""
    toolkit: str = ""
    producer: str = ""
    releases: dict[str, bool | None] = field(default_factory=dict)
    """Whether it shows on each linker that was tried. `None` if that could not be told."""
    cells: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was written beside it. No other file is ever removed."""

    def folder(self, run_folder: Path) -> Path:
        return run_folder / FINDINGS / self.name

    def sources(self, run_folder: Path) -> list[Path]:
        return sorted(p for p in self.folder(run_folder).glob("*") if _SOURCE.fullmatch(p.name))


def read_all(run_folder: Path) -> list[Finding]:
    """New ones first, then the gravest, then the most common. None, unless this is a hunt."""
    records = sorted((run_folder / FINDINGS).glob(f"*/{RECORD}"))
    # One in a folder of another name is a user's copy.
    found = [one for path in records if (one := _read(path)).name == path.parent.name]
    return sorted(found, key=lambda f: (bool(f.fault), list(Harm).index(f.harm), -len(f.cells)))


def _read(path: Path) -> Finding:
    try:
        record = json.loads(path.read_bytes())
        if not isinstance(stated := record["format"], int) or stated <= FORMAT:
            return from_plain(Finding, record if "files" in record else _with_files(record, path))
    except (ValueError, LookupError, TypeError, UsageError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
    raise UsageError(
        f"{path} has format {stated}, and this version reads up to {FORMAT}; "
        "upgrade cuda-link-conformance"
    )


def write(finding: Finding, run_folder: Path) -> None:
    write_whole(
        finding.folder(run_folder) / RECORD, [json.dumps(to_plain(finding), indent=2), "\n"]
    )


def _with_files(record: dict[str, object], path: Path) -> dict[str, object]:
    """The first records did not list their files, but were written after them."""
    files = {
        one.name: _digest(one.read_bytes())
        for one in path.parent.iterdir()
        if (_SOURCE.fullmatch(one.name) or one.name == "suite.toml")
        and one.stat().st_mtime <= path.stat().st_mtime
    }
    return record | {"files": files}


def write_program(finding: Finding, run_folder: Path, files: Mapping[str, bytes]) -> None:
    """In place of its earlier one. A user's file makes way, as `module0.kept1.cu`."""
    folder = finding.folder(run_folder)
    _remove_files(finding, folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*"):
        if path.name in files or _SOURCE.fullmatch(path.name):
            places = (path.with_stem(f"{path.stem}.kept{n}") for n in itertools.count(1))
            path.rename(next(place for place in places if not place.exists()))
    for name, data in files.items():
        write_whole(folder / name, [data])
    finding.files = {name: _digest(data) for name, data in files.items()}


def remove_all(run_folder: Path) -> None:
    """What a hunt wrote and nobody has changed, and the folders that this leaves empty."""
    for finding in read_all(run_folder):
        folder = finding.folder(run_folder)
        _remove_files(finding, folder)
        (folder / RECORD).unlink()
        with suppress(OSError):
            folder.rmdir()


def _remove_files(finding: Finding, folder: Path) -> None:
    for path in folder.glob("*"):
        listed = path.name in finding.files and path.is_file()
        if listed and _digest(path.read_bytes()) == finding.files[path.name]:
            path.unlink()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
