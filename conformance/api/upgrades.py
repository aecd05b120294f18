"""`conformance.upgrade` and its types."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from conformance.api.linking import ONE_AT_A_TIME, Input, listed, require_types
from conformance.api.upgrading import Upgrading
from conformance.binaries import detect
from conformance.cases import selection
from conformance.compare.given_files import GivenFiles, with_own
from conformance.compare.limits import TIME, parse_limits
from conformance.engine.targets import Choice
from conformance.model.conditions import Conditions
from conformance.model.errors import UsageError
from conformance.model.options import Options
from conformance.reporting.diff import folder
from conformance.reporting.diff.records import records
from conformance.runs.requirements import Requirements

_Path = str | os.PathLike[str]
_Code = _Path | bytes | Input
_IMPORTS_NUMBA = re.compile(rb"^(from|import) numba\b", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    """The verdict on an upgrade. It is true only if the upgrade is safe."""

    status: int
    """The command's exit status: 0 safe, 1 not safe, 2 cannot tell."""
    verdict: str
    kernels: list[dict[str, Any]]
    """`kernels` and `findings` hold the records that `upgrade --json` prints."""
    findings: list[dict[str, Any]]
    notes: list[str]
    """The gaps in what was checked come first."""
    folder: Path | None

    @property
    def safe(self) -> bool:
        return self.status == 0

    def __bool__(self) -> bool:
        return self.safe


def upgrade(
    old: str,
    new: str,
    inputs: _Code | Iterable[_Code] | None = None,
    options: Options | Mapping[str, Any] | None = None,
    *,
    suite: _Path | Sequence[_Path] = (),
    arch: str | Sequence[str] = (),
    toolkit: str | None = None,
    producer: str | None = None,
    backend: str | Sequence[str] = (),
    compile_flags: Sequence[str] = (),
    name_expressions: Sequence[str] = (),
    signatures: Mapping[str, str] | None = None,
    require: str | Sequence[str] = (),
    allow: str | Sequence[str] = (),
    max_growth: str | Sequence[str] = (),
    out: _Path | None = None,
    overwrite: bool = False,
    workers: int | None = 0,
    timeout: float = Conditions().timeout,
) -> Upgrade:
    """Say whether moving from `old` to `new` is safe for these inputs or suites.

    An input is a path, bytes, an `Input`, or text of several lines, such as PTX. Reports and
    witnesses are kept only in `out`. Raises `ConformanceError` when nothing could be tried.
    """
    require_types(
        old=(old, str, "a string, such as '12.9'"),
        new=(new, str, "a string, such as '13.5'"),
        inputs=(inputs, os.PathLike | Input | Iterable | None, "a path, code, or several"),
        options=(options, Options | Mapping | None, "Options or a mapping"),
        signatures=(signatures, Mapping | None, "a mapping from names to signatures"),
        timeout=(timeout, int | float, "a number of seconds"),
    )
    code = [inputs] if isinstance(inputs, str | bytes | os.PathLike | Input) else list(inputs or ())
    suites = list(map(Path, [suite] if isinstance(suite, str | os.PathLike) else suite))
    if inputs is not None and not code and not suites:
        raise UsageError("inputs is empty; leave it out to run the built-in cases")
    limits = parse_limits(listed(max_growth))
    with ONE_AT_A_TIME, tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        upgrading = Upgrading(
            old=old,
            new=new,
            shared=Choice(
                toolkits=listed(toolkit or ()),
                producers=listed(producer or ()),
                backends=listed(backend),
                archs=listed(arch),
                conditions=Conditions(timeout=timeout),
            ),
            out=Path(out) if out else Path(scratch, "out"),
            overwrite=overwrite,
            workers=workers,
            limits=limits,
            requirements=Requirements.parse(listed(require), listed(allow)),
        )
        given = GivenFiles(
            paths=[_path_of(item, at, Path(scratch, "given")) for at, item in enumerate(code, 1)],
            options=options if isinstance(options, Options) else Options.parse(options or {}),
            compile_flags=listed(compile_flags),
            name_expressions=listed(name_expressions),
            signatures=signatures or {},
            unnamed_folder=Path(scratch, "given"),
        )
        own = upgrading.cases_for(given) if code else []
        upgrading.run(with_own(own, suites, ()) if own else selection.gather(suites))
        if any(limit.name == TIME for limit in limits):
            upgrading.time()
        comparison = upgrading.comparison()
        if out:
            folder.write_reports(comparison, upgrading.out)
        *found, summary = records(comparison)
    return Upgrade(
        status=comparison.verdict()[0],
        verdict=summary["verdict"],
        kernels=[record for record in found if record["type"] == "kernel"],
        findings=[record for record in found if record["type"] == "finding"],
        notes=summary["notes"],
        folder=upgrading.out if out else None,
    )


def _path_of(item: object, number: int, home: Path) -> Path:
    """What is given in memory becomes a file in `home`."""
    if isinstance(item, bytes) or (isinstance(item, str) and "\n" in item):
        item = Input(item)
    if isinstance(item, str | os.PathLike):
        return Path(item)
    if not isinstance(item, Input):
        raise UsageError(f"an input is a path, text, bytes or an Input, not {type(item).__name__}")
    data = item.data.encode() if isinstance(item.data, str) else item.data
    name = PurePath(item.name).name
    if name in ("input", "..", ""):
        name = f"input{number}"
        name += ".py" if _IMPORTS_NUMBA.search(data) else detect.kind_of(data, name).suffix
    home.mkdir(exist_ok=True)
    if (home / name).exists():
        raise UsageError(f"two inputs are named {name!r}")
    (home / name).write_bytes(data)
    return home / name
