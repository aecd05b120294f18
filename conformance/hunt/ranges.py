"""Try a finding's program on other releases."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from conformance.engine import prefetch, processes, runner, targets
from conformance.engine.matrix import Cell
from conformance.hunt.symptoms import HuntSymptom, is_sound, symptom_of
from conformance.model.versions import numbers, spans
from conformance.runs import findings
from conformance.runs.findings import Harm, HuntFinding
from conformance.suites import reader
from conformance.suites.writer import SUITE


def measure(out: Path, choice: targets.Choice, workers: int) -> None:
    """Try each finding that is not a known fault on the toolkits of `choice`."""
    new = {one.name: one for one in findings.read_all(out) if not one.fault}
    cells = {
        (name, target.linker_version): Cell(case, target)
        for name, finding in new.items()
        for case in reader.load(finding.folder(out) / SUITE).cases
        for target in targets.expand(replace(choice, backends=[finding.backend]))
        if finding.releases.get(target.linker_version) is None
    }
    prefetch.fetch_for(cells.values())
    by_release = sorted(cells, key=lambda key: key[1])  # so that few libraries are loaded at once
    tasks = (partial(_try, new[name], cells[name, release]) for name, release in by_release)
    for name, release, shows in processes.as_they_end(tasks, workers):
        new[name].releases[release] = shows
        findings.write(new[name], out)


def _try(finding: HuntFinding, cell: Cell) -> tuple[str, str, bool | None]:
    result = runner.run(cell).result
    symptom = symptom_of(result)
    # A suspect's suite states the agreement as a rule.
    harm = Harm.BROKEN_RULE if finding.harm == Harm.SUSPECT else finding.harm
    # Addresses and words change with the release.
    is_same = symptom and HuntSymptom(harm).is_like(HuntSymptom(symptom.harm))
    shows = True if is_same else False if is_sound(result, harm) else None
    return finding.name, result.toolkit, shows


def in_words(releases: dict[str, bool | None]) -> str:
    """Say where a finding shows, as in `not on 12.0.140-12.4.127; on 12.5.82-13.3.33`."""
    words = {True: "on", False: "not on", None: "not known on"}
    tried = sorted(releases, key=numbers)
    runs = groupby(tried, releases.__getitem__)
    return "; ".join(f"{words[shows]} {spans(list(run), tried)}" for shows, run in runs)
