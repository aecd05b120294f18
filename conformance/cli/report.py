"""`conformance report`: merge runs, and write their reports again."""

from pathlib import Path
from typing import Annotated

import typer

from conformance.cli.flags import AsJson, Overwrite


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the merged run. [default: a new one in reports/]"),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a run's reports again, or merge several runs, such as shards, into a new one."""
    from conformance.cli.closing import close
    from conformance.runs import merge, run_folder
    from conformance.runs.own_files import foreign_reports
    from conformance.runs.run_writer import new_folder_name

    runs = [run_folder.read(folder) for folder in folders]
    # A results file under another name lies among files that are not the run's.
    in_place = len(runs) == 1 and out is None and runs[0].path.name.startswith(run_folder.RESULTS)
    in_place = in_place and not foreign_reports(runs[0].folder)
    run = runs[0] if in_place else merge.merge(runs, out or new_folder_name("merged"), overwrite)
    raise typer.Exit(close(run, as_json))
