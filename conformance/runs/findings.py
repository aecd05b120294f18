"""The findings of a hunt, as its run folder holds them: `findings/NAME/finding.json`."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.model.plain import from_plain, to_plain
from conformance.runs import own_files
from conformance.runs.whole_file import write_whole

FORMAT = 1
FINDINGS = "findings"
RECORD = "finding.json"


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
        """Whether only a launch shows it. Such harm gives no clue to its cause, as a crash does."""
        return self in (Harm.WRONG_VALUE, Harm.FAILED_LAUNCH)


@dataclass(kw_only=True)
class HuntFinding:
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
    """The traits of the route alone."""
    fault: str = ""
    """The name of the known fault that this is taken for."""
    reason: str = ""
    """What that fault does."""
    shown_by: list[str] = field(default_factory=list)
    """What was tried to confirm that it is that fault."""
    resembles: list[str] = field(default_factory=list)
    """Known faults with the same looks, that it could not be shown to be."""
    reduced: bool = False
    """Whether reducing went on until nothing more could go."""
    lines: int = 0
    backend: str = ""
    toolkit: str = ""
    producer: str = ""
    arch: str = "sm_90"
    evidence: str = ""
    """How its values were seen, if that took a launch: `launched` on a GPU, or `emulated`."""
    releases: dict[str, bool | None] = field(default_factory=dict)
    """Whether it shows on each linker that was tried. `None` if that could not be told."""
    cells: list[str] = field(default_factory=list)

    def folder(self, run_folder: Path) -> Path:
        return run_folder / FINDINGS / self.name


def read_all(run_folder: Path) -> list[HuntFinding]:
    """New ones first, then the gravest, then the most common. None, unless this is a hunt."""
    records = sorted((run_folder / FINDINGS).glob(f"*/{RECORD}"))
    # One in a folder of another name is a user's copy.
    found = [one for path in records if (one := _read(path)).name == path.parent.name]
    return sorted(found, key=lambda f: (bool(f.fault), list(Harm).index(f.harm), -len(f.cells)))


def _read(path: Path) -> HuntFinding:
    try:
        record = json.loads(path.read_bytes())
        if not isinstance(stated := record["format"], int) or stated <= FORMAT:
            return from_plain(HuntFinding, record)
    except (ValueError, LookupError, TypeError, UsageError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
    raise UsageError(
        f"{path} has format {stated}, and this version reads up to {FORMAT}; "
        "upgrade cuda-link-conformance"
    )


def write(finding: HuntFinding, run_folder: Path) -> None:
    write_whole(
        finding.folder(run_folder) / RECORD, [json.dumps(to_plain(finding), indent=2), "\n"]
    )


def write_program(finding: HuntFinding, run_folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a finding's program in place of its earlier one."""
    if (folder := finding.folder(run_folder)).is_dir():
        own_files.remove_listed(folder)
    own_files.write_listed(folder, files)


def remove_all(run_folder: Path) -> None:
    """What a hunt wrote and nobody has changed, and the folders that this leaves empty."""
    for finding in read_all(run_folder):
        own_files.remove_listed(folder := finding.folder(run_folder))
        own_files.remove_named(folder, re.compile(re.escape(RECORD)))
