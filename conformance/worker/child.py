"""What a child does: carry out requests and say what it saw."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

from conformance.model.errors import ConformanceError, HarnessError, Unsupported
from conformance.model.job import Payload, Request, ToolSpec
from conformance.model.kinds import Kind
from conformance.model.observation import Observation, StepResult
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded, Tool
from conformance.worker import mappings, native
from conformance.worker.wire import Setup

_Work = Callable[[Request, Recorder], bytes]
_MOST_LOG_CHARACTERS = 1 << 20
_MOST_VARIANTS = 64


def load(spec: ToolSpec) -> tuple[Tool, Loaded]:
    if spec.poisoned and not native.heap_is_poisoned():
        raise Unsupported("this system cannot poison the heap")
    libraries = dict(spec.libraries)
    module, _, class_name = spec.factory.partition(":")
    try:
        mappings.load(libraries, spec.loads_builtins)
    except OSError as error:
        raise HarnessError(f"cannot load a library: {error}") from None
    try:
        tool: Tool = getattr(import_module(module), class_name)()
        loaded = tool.load(libraries)
    except ConformanceError:
        raise
    except Exception as error:
        raise HarnessError(
            f"{class_name} failed to load ({type(error).__name__}: {error}); install what is "
            "missing, or choose versions that work together with --with PACKAGE==VERSION"
        ) from None
    mappings.verify(libraries)
    return tool, loaded


def serve(
    receive: Callable[[], Any],
    send: Callable[[object], None],
    journal: int,
    tool: Any,
    libraries: Mapping[str, str],
) -> None:
    setup: Setup = receive()
    os.chdir(setup.folder)
    os.environ.update(setup.environment)
    work = getattr(tool, "link", None) or tool.produce
    while True:
        request = receive()
        reply: Observation | ConformanceError
        try:
            reply = _observe(work, _with_files(request), journal, setup.threads)
            mappings.verify(libraries)
        except ConformanceError as error:
            reply = error
        except MemoryError:
            reply = HarnessError("the host ran out of memory")
        except Exception as error:
            import traceback

            heading = f"{type(tool).__name__} failed with {error!r}"
            reply = HarnessError(f"{heading}\n{traceback.format_exc()}")
        sys.stdout.flush()
        sys.stderr.flush()
        native.flush_streams()
        try:
            send(reply)
        except Exception as error:  # to end here would look like the linker's own exit
            send(HarnessError(f"what the backend recorded cannot be sent: {error}"))


def _with_files(request: Request) -> Request:
    for name, data in request.files.items():
        _write(name, data)
    if all(payload.by in ("data", "null") for payload in request.inputs):
        return request
    return replace(request, inputs=tuple(map(_as_file, range(len(request.inputs)), request.inputs)))


def _as_file(index: int, payload: Payload) -> Payload:
    if payload.by in ("data", "null"):
        return payload
    path = f"in{index}/{PurePath(payload.name).name}"
    if payload.by == "file":
        _write(path, payload.data)
    return replace(payload, path=path)


def _write(name: str, data: bytes) -> None:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts:
        raise HarnessError(f"{name!r} would lie outside the job's folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _observe(work: _Work, request: Request, journal: int, threads: int) -> Observation:
    """Carry out a request in all its rounds and threads. The first refusal stands for them."""
    first: Observation | None = None
    outputs: set[int] = set()
    distinct: list[bytes] = []
    warmed_up: dict[str, int] = {}
    with warnings.catch_warnings(record=True, action="always") as raised:
        for round_number in range(request.times):
            if round_number and round_number == request.times // 2:
                warmed_up = native.usage()
            for seen in _at_once(lambda: _attempt(work, request, journal), threads):
                ending = hash((seen.code, *seen.outputs.values()))
                if ending not in outputs and len(distinct) < _MOST_VARIANTS:
                    distinct += seen.outputs.values()
                outputs.add(ending)
                if first is None or (seen.code and not first.code):
                    first = seen
    assert first is not None
    first.variants = distinct[1:] if first.outputs else distinct
    first.warnings += dict.fromkeys(f"{w.category.__name__}: {w.message}" for w in raised)
    first.facts["peak_kib"] = native.peak_kib()
    first.facts["other_threads_ms"] = (
        max(0, time.process_time_ns() - time.thread_time_ns()) // 10**6
    )
    if request.times * threads > 1:
        first.facts["distinct_outputs"] = len(outputs)
    if warmed_up:
        first.facts |= {
            f"grown_{name}": now - warmed_up[name] for name, now in native.usage().items()
        }
    return first


def _at_once(attempt: Callable[[], Observation], threads: int) -> list[Observation]:
    if threads == 1:
        return [attempt()]
    from concurrent.futures import ThreadPoolExecutor

    start = threading.Barrier(threads)

    def together() -> Observation:
        start.wait()
        return attempt()

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(together) for _ in range(threads)]
        except RuntimeError as error:
            start.abort()  # or those that did start would wait for ever, and look like a hang
            raise HarnessError(f"the host does not allow {threads} threads: {error}") from None
        return [future.result() for future in futures]


def _attempt(work: _Work, request: Request, journal: int) -> Observation:
    recorder = Recorder(_journal=journal)
    seen = Observation()
    try:
        output = work(request, recorder)
    except Rejected as refusal:
        seen.result, seen.call, seen.code = StepResult.REJECTED, refusal.call, refusal.code
    except OSError as error:
        native.abort_if_fault(error, journal)
        raise
    else:
        if not isinstance(output, bytes):
            raise HarnessError(f"the backend returned {type(output).__name__}, not bytes")
        # PTX is kept as the text that it is; the NUL belongs to the C interface.
        seen.outputs[request.output] = (
            output.rstrip(b"\0") if request.output == Kind.PTX else output
        )
    seen.error_log = recorder.error_log[:_MOST_LOG_CHARACTERS]
    seen.info_log = recorder.info_log[:_MOST_LOG_CHARACTERS]
    seen.flags, seen.warnings, seen.facts = recorder.flags, recorder.warnings, recorder.facts
    seen.returns, seen.buffers = recorder.returns, recorder._buffers
    seen.phases = {name: round(seconds, 6) for name, seconds in recorder.phases.items()}
    seen.seconds = round(sum(recorder.phases.values()), 6)
    return seen
