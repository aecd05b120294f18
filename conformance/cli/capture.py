"""`conformance capture`: record a real program's links as a suite file."""

import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from conformance.cli.flags import AsJson
from conformance.cli.output import emit, progress, say
from conformance.model.text import counted

if TYPE_CHECKING:
    from conformance.capture.cases import Captured

_MOST_NAMED = 5
_WORTH_A_NOTICE = 10


def capture(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", show_default=False)],
    out: Annotated[Path, Option(metavar="DIR", help="For suite.toml and its files.")],
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an earlier capture in --out.")
    ] = False,
    all_headers: Annotated[
        bool,
        Option("--all-headers", help="Also copy your headers that this compiler did not read."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a program, and record its links and compilations as a suite. Exits as it does."""
    from conformance.capture import caches, folder, journal, program, silence
    from conformance.capture.cases import Capture
    from conformance.capture.store import Store

    folder.require_writable(out, overwrite)
    recorder = program.build_recorder()
    out.mkdir(parents=True, exist_ok=True)  # now, so that a bad --out costs no run
    with tempfile.TemporaryDirectory(prefix="conformance-", ignore_cleanup_errors=True) as spool:
        place = Path(spool).absolute()
        for variable in (moved := caches.set_aside(place)):
            say(f"capture: {variable} names an empty folder, so that all is compiled", err=True)
        status = program.run(command, moved, recorder, place, stdout_to_stderr=as_json)
        recorded = journal.read(Path(spool))
        folder.clear(out)
        total = len(recorded.links) + len(recorded.compilations)
        if total >= _WORTH_A_NOTICE:
            say(f"capture: storing {total:,} links and compilations", err=True)
        with progress("capture", total) as advance:
            captured = Capture(recorded, status != 0, Store(out, all_headers), advance)
        folder.write(out, captured)

    cases, suite = list(captured.cases.values()), out / folder.SUITE
    why_none = None if any(c.is_link for c in cases) else silence.explain(recorded, command[0])
    lines = [f"not recorded, {counted(n, 'time')}: {loss}" for loss, n in captured.losses.items()]
    lines += [f"saw no link: {why_none}"] if why_none else []
    for line in [*lines, *(_summary(cases, suite) if cases else ())]:
        say(f"capture: {line}", err=True)
    if as_json:
        for case in cases:
            emit(_record(case))
        written = str(suite) if cases else None
        emit({"type": "capture", "suite": written, "status": status, "reason": why_none})
    raise typer.Exit(program.die_or_exit_like(status))


def _record(case: "Captured") -> dict[str, object]:
    return {
        "type": "link" if case.is_link else "compilation",
        "case": case.tables[0]["id"],
        "result": case.ending,
        "tool": case.tool,
        "toolkit": case.version or case.tool,
        "times": case.times,
        "compilers": sorted(case.compilers),
        "prebuilt": case.prebuilt,
    }


def _summary(cases: "list[Captured]", suite: Path) -> Iterator[str]:
    links = [case for case in cases if case.is_link]
    others = [case for case in cases if not case.is_link]
    for group, noun in ((links, "link"), (others, "other compilation" if links else "compilation")):
        if group:
            made = counted(sum(case.times for case in group), noun)
            written = counted(sum(len(case.tables) for case in group), "case")
            endings = Counter(case.ending for case in group).items()
            yield f"{made} as {written} ({', '.join(f'{n} {e}' for e, n in endings)}) in {suite}"
    if links:
        yield _what_moves(links)
    if any(case.tool == "driver" for case in links):
        yield "the driver's links need a GPU to replay; without one, nvJitLink takes their inputs"
    failed = [case.tables[0] for case in cases if case.ending not in ("linked", "compiled")]
    for table in failed[:_MOST_NAMED]:
        yield f"{table['id']}: {table['source']}. {table.get('rule') or ''}".strip()
    purpose = " for the cause and its cure," if failed else ""
    yield f"replay{purpose} with: {shlex.join(_replay(cases, suite))}"


def _what_moves(links: "list[Captured]") -> str:
    total = sum(len(case.tables[0]["inputs"]) for case in links)
    prebuilt = [name for case in links for name in case.prebuilt]
    moving = f"an upgrade makes {total - len(prebuilt):,} of {counted(total, 'input')} anew"
    distinct = list(dict.fromkeys(prebuilt))
    listed = ", ".join(distinct[:_MOST_NAMED]) + (" and more" if distinct[_MOST_NAMED:] else "")
    return f"{moving}; no compiler is tested for {listed}" if prebuilt else moving


def _replay(cases: "list[Captured]", suite: Path) -> list[str]:
    def minors(versions: Iterable[str]) -> list[str]:
        return sorted({found[0] for one in versions if (found := re.match(r"\d+\.\d+", one))})

    linkers = list(dict.fromkeys(case.version for case in cases if case.tool == "nvjitlink"))
    compilers = minors(version for case in cases for version in case.compilers)
    words = ["conformance", "run", "--suite", str(suite)]
    words += [word for version in linkers or compilers for word in ("--toolkit", version)]
    if linkers and compilers != minors(linkers):
        words += [word for version in compilers for word in ("--producer", version)]
    return words
