"""Merge shards, or a CPU run and a GPU run, into one run folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.model.launch import Evidence
from conformance.model.result import DRIVER, FORMAT, Outcome, Result
from conformance.runs import run_folder
from conformance.runs.run_folder import Header, Run
from conformance.runs.run_writer import RunWriter, record_of


def merge(runs: Sequence[Run], out: Path, overwrite: bool = False) -> Run:
    """Merges the runs. Of a shared cell it keeps the result that says most, and bad news wins."""
    if any(out.exists() and out.samefile(run.folder) for run in runs):
        raise UsageError(f"--out {out} is one of the runs to merge; choose another folder")
    _require_whole(runs)
    best: dict[str, tuple[tuple[bool, ...], int]] = {}
    with_driver: set[str] = set()
    driverless: dict[str, str] = {}
    for index, run in enumerate(runs):
        for result in run.results():
            best[result.cell] = max(best.get(result.cell, ((), 0)), (_weight(result), index))
            if result.toolkit == DRIVER and "driver" in result.versions:
                with_driver.add(f"{result.backend} {result.case}")
            elif result.toolkit == DRIVER:
                driverless[result.cell] = f"{result.backend} {result.case}"
    # A host without a driver cannot know which producer the driver's host would choose.
    for cell, key in driverless.items():
        if key in with_driver and not any(best[cell][0]):
            del best[cell]

    with RunWriter.start(out, _merged_header(runs, len(best)), overwrite) as writer:
        for index, run in enumerate(runs):
            for result in run.results():
                if result.cell in best and best[result.cell][1] == index:
                    del best[result.cell]
                    names = result.artifact_names()
                    artifacts = {name: data for name in names if (data := run.artifact(name))}
                    writer.append(record_of("result", result), artifacts)
        writer.finish()
    return run_folder.read(out)


def _weight(result: Result) -> tuple[bool, ...]:
    judged = result.outcome.is_verdict
    return (
        result.is_surprise,
        result.outcome == Outcome.ERROR,
        result.executed,
        judged,
        result.evidence == Evidence.RECORDED,
        bool(result.launched),
    )


def _require_whole(runs: Sequence[Run]) -> None:
    present: dict[tuple[str, int], set[int]] = {}
    for run in runs:
        if run.shortfall:
            raise UsageError(
                f"{run.folder} is incomplete: {run.shortfall}; finish it with --resume"
            )
        if run.header.shard:
            index, count = run.header.shard
            present.setdefault((run.header.plan, count), set()).add(index)
    for (_, count), indexes in present.items():
        if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in indexes]:
            mixed = "; the shards come from different commands" if len(present) > 1 else ""
            raise UsageError(f"missing shard {', '.join(missing)}{mixed}")


def _merged_header(runs: Sequence[Run], cells: int) -> Header:
    headers = [run.header for run in runs]
    issues = [issue for header in headers for issue in header.known_issues]
    return replace(
        headers[0],
        format=FORMAT,
        gpu="; ".join(dict.fromkeys(h.gpu for h in headers if h.gpu)) or None,
        driver="; ".join(dict.fromkeys(h.driver for h in headers if h.driver)) or None,
        libraries=list(dict.fromkeys(library for h in headers for library in h.libraries)),
        cells=cells,
        plan=headers[0].plan if len({header.plan for header in headers}) == 1 else "",
        rules=headers[0].rules if len({header.rules for header in headers}) == 1 else "",
        shard=None,
        known_issues=[issue for at, issue in enumerate(issues) if issue not in issues[:at]],
        suites=list(dict.fromkeys(name for header in headers for name in header.suites)),
        issue_files=list(dict.fromkeys(name for one in headers for name in one.issue_files)),
    )
