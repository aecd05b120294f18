"""The parent's grip on one fork: its channel, its output and its journal of calls."""

import os
import resource
import select
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from conformance.model.errors import ConformanceError
from conformance.model.observation import Observation
from conformance.worker.handles import Child, Output
from conformance.worker.wire import ProcessEnd, receive, send


class ForkedChild(Child):
    pid = 0
    """Known once the server has forked."""
    ending: ProcessEnd | None = None

    def __init__(self, control: socket.socket, hear_server: Callable[[], None]) -> None:
        """Ask the server at the other end of `control` for a fork that gets these files."""
        self._hear_server, self._control = hear_server, control.fileno()
        self._channel, childs_end = socket.socketpair()
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        self._outputs = {fd: Output() for fd in readers}
        self._journal = _nameless_file()
        with childs_end, suppress(OSError):  # a dead server shows in the wait for its answer
            socket.send_fds(control, [b"F"], [childs_end.fileno(), *writers, self._journal])
        for reader, writer in zip(readers, writers, strict=True):
            os.set_blocking(reader, False)
            os.close(writer)
        self._waiting = select.poll()
        for fd in (*readers, self._channel.fileno(), self._control):
            self._waiting.register(fd, select.POLLIN)

    def send(self, message: object) -> None:
        with suppress(ConnectionError):
            send(self._channel, message)

    def wait(self, seconds: float) -> Observation | ConformanceError | ProcessEnd | None:
        ready = {fd for fd, _ in self._waiting.poll(0 if self.ending else seconds * 1000)}
        for fd in ready & self._outputs.keys():
            if not self._drain(fd):
                self._waiting.unregister(fd)
        if self._channel.fileno() in ready:
            try:
                reply: Observation | ConformanceError = receive(self._channel)
                return reply
            except EOFError:
                self._waiting.unregister(self._channel)
        if self._control in ready and not self.ending:
            self._hear_server()
        return self.ending

    def _drain(self, fd: int) -> bool:
        """Read what is there. False once the child has closed its end."""
        try:
            chunk = os.read(fd, 1 << 20)
        except BlockingIOError:
            return True
        self._outputs[fd].add(chunk)
        return bool(chunk)

    def take_output(self) -> tuple[str, str]:
        for fd in self._outputs:
            self._drain(fd)
        stdout, stderr = self._outputs.values()
        return stdout.take(), stderr.take()

    def journal(self) -> bytes:
        return os.pread(self._journal, os.fstat(self._journal).st_size, 0)

    def resident_mib(self) -> int:
        try:
            pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        except (OSError, IndexError):
            return 0
        return pages * resource.getpagesize() >> 20

    def kill(self) -> None:
        if not self.ending:  # or its number may be another's by now
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def close(self) -> None:
        """The server collects the remains in its own time."""
        self._channel.close()
        for fd in (*self._outputs, self._journal):
            os.close(fd)


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("journal")
    # conda-forge builds Python for a C library that is older than that call.
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
