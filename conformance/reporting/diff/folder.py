"""The folder that a comparison's reports go to."""

import json
from pathlib import Path

from conformance.compare.comparison import Comparison
from conformance.reporting import summary
from conformance.reporting.diff import junit, patch
from conformance.reporting.diff.records import records
from conformance.reporting.page import comparison_page
from conformance.runs import own_files
from conformance.runs.out_folder import require_replaceable
from conformance.runs.run_folder import RESULTS, WITNESSES
from conformance.runs.run_writer import remove_witnesses
from conformance.runs.whole_file import explaining_disk_errors, write_whole

COMPARISON = "comparison.jsonl"
PTX_DIFF = "ptx.diff"
SIDES = ("old", "new")
"""The run folders that `upgrade` leaves beside its reports."""


def require_writable(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it is a comparison and `overwrite` allows it."""
    compared = (folder / COMPARISON).exists() or _holds_an_unfinished_upgrade(folder)
    require_replaceable(folder, "comparison" if compared else None, overwrite)


def _holds_an_unfinished_upgrade(folder: Path) -> bool:
    """Whether it holds an upgrade's two runs and no more. Users name runs `old` and `new` too."""
    has_begun = (folder / SIDES[0] / RESULTS).exists() or own_files.has_list(folder / WITNESSES)
    return has_begun and all(entry.name in (*SIDES, WITNESSES) for entry in folder.iterdir())


def remove_reports(folder: Path) -> None:
    """Removes an earlier verdict, which must not stand if this upgrade is cut short."""
    with explaining_disk_errors(folder):
        own_files.remove_reports(folder)
        remove_witnesses(folder)
        for name in (PTX_DIFF, COMPARISON):
            (folder / name).unlink(missing_ok=True)


def write_reports(comparison: Comparison, folder: Path) -> None:
    with explaining_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        own_files.remove_reports(folder)
    write_whole(folder / COMPARISON, (json.dumps(record) + "\n" for record in records(comparison)))
    write_whole(folder / "summary.md", [summary.of_comparison(comparison)])
    write_whole(folder / "junit.xml", junit.render(comparison))
    write_whole(folder / PTX_DIFF, patch.render(comparison))
    write_whole(folder / "report.html", comparison_page.render(comparison, folder))
