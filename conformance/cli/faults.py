"""`conformance faults`: the known faults of a release, or of all."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Option

from conformance.cli.flags import AsJson, Overwrite, TargetFlags
from conformance.cli.output import emit, say


def faults(
    toolkit: Annotated[
        list[str] | None,
        Option(metavar="T", help="12.6, 12.4..13.2, installed, or a path. [default: all-patches]"),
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
    chosen = toolkits.resolve(TargetFlags(toolkit).choice().toolkits or ["all-patches"])
    releases = sorted({one.version for one in chosen}, key=numbers)
    known = listed()
    for fault in faults_page.as_in(releases, known):
        having = [release for release in releases if faults_page.has(release, fault)]
        if as_json:
            told = {name: value for name, value in vars(fault).items() if name != "issues"}
            emit({"type": "fault", **told, "releases": having})
        else:
            where = f", {spans(having, releases)}" if len(releases) > 1 else ""
            say(f"{fault.grade or 'not graded'}: {fault.name}{where}")
            told_whole = textwrap.fill(f"{fault.reason} {fault.cure}", 96, break_on_hyphens=False)
            say(textwrap.indent(told_whole, "    "))
    if out:
        lone_page.write(out, faults_page.render(known, releases))
    verdict = faults_page.verdict(known, releases)
    if as_json:
        emit({"type": "summary", "verdict": verdict, "releases": releases})
    else:
        say(f"\n{verdict}" + (f"\nReport: {out / lone_page.NAME}" if out else ""))
