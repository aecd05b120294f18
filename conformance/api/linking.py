"""`conformance.link` and its types."""

import os
import sys
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from conformance import toolkits
from conformance.api import reference
from conformance.binaries import cubin
from conformance.binaries.names import demangle_text
from conformance.binaries.resources import Resources
from conformance.engine import matrix, targets
from conformance.engine.screening import Screening
from conformance.model import inputs as recipes
from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import ConformanceError, UsageError, unknown
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.model.result import Outcome, StepRecord
from conformance.suites import files, single

ONE_AT_A_TIME = threading.Lock()
# A fork waits for a link in another thread, or it would inherit the lock held for ever.
if sys.platform != "win32":
    os.register_at_fork(
        before=ONE_AT_A_TIME.acquire,
        after_in_parent=ONE_AT_A_TIME.release,
        after_in_child=ONE_AT_A_TIME.release,
    )


@dataclass(frozen=True)
class Input:
    """An input from memory. Its kind comes from its content, with the name as a hint."""

    data: bytes | str = field(repr=False)
    name: str = "input"


@dataclass(frozen=True, kw_only=True)
class Linked:
    """A finished link."""

    cubin: bytes | None = field(repr=False)
    ptx: str | None = field(repr=False)
    """The post-LTO PTX, when it was asked for or an LTO link can give it."""
    ltoir: bytes | None = field(repr=False)
    defined: tuple[str, ...]
    undefined: tuple[str, ...]
    info_log: str
    error_log: str
    warnings: tuple[str, ...]
    seconds: float
    toolkit: str
    """The linker's exact version, or `driver`."""
    resources: Mapping[str, Resources] = field(default_factory=dict, compare=False)
    """The resources of each kernel in the cubin, by its symbol."""


class LinkWarning(UserWarning):
    """A warning from a compiler or a wrapper, or about a workaround or a left-out input."""


class LinkError(ConformanceError):
    """The linker refused, crashed, ended its process or ran out of time."""

    result: str = ""
    """`rejected`, `crashed`, `exited` or `timeout`; `linked` when the output was unusable."""
    call: str | None = None
    code: str | None = None
    error_log: str = ""
    stderr: str = ""
    hint: str = ""
    """The cause and cure, where they are known."""


def link(
    inputs: Iterable[str | os.PathLike[str] | bytes | Input],
    options: Options | Mapping[str, Any] | None = None,
    *,
    arch: str | None = None,
    toolkit: str | None = None,
    backend: str = "auto",
    output: Literal["cubin", "ptx", "ltoir"] | None = None,
    compile_flags: Sequence[str] = (),
    name_expressions: Sequence[str] = (),
    waive: Sequence[str] = (),
    workarounds: bool = True,
    screen: bool = False,
    cache: Literal["off", "cold", "warm"] = "off",
    timeout: float = Conditions().timeout,
) -> Linked:
    """Link paths and in-memory inputs in a process of their own, so a crash is an exception.

    Sources compile to LTO-IR under `lto`, and to PTX otherwise. Raises `LinkError` when the
    linker fails, or with `screen` miscompiles a kernel, and `ConformanceError` when the link
    could not be tried.
    """
    require_types(
        options=(options, Options | Mapping | None, "Options or a mapping"),
        toolkit=(toolkit, str | None, "a string, such as '12.9'"),
        backend=(backend, str, "a string"),
        output=(output, str | None, "a string"),
        timeout=(timeout, int | float, "a number of seconds"),
    )
    if isinstance(inputs, str | bytes | os.PathLike | Input):
        inputs = [inputs]
    if not isinstance(options, Options):
        options = Options.parse(options or {})
    if arch and options.arch:
        raise UsageError("arch is given twice: as an argument and in the options")
    options = replace(options, arch=arch or options.arch)
    kind = files.default_compile_kind(options)
    items = [_input(item, kind, listed(compile_flags)) for item in inputs]
    items = files.with_name_expressions(items, listed(name_expressions))
    case = single.link_case(items, options, output, listed(waive))
    if cache not in list(Cache):
        raise unknown("state of the cache", str(cache), Cache)
    choice = targets.Choice(
        toolkits=[toolkit] if toolkit else [],
        backends=[backend],
        conditions=Conditions(timeout=timeout, cache=Cache(cache)),
    )
    with ONE_AT_A_TIME:
        if toolkit and len(named := toolkits.resolve([toolkit])) > 1:
            raise UsageError(f"{toolkit!r} names {len(named)} toolkits; a link takes one")
        (cell,) = matrix.expand([case], targets.expand(choice))
        finished = reference.link(cell, workarounds, Screening() if screen else None)

    result = finished.result
    if not result.outcome.is_verdict:
        raise ConformanceError("\n".join([result.reason, *result.notes]))
    (step,) = result.steps
    remarks = (*result.notes, *step.warnings)
    for remark in remarks:
        warnings.warn(remark, LinkWarning, stacklevel=2)
    if result.outcome != Outcome.PASS:
        raise _link_error(step, result.reason)
    made = {kind: finished.artifacts[path] for kind, path in step.artifacts.items()}
    return Linked(
        cubin=made.get(Kind.CUBIN),
        ptx=made[Kind.PTX].decode(errors="replace") if Kind.PTX in made else None,
        ltoir=made.get(Kind.LTOIR),
        defined=tuple(step.defined),
        undefined=tuple(step.undefined),
        info_log=step.info_log,
        error_log=step.error_log,
        warnings=remarks,
        seconds=step.seconds,
        toolkit=result.toolkit,
        resources=cubin.read(made[Kind.CUBIN]).resources if Kind.CUBIN in made else {},
    )


def listed(values: str | Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def require_types(**arguments: tuple[object, Any, str]) -> None:
    for name, (value, wanted, in_words) in arguments.items():
        if not isinstance(value, wanted):
            raise UsageError(f"{name} takes {in_words}, not {value!r}")


def _input(item: object, compile_to: Kind, flags: Sequence[str]) -> recipes.StepInput:
    if isinstance(item, str | os.PathLike):
        return files.from_path(Path(item), compile_to, flags)
    if isinstance(item, bytes | bytearray | memoryview):
        item = Input(bytes(item))
    if not isinstance(item, Input):
        raise UsageError(f"an input is a path, bytes or an Input, not {type(item).__name__}")
    data = item.data.encode() if isinstance(item.data, str) else bytes(item.data)
    return files.from_memory(data, item.name, compile_to, flags)


def _link_error(step: StepRecord, reason: str) -> LinkError:
    what = step.describe() if step.result != "linked" else f"linked, but {reason}"
    said = [text.strip() for text in (step.error_log, step.stderr, step.hint) if text.strip()]
    error = LinkError(demangle_text("\n".join([what, *said])))
    error.result, error.call, error.code = str(step.result), step.call, step.code
    error.error_log, error.stderr, error.hint = step.error_log, step.stderr, step.hint
    return error
