"""The parent's side on Windows: start children ahead of their jobs, and talk to them."""

import sys

assert sys.platform == "win32"

import _winapi
import msvcrt
import os
import pickle
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import IO, Any

from conformance.model.job import ToolSpec
from conformance.model.tool import Loaded
from conformance.worker import handles, win32
from conformance.worker.windows.debugger import Debuggee
from conformance.worker.windows.main import ORDERLY_EXIT
from conformance.worker.wire import Setup

_PIPE_BYTES = 4 << 20
# What Task Manager, `taskkill /f` and `Stop-Process` make a process's exit status.
_STATUSES_OF_KILLS = ("status 1", f"status {0xFFFFFFFF}")


class StartedChild(handles.Child):
    def __init__(self, spec: ToolSpec, environment: Mapping[str, str]) -> None:
        self._spec = spec
        self._loaded: Loaded | None = None
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        with ExitStack() as hold, ExitStack() as childs_ends:
            pipes = [_winapi.CreatePipe(None, _PIPE_BYTES) for _ in range(4)]
            pipes[0] = pipes[0][::-1]  # the only one that the parent writes to
            ours, theirs = (
                [msvcrt.open_osfhandle(h, 0) for h in end] for end in zip(*pipes, strict=True)
            )
            for fd in theirs:
                childs_ends.callback(os.close, fd)
            self._requests = hold.enter_context(os.fdopen(ours[0], "wb", buffering=0))
            replies = hold.enter_context(os.fdopen(ours[1], "rb"))
            self._outputs = {
                hold.enter_context(os.fdopen(fd, "rb", 0)): handles.Output() for fd in ours[2:]
            }
            self._journal = hold.enter_context(tempfile.TemporaryFile(buffering=0))
            inherited = [msvcrt.get_osfhandle(fd) for fd in (*theirs[:2], self._journal.fileno())]
            for handle in inherited:
                os.set_handle_inheritable(handle, True)
            arguments = handles.python_arguments(spec, f"{__package__}.main", *inherited)
            self._process = Debuggee(
                [sys._base_executable, *arguments],  # type: ignore[attr-defined]
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": inherited}),
                stdin=subprocess.DEVNULL,
                stdout=theirs[2],
                stderr=theirs[3],
                env=_variables(spec) | dict(environment),
            )
            listener = threading.Thread(target=self._listen, args=(replies,), daemon=True)
            listener.start()
            hold.callback(listener.join)
            hold.callback(self._process.close)
            self._resources = hold.pop_all()
        self.send(spec)

    def _listen(self, replies: IO[bytes]) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._events.put(pickle.load(replies))
        ending = self._process.ending()
        killed = ending.code in _STATUSES_OF_KILLS and not self.journal().endswith(ORDERLY_EXIT)
        self._events.put(replace(ending, from_outside=killed))

    def await_loading(self) -> Loaded:
        deadline, reply = time.monotonic() + handles.SECONDS_TO_LOAD, self._loaded
        while not reply and time.monotonic() < deadline:
            reply = self.wait(0.05)
        try:
            self._loaded = handles.loaded_or_raise(self._spec, reply, "".join(self.take_output()))
        except BaseException:
            self.close()
            raise
        return self._loaded

    def send(self, message: object) -> None:
        with suppress(OSError):
            self._requests.write(pickle.dumps(message))

    def wait(self, seconds: float) -> Any:
        with suppress(queue.Empty):  # a child that is filling a pipe is not kept waiting
            return self._events.get(timeout=0 if self._drain() else seconds)

    def _drain(self) -> bool:
        """True if there was anything to read."""
        busy = False
        for pipe, output in self._outputs.items():
            with suppress(BrokenPipeError):
                if waiting := _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()), 0)[0]:
                    output.add(pipe.read(int(waiting)))
                    busy = True
        return busy

    def take_output(self) -> tuple[str, str]:
        self._drain()
        stdout, stderr = self._outputs.values()
        return stdout.take(), stderr.take()

    def journal(self) -> bytes:
        self._journal.seek(0)
        return self._journal.read()

    def resident_mib(self) -> int:
        return int(win32.memory_counters(self._process.handle).resident) >> 20

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._resources.close()


class WindowsServer(handles.Server):
    """No process of its own: it only keeps the next child."""

    def __init__(self, spec: ToolSpec) -> None:
        self._spec = spec
        self._next_child: StartedChild | None = None
        self.loaded = self._order_child().await_loading()

    def _order_child(self) -> StartedChild:
        self._next_child = self._next_child or StartedChild(self._spec, {})
        return self._next_child

    def take_child(self, setup: Setup) -> StartedChild:
        """A library reads its variables as it loads."""
        if setup.environment:  # they name the job's own folder, so no child can be ready for them
            child = StartedChild(self._spec, setup.environment)
        else:
            child, self._next_child = self._order_child(), None
            self._order_child()
        child.await_loading()
        return child

    def disown(self) -> None:
        if self._next_child:
            self._next_child.close()
            self._next_child = None

    def close(self) -> None:
        self.busy = False
        self.disown()


def _variables(spec: ToolSpec) -> dict[str, str]:
    variables = handles.variables_for(spec)
    # A virtual environment's python.exe only starts the real one, which is the one to watch.
    if sys.prefix != sys.base_prefix:
        variables["__PYVENV_LAUNCHER__"] = sys.executable
    return variables if spec.poisoned else variables | {"_NO_DEBUG_HEAP": "1"}
