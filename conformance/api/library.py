"""`conformance.inspect`, `conformance.support` and `conformance.releases`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from conformance import toolkits
from conformance.api.linking import ONE_AT_A_TIME, Input, listed, require_types
from conformance.binaries.describe import Description, describe
from conformance.diagnosis.inspection import inspect_path
from conformance.diagnosis.support.survey import Support, survey
from conformance.engine.targets import Choice
from conformance.model.conditions import Conditions
from conformance.model.errors import UsageError
from conformance.model.options import Options

_Path = str | os.PathLike[str]


def inspect(what: _Path | bytes | Input) -> list[Description]:
    """Describe a file or bytes, or each file with device code in a wheel or a folder."""
    require_types(what=(what, str | os.PathLike | bytes | Input, "a path, bytes or an Input"))
    if isinstance(what, bytes):
        what = Input(what)
    if isinstance(what, Input):
        data = what.data.encode() if isinstance(what.data, str) else what.data
        return [describe(data, what.name)]
    found = []
    for one in inspect_path(Path(what)):
        if isinstance(one, UsageError):
            raise one
        found.append(one)
    return found


def support(
    paths: _Path | Iterable[_Path],
    options: Options | Mapping[str, Any] | None = None,
    *,
    toolkit: str | Sequence[str] = "all-patches",
    arch: str | Sequence[str] = (),
    compile_flags: Sequence[str] = (),
    name_expressions: Sequence[str] = (),
    timeout: float = Conditions().timeout,
    screen: bool = True,
) -> Support:
    """Link the device code in files, folders and wheels with each release of nvJitLink."""
    require_types(
        paths=(paths, str | os.PathLike | Iterable, "a path or several"),
        options=(options, Options | Mapping | None, "Options or a mapping"),
        toolkit=(toolkit, Sequence, "a string, such as '12.4..13.5', or several"),
        arch=(arch, Sequence, "a string, such as 'sm_90', or several"),
        timeout=(timeout, int | float, "a number of seconds"),
    )
    given = [paths] if isinstance(paths, str | bytes | os.PathLike) else list(paths)
    for path in given:
        require_types(paths=(path, str | os.PathLike, "a path or several"))
    if not isinstance(options, Options):
        options = Options.parse(options or {})
    limits = Conditions(timeout=timeout)
    choice = Choice(toolkits=listed(toolkit), archs=listed(arch), conditions=limits)
    with ONE_AT_A_TIME:
        flags, names = listed(compile_flags), listed(name_expressions)
        return survey(
            list(map(Path, given)), choice, options, flags, name_expressions=names, screen=screen
        )


def releases(toolkit: str | Sequence[str] = "all-patches") -> list[str]:
    """The exact toolkits that names such as "all" or "12.4..13.2" stand for. None is fetched."""
    require_types(toolkit=(toolkit, Sequence, "a string, such as '12.4..13.5', or several"))
    return [one.name for one in toolkits.resolve(listed(toolkit))]
