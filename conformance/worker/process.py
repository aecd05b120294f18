"""The parent's side of one child: send it requests, and watch it live or die."""

import re
import threading
import time

from conformance.model.conditions import Conditions
from conformance.model.errors import ConformanceError, HarnessError
from conformance.model.job import Request
from conformance.model.observation import Observation, StepResult
from conformance.model.recorder import open_call
from conformance.worker import native
from conformance.worker.handles import Server
from conformance.worker.wire import ProcessEnd, Setup

MEMORY_LIMIT = "MEMORY_LIMIT"
_SECONDS_BETWEEN_CHECKS = 0.05
# The last words of a library to which the host refused a thread, or memory.
_NO_THREAD = re.compile(r"pthread_create failed|what\(\): .*Resource temporarily unavailable")
_NO_MEMORY = re.compile(r"bad_alloc|out of memory|memory allocation fail", re.IGNORECASE)


class Process:
    def __init__(self, server: Server, setup: Setup) -> None:
        self.server = server
        self._child = server.take_child(setup)
        self._open = self.alive = server.busy = True
        self._child.send(setup)

    def ask(self, request: Request, conditions: Conditions) -> Observation:
        started = time.monotonic()
        self._child.send(request)
        reply = self._await_reply(started + conditions.timeout, conditions.memory_limit)
        if reply.result.died:
            reply.seconds = round(time.monotonic() - started, 6)
        reply.stdout, reply.stderr = self._child.take_output()
        if reply.result != StepResult.SUCCEEDED:
            _blame_the_host_for_its_limits(reply)
        return reply

    def close(self) -> None:
        if not self._open:
            return
        self._open = False
        if self.alive:
            self.alive = False
            self._child.kill()
        self._child.close()
        self.server.busy = False

    def _await_reply(self, deadline: float, memory_limit: int) -> Observation:
        next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        while True:
            patience = min(_SECONDS_BETWEEN_CHECKS, max(0, deadline - time.monotonic()))
            match event := self._child.wait(patience):
                case Observation():
                    return event
                case ConformanceError():
                    raise event
                case ProcessEnd():
                    return self._death(event)
            if (now := time.monotonic()) > deadline:
                return self._stop(StepResult.TIMEOUT, None)
            if now > next_check:
                next_check = now + _SECONDS_BETWEEN_CHECKS
                if self._child.resident_mib() > memory_limit:
                    return self._stop(StepResult.CRASHED, MEMORY_LIMIT)

    def _death(self, ending: ProcessEnd) -> Observation:
        self.alive = False
        if ending.from_outside:
            raise HarnessError(
                f"the process was killed from outside ({ending.code}), by a user, a limit or the "
                "system's want of memory; that says nothing about the library"
            )
        result = StepResult.CRASHED if ending.crashed else StepResult.EXITED
        call = open_call(self._child.journal(), ending.thread)
        return Observation(result=result, call=call, code=ending.code, crash_site=ending.crash_site)

    def _stop(self, result: StepResult, code: str | None) -> Observation:
        self.alive = False
        self._child.kill()
        while not isinstance(self._child.wait(_SECONDS_BETWEEN_CHECKS), ProcessEnd):
            pass
        return Observation(result=result, call=open_call(self._child.journal(), None), code=code)


def _blame_the_host_for_its_limits(seen: Observation) -> None:
    said = f"{seen.stderr}\n{seen.error_log}"
    # Some of the library's thread pools say nothing, and wait for ever.
    if _NO_THREAD.search(said) or (seen.result.died and not _can_start_a_thread()):
        raise HarnessError(f"the host let the library start no thread, and it {seen.describe()}")
    # Without a limit, a library that asks for too much is at fault itself.
    if _NO_MEMORY.search(said) and native.memory_is_limited():
        raise HarnessError(f"the host's limit on memory was reached, and it {seen.describe()}")


def _can_start_a_thread() -> bool:
    try:
        threading.Thread(target=time.sleep, args=(0,)).start()
    except RuntimeError:
        return False
    return True
