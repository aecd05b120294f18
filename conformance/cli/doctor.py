"""`conformance doctor`: whether an environment can compile and link, and what mends it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from conformance.cli.flags import AsJson, TargetFlags
from conformance.cli.output import STATUS_COLOURS, emit, say, table
from conformance.model.errors import UsageError

if TYPE_CHECKING:
    from conformance.diagnosis.doctor.report import Diagnosis


def doctor(
    targets: TargetFlags,
    python: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="An interpreter, virtual environment or conda prefix. [default: the active one]",
        ),
    ] = None,
    suite: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also run your cases with its libraries. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Diagnose an environment's CUDA libraries. Exits 1 when it is broken.

    With --toolkit, --backend, --producer or --with, try one small link on each backend instead.
    """
    from conformance.cases import selection
    from conformance.cli import doctor_report
    from conformance.diagnosis.doctor import environment
    from conformance.diagnosis.doctor.report import diagnose

    if targets.toolkit or targets.backend or targets.producer or targets.pins:
        if python is not None or suite:
            raise UsageError(
                f"{'--suite' if suite else '--python'} tries the environment's own libraries, "
                "so it does not go with "
                "--toolkit, --backend, --producer or --with"
            )
        _describe_host(as_json)
        raise typer.Exit(_try_backends(targets, as_json))

    choice = targets.choice()
    own = selection.gather(suite) if suite else None
    diagnosis = diagnose(environment.find(python), [*choice.archs], choice.conditions, own)
    _describe_host(as_json)
    if as_json:
        for record in doctor_report.records(diagnosis):
            emit(record)
    else:
        doctor_report.show(diagnosis)
    status, verdict = _verdict(diagnosis)
    if not (python or environment.active() or diagnosis.trials or diagnosis.problems):
        verdict = "No environment is active and no nvJitLink is found, so a fetched one was tried."
        status = _try_backends(targets, as_json)
    if as_json:
        cures = [*dict.fromkeys(finding.cure for finding in diagnosis.problems if finding.cure)]
        broken = bool(diagnosis.problems)
        emit({"type": "summary", "verdict": verdict, "broken": broken, "cures": cures})
    else:
        say(f"\n{verdict}", STATUS_COLOURS[status])
    raise typer.Exit(status)


def _verdict(diagnosis: "Diagnosis") -> tuple[int, str]:
    if count := len(diagnosis.problems):
        return 1, f"Broken: {count} problem{'s' if count > 1 else ''}."
    linked = sum(trial.outcome == "pass" for trial in diagnosis.trials)
    if not diagnosis.trials and not any(copy.manager for copy in diagnosis.copies):
        return 2, "Cannot tell: it has no CUDA libraries. `doctor --toolkit T` tries a fetched one."
    if not linked:
        return 2, "Cannot tell: no link could be tried."
    return 0, f"No problem found: {linked} of {len(diagnosis.trials)} trial links were made."


def _describe_host(as_json: bool) -> None:
    from conformance import __version__, toolkits
    from conformance.engine.campaign import header_for

    header = header_for([], [])
    host: dict[str, Any] = {"version": __version__, **header.host}
    host |= {"gpu": header.gpu, "driver": header.driver, "cache": str(toolkits.cache_dir())}
    if as_json:
        emit({"type": "host", **host})
    else:
        for name, value in host.items():
            say(f"{name:9} {value or 'none'}")


def _try_backends(targets: TargetFlags, as_json: bool) -> int:
    from conformance.backends import registry
    from conformance.cases.basics import SMOKE_TEST
    from conformance.diagnosis.doctor.trials import trial
    from conformance.engine import matrix, prefetch
    from conformance.engine.targets import expand
    from conformance.model.result import Outcome

    cells = matrix.expand([SMOKE_TEST], expand(targets.choice(registry.names())))
    prefetch.fetch_for(cells)
    trials = list(map(trial, cells))
    rows = [
        {
            "backend": cell.target.backend,
            "toolkit": cell.target.linker_version,
            "wrappers": _wrappers(cell.target.versions),
            "state": ": ".join(filter(None, [one.state, one.message])),
        }
        for cell, one in zip(cells, trials, strict=True)
    ]
    if as_json:
        for row in rows:
            emit({"type": "backend", **row})
    else:
        say()
        table([list(rows[0]), *(list(row.values()) for row in rows)], left=4)
    outcomes = {one.outcome for one in trials} - {Outcome.UNSUPPORTED}
    return 2 if not outcomes or Outcome.ERROR in outcomes else int(outcomes != {Outcome.PASS})


def _wrappers(versions: Mapping[str, str]) -> str:
    toolkit_parts = ("nvjitlink", "driver", "producer")
    return ", ".join(f"{k} {v}" for k, v in versions.items() if k not in toolkit_parts)
