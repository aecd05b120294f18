"""Read a user's suite file into the same cases as the built-in ones."""

from dataclasses import dataclass, field
from pathlib import Path

from conformance.cases import files, known_issues
from conformance.checks import Defines
from conformance.model.arch import parse_arch
from conformance.model.case import Case, Step
from conformance.model.known import KnownIssue
from conformance.model.options import Options


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    known_issues: list[KnownIssue] = field(default_factory=list)


def load(path: Path) -> Suite:
    document = known_issues.read_toml(path)
    cases = []
    for table in document.get("case", []):
        options = Options.parse(table.get("options", {}))
        kind = files.default_compile_kind(options.lto)
        expect = table.get("expect", {})
        step = Step(
            inputs=tuple(files.from_path(path.parent / name, kind) for name in table["inputs"]),
            options=options,
            result=expect.get("result", "linked"),
            checks=(Defines(*expect["defines"]),) if "defines" in expect else (),
        )
        cases.append(
            Case(
                id=table["id"],
                steps=(step,),
                arch=parse_arch(table["arch"]) if "arch" in table else None,
                record_ptx=document.get("record_ptx", True),
                suite=str(path),
            )
        )
    return Suite(cases, known_issues.parse(document.get("issue", []), path))
