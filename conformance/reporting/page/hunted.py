"""The findings of a hunt, with their reduced programs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from conformance.binaries.names import demangle_text
from conformance.model.errors import UsageError
from conformance.model.text import counted
from conformance.reporting.page.causes import Cause
from conformance.reporting.page.looks import Look
from conformance.reporting.page.programs import program_of
from conformance.reporting.rerun import command_line
from conformance.runs import findings
from conformance.runs.findings import Harm, HuntFinding
from conformance.runs.run_folder import Run
from conformance.suites.writer import SUITE

_KNOWN = Look("found", "known fault", "○", "warn")
_NEW = {
    harm: Look("found", harm, "?" if harm == Harm.SUSPECT else "✕", "bad", urgent=True)
    for harm in Harm
}
LOOKS = (*_NEW.values(), _KNOWN)


@dataclass
class Hunted:
    findings: list[HuntFinding]
    by_cell: dict[str, HuntFinding]
    verdict: tuple[int, str] | None
    """`None` while a failure has no finding, as after `execute`: the run's own verdict stands."""

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """`None` unless the run is a hunt."""
        if not run.count or not all(result.drawn_by for result in run.results()):
            return None
        from conformance.hunt import verdict  # with the whole generator, which is slow to import

        surprises = {result.cell: result.is_surprise for result in run.results()}
        found = [one for one in findings.read_all(run.folder) if surprises.keys() & one.cells]
        by_cell = {cell: finding for finding in reversed(found) for cell in finding.cells}
        is_explained = all(cell in by_cell for cell, is_one in surprises.items() if is_one)
        return cls(found, by_cell, verdict.of(run, found)[:2] if is_explained else None)


def cause_of(finding: HuntFinding, run: Run, numbers: Mapping[str, int]) -> Cause:
    """`numbers` has each cell's number in the page, by its id."""
    from conformance.hunt.ranges import in_words
    from conformance.suites import reader

    size = "reduced to" if finding.reduced else "not fully reduced,"
    suite = finding.folder(run.folder) / SUITE
    words = ["--suite", str(suite), "--toolkit", finding.toolkit, "--backend", finding.backend]
    words += ["--producer", finding.producer] * (finding.producer not in ("", finding.toolkit))
    commands = {
        "Write a report that stands alone": ["repro", *words, "--out", f"repro-{finding.name}"]
    }
    if finding.fault:  # its suite knows of no fault, so `run` would call it a surprise
        words = ["faults", "--fault", finding.fault, "--toolkit", finding.toolkit]
        commands["Read the fault's record"] = words
    else:
        words += ["--require", "values"] * finding.harm.takes_a_launch
        commands["Run it again"] = ["run", *words]
    try:
        program, lack = program_of(reader.load(suite).cases[0]), ""
    except (UsageError, IndexError) as error:
        program, lack, commands = [], f"Its program cannot be read: {error}", {}
    return Cause(
        _KNOWN if finding.fault else _NEW[finding.harm],
        finding.reason or finding.seen.partition("\n")[0] or finding.symptom,
        fault=finding.fault,
        name=finding.name,
        cells=[numbers[cell] for cell in finding.cells if cell in numbers],
        hunted={
            "seen": demangle_text(finding.seen),
            "shown": "; ".join(finding.shown_by),
            "resembles": ", ".join(finding.resembles),
            "where": f"{finding.toolkit}, through {finding.backend}",
            "arch": finding.arch,
            "evidence": finding.evidence,
            "stage": "" if finding.stage == "undecided" else finding.stage,
            "crossings": finding.crossings,
            "traits": ", ".join(finding.traits),
            "releases": in_words(finding.releases),
            "size": f"{size} {counted(finding.lines, 'line')}",
            "commands": {title: command_line(own) for title, own in commands.items()},
            "program": program,
            "lack": lack,
        },
    )
