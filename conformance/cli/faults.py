"""`conformance faults`: the known faults of a release, or of all."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from conformance.cli.flags import AsJson, Overwrite, TargetFlags
from conformance.cli.output import emit, say
from conformance.model.errors import UsageError, unknown

if TYPE_CHECKING:
    from conformance.cases.faults import Fault


def faults(
    toolkit: Annotated[
        list[str] | None,
        Option(metavar="T", help="12.6, 12.4..13.2, installed, or a path. [default: all-patches]"),
    ] = None,
    fault: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this fault. Repeatable.")
    ] = None,
    reports: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write a bug report for each defect. [toolkit: latest]"),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write a page here.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """List the known faults of toolkit releases, gravest first."""
    from conformance import toolkits
    from conformance.cases.faults import listed
    from conformance.model.versions import numbers, spans
    from conformance.reporting.page import faults_page, lone_page

    if out:
        lone_page.require_writable(out, faults_page.TITLE, overwrite)
    usual = "latest" if reports else "all-patches"
    chosen = toolkits.resolve(TargetFlags(toolkit).choice().toolkits or [usual])
    releases = sorted({one.version for one in chosen}, key=numbers)
    known = listed()
    for name in set(fault or ()) - {one.name for one in known}:
        raise unknown("fault", name, [one.name for one in known])
    known = [one for one in known if not fault or one.name in fault]
    if reports:
        if len(chosen) > 1 or out:
            raise UsageError("--reports takes one --toolkit, and no --out")
        present = faults_page.as_in(releases, known)
        wanted = [one for one in present if fault or (one.grade and one.grade.is_defect)]
        raise Exit(_write_reports(wanted, chosen[0].name, reports, as_json))
    for one in faults_page.as_in(releases, known):
        having = [release for release in releases if faults_page.has(release, one)]
        if as_json:
            told = {name: value for name, value in vars(one).items() if name != "issues"}
            emit({"type": "fault", **told, "releases": having, "archs": one.archs})
        else:
            where = f", {spans(having, releases)}" if len(releases) > 1 else ""
            where += f" ({one.archs})" if one.archs else ""
            say(f"{one.grade or 'not graded'}: {one.name}{where}")
            told_whole = textwrap.fill(f"{one.reason} {one.cure}", 96, break_on_hyphens=False)
            say(textwrap.indent(told_whole, "    "))
    if out:
        lone_page.write(out, faults_page.render(known, releases))
    verdict = faults_page.verdict(known, releases)
    if as_json:
        emit({"type": "summary", "verdict": verdict, "releases": releases})
    else:
        say(f"\n{verdict}" + (f"\nReport: {out / lone_page.NAME}" if out else ""))


def _write_reports(wanted: "list[Fault]", toolkit: str, folder: Path, as_json: bool) -> int:
    """The exit status is 1 if none could be written."""
    from conformance.cli import fault_reports

    written = 0
    for one, path in fault_reports.write(wanted, toolkit, folder):
        written += path is not None
        if as_json:
            emit({"type": "report", "name": one.name, "path": path and str(path)})
        else:
            say(str(path or f"{one.name}: no report, as no case shows it on this host"))
    verdict = f"Wrote {written} of {len(wanted)} reports for {toolkit}."
    if as_json:
        emit({"type": "summary", "verdict": verdict})
    else:
        say(verdict)
    return int(not written)
