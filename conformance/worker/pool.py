"""The servers that this process has started, a few at a time."""

import atexit
import os
import sys

from conformance.model.errors import ConformanceError
from conformance.model.job import ToolSpec
from conformance.worker.handles import Server

_MOST_SERVERS = 8


def new_server(spec: ToolSpec) -> Server:
    if sys.platform == "win32":
        from conformance.worker.windows.server import WindowsServer

        return WindowsServer(spec)
    from conformance.worker.linux.server import LinuxServer

    return LinuxServer(spec)


class Pool:
    """Keeps the most recently used servers. It is for one thread at a time."""

    def __init__(self) -> None:
        self._servers: dict[ToolSpec, Server] = {}
        self._failures: dict[ToolSpec, ConformanceError] = {}

    def get(self, spec: ToolSpec) -> Server:
        if failure := self._failures.get(spec):
            raise failure.with_traceback(None)
        server = self._servers.pop(spec, None)
        if server is None:
            idle = [known for known, other in self._servers.items() if not other.busy]
            if idle and len(self._servers) >= _MOST_SERVERS:
                self.discard(idle[0])
            try:
                server = new_server(spec)
            except ConformanceError as error:
                self._failures[spec] = error
                raise
        self._servers[spec] = server
        return server

    def discard(self, spec: ToolSpec) -> None:
        if server := self._servers.pop(spec, None):
            server.close()

    def close(self) -> None:
        for spec in list(self._servers):
            self.discard(spec)
        self._failures.clear()

    def disown_servers(self) -> None:
        while self._servers:
            self._servers.popitem()[1].disown()


POOL = Pool()
atexit.register(POOL.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=POOL.disown_servers)
