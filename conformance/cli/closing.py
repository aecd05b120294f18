"""The end of every command that leaves a run folder: reports, a short table, an exit status."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from conformance.binaries.names import demangle_text
from conformance.cli.output import STATUS_COLOURS, emit, say, table
from conformance.model.text import counted, one_line
from conformance.reporting.reports import write_reports
from conformance.runs.requirements import USUAL, Requirements
from conformance.runs.run_folder import Run
from conformance.runs.tally import COLUMNS, Tally

if TYPE_CHECKING:
    from conformance.engine.matrix import Cell

_MOST_GROUPS = 10
_MOST_GAPS = 3


def close(run: Run, as_json: bool, requirements: Requirements = USUAL) -> int:
    tally = write_reports(run, requirements)
    status, sentence = tally.verdict(run.shortfall)
    if run.header.shard:
        index, count = run.header.shard
        sentence += f" This is shard {index}/{count} alone; `conformance report` merges shards."
    if as_json:
        counts = {column.replace(" ", "_"): tally.total[column] for column in COLUMNS}
        about = {"folder": str(run.folder), "reach": tally.reach.plain()}
        emit({"type": "summary", "verdict": sentence, **about, **counts})
        if status == 2:
            say(f"error: {sentence}", err=True)
        return status
    _show(tally)
    say("\n" + "\n".join(one_line(line, 400) for line in tally.reach.lines(_MOST_GAPS)))
    say(f"\n{sentence}", STATUS_COLOURS[status])
    say(f"Report: {run.folder / 'report.html'}")
    return status


def keep_witnesses(run: Run, cells: "Sequence[Cell]") -> None:
    """Write a folder for each kernel that the screen failed, and say where."""
    by_id = {cell.id: cell for cell in cells}
    failed = (
        one
        for one in (run.results() if run.header.screens else ())
        if one.screened and one.failures
    )
    for result in failed:
        from conformance.reporting import witnesses

        cell = by_id[result.cell]
        for folder in witnesses.write_for_result(run.folder, result, cell, run.intact_artifact):
            say(f"Witness: {folder}", err=True)


def _show(tally: Tally) -> None:
    rows = [
        [*labels, *(counts[name] for name in COLUMNS)] for labels, counts in tally.sorted_rows()
    ]
    table([["backend", "toolkit", *COLUMNS], *rows], left=2)
    remarks = [f"{name}: unsupported: {why}" for name, why in tally.idle_backends().items()]
    if remarks := remarks + tally.notes:
        say("\n" + "\n".join(one_line(remark, 400) for remark in remarks))
    for group in list(tally.groups.values())[:_MOST_GROUPS]:
        example = group.example
        others = f" and {counted(group.cells - 1, 'more cell')}" if group.cells > 1 else ""
        rate = f" ({example.rate})" if example.rate else ""
        say(f"\n{one_line(group.heading)}", "red")
        say(f"  {one_line(example.cell)}{rate}{others}")
        if example.reason and example.reason not in group.heading:
            say(f"  {one_line(demangle_text(example.reason), 400)}")
        for hint in filter(
            None, [example.compile_hint, *(step.hint for step in example.steps[-1:])]
        ):
            say(f"  hint: {one_line(hint, 400)}")
    if len(tally.groups) > _MOST_GROUPS:
        say(f"\nThe report has {counted(len(tally.groups) - _MOST_GROUPS, 'more group')}.")
